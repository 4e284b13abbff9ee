package worker_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/simc/process"
)

// expired turns a URL of newChunk's into one that S3 refuses.
func expired(url string) string {
	return strings.Replace(url, "X-Amz-Expires=3600", "X-Amz-Expires=0", 1)
}

func TestARefusedWorkerWaitsForNewURLs(t *testing.T) {
	t.Parallel()
	c := newChunk(t)
	amazon := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(w, "<Error><Code>ExpiredToken</Code></Error>")
	}))
	defer amazon.Close()
	input, drop := c.ticket.InputURL, c.ticket.Drop
	c.ticket.InputURL, c.ticket.Drop.URL = amazon.URL, expired(drop.URL)
	var asked atomic.Int64
	c.dispatcher(func(p api.Progress) api.Directive {
		assert.Zero(t, p.FailedRuns)
		if p.Refused {
			switch n := asked.Add(1); {
			case n == 3: // At first the dispatcher's own keys do not work.
				return api.Directive{Downloads: &api.Downloads{InputURL: input}}
			case n > 4:
				return api.Directive{Downloads: &api.Downloads{InputURL: input}, Drop: &drop}
			}
		}
		return api.Directive{}
	})

	require.NoError(t, <-c.start(t.Context()))
	c.requireResult(dropKey, process.Finished, 3)
	assert.EqualValues(t, 5, asked.Load())
}
