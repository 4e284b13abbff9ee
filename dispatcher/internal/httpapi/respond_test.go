package httpapi

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// refusalOf requires a handler to answer with the code and a JSON error.
func refusalOf(t *testing.T, h http.Handler, method, path string, code int) (message string, header http.Header) {
	t.Helper()
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), method, path, nil))
	require.Equal(t, code, w.Code, w.Body)
	require.Equal(t, "application/json", w.Header().Get("Content-Type"))
	var answer api.Error
	require.NoError(t, json.Unmarshal(w.Body.Bytes(), &answer))
	return answer.Message, w.Header()
}

func TestWhatFitsNoRouteIsRefusedInJSON(t *testing.T) {
	routes := New(t.Context(), Config{})
	message, _ := refusalOf(t, routes, http.MethodGet, "/v1/sim", http.StatusNotFound)
	assert.Equal(t, "there is no route GET /v1/sim: /v1/openapi.yaml lists them", message)
	message, header := refusalOf(t, routes, http.MethodGet, "/v1/sims/gear/cancel", http.StatusMethodNotAllowed)
	assert.Equal(t, "/v1/sims/gear/cancel takes POST, not GET", message)
	assert.Equal(t, "POST", header.Get("Allow"))
}

func TestAFileThatFailsBeforeItsFirstByteSaysWhy(t *testing.T) {
	log := answerFile(func(*http.Request) (io.ReadCloser, error) {
		return io.NopCloser(iotest.ErrReader(s3store.ErrMissing)), nil
	})
	message, _ := refusalOf(t, log, http.MethodGet, "/v1/sims/gear/log", http.StatusInternalServerError)
	assert.Equal(t, s3store.ErrMissing.Error(), message)
}
