package api

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAClientOutwaitsABusyLeader(t *testing.T) {
	var tries atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if tries.Add(1) <= 2 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_ = json.NewEncoder(w).Encode(Busy("full"))
	}))
	defer server.Close()
	post := request{method: http.MethodPost, path: "/v1/uploads"}

	_, err := call[Upload](t.Context(), NewClient(0, server.URL), post)
	require.True(t, IsBusy(err), "a client with no patience tries once")
	_, err = call[Upload](t.Context(), NewClient(time.Nanosecond, server.URL), post)
	require.NoError(t, err)
}
