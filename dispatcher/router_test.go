package dispatcher

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/internal/health"
	"github.com/simfleet/simfleet/internal/api"
)

func TestAReplicaWithNoLeaderQuotesErrorsOnlyWithoutACLs(t *testing.T) {
	tracker := health.NewTracker(hclog.NewNullLogger())
	answer := func(hasACLs bool) string {
		tracker.Record(t.Context(), health.Consul, errors.New("consul: cannot write simfleet/sims/alice.gear"))
		w := httptest.NewRecorder()
		newRouter(tracker, hasACLs).ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/v1/health", nil))
		require.Equal(t, http.StatusServiceUnavailable, w.Code)
		var refusal api.Error
		require.NoError(t, json.Unmarshal(w.Body.Bytes(), &refusal))
		return refusal.Message
	}
	assert.Contains(t, answer(false), "alice.gear")
	assert.Equal(t, "no dispatcher is leading at the moment; consul: a call has failed, and the dispatcher's log says why", answer(true))
}
