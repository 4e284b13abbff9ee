package worker

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/api"
)

func TestARefusalCountsAgainstTheNodeOnlyWithKeysThatWork(t *testing.T) {
	var keysWork atomic.Bool
	dispatcher := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		var directive api.Directive
		if keysWork.Load() {
			directive.Downloads = &api.Downloads{}
		}
		assert.NoError(t, json.NewEncoder(w).Encode(directive))
	}))
	defer dispatcher.Close()
	refusal := refusedError{errors.New("403")}
	// refuse has S3 refuse a transfer three times, the last two after a long while. It returns what the worker then reports.
	refuse := func(while time.Duration) (s3Error string, err error) {
		ticket := api.Ticket{Dispatchers: []string{dispatcher.URL}}
		r := &reporter{client: api.NewClient(0, dispatcher.URL), ticket: ticket, log: hclog.NewNullLogger()}
		ctx, giveUp := context.WithCancel(t.Context())
		defer giveUp()
		tries := 0
		err = r.transfer(ctx, func(urls) error {
			if tries++; tries == 2 {
				r.transferBegan = r.transferBegan.Add(-while)
				if !r.soundSince.IsZero() {
					r.soundSince = r.soundSince.Add(-while)
				}
				s3Error = r.report().S3Error
			} else if tries == 3 {
				giveUp()
			}
			return refusal
		})
		return s3Error, err
	}

	s3Error, err := refuse(2 * maxRefusal)
	assert.Empty(t, s3Error)
	require.ErrorIs(t, err, errNoURLs)

	keysWork.Store(true)
	s3Error, err = refuse(transferOverdue)
	assert.Equal(t, "403", s3Error)
	require.ErrorIs(t, err, context.Canceled)
	_, err = refuse(2 * maxRefusal)
	require.ErrorIs(t, err, refusal)
}
