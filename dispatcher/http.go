package dispatcher

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// handler is the API as the leader answers it.
func (t *term) handler() http.Handler {
	// The routes that need no Nomad token. The first two have a secret of their
	// own, and the queue shows no more than the metrics do.
	const (
		progress = "POST /v1/attempts/{attempt}/progress"
		shared   = "GET /v1/shared/{id}/{key}/{name}"
		queue    = "GET /v1/queue"
		health   = "GET /v1/health"
	)
	mux := http.NewServeMux()
	mux.Handle("POST /v1/sims", answerJSON(t.submit))
	mux.Handle("GET /v1/sims", answerJSON(t.sims))
	mux.Handle("GET /v1/sims/{id}", answerJSON(t.status))
	mux.Handle("POST /v1/sims/{id}/cancel", answerJSON(t.cancel))
	mux.Handle("POST /v1/sims/{id}/retry", answerJSON(t.retry))
	mux.Handle("GET /v1/sims/{id}/files/{name}", answerFile(t.resultFile))
	mux.Handle("GET /v1/sims/{id}/chunks/{chunk}/{name}", answerFile(t.chunkFile))
	mux.Handle("GET /v1/sims/{id}/log", answerFile(t.simLog))
	mux.Handle("POST /v1/sims/{id}/share", answerJSON(t.share))
	mux.Handle(shared, answerFile(t.sharedFile))
	mux.Handle("POST /v1/uploads", answerJSON(t.upload))
	mux.Handle(progress, answerJSON(t.progress))
	mux.Handle(queue, answerJSON(t.showQueue))
	mux.Handle("GET /v1/settings", answerJSON(t.showSettings))
	mux.Handle("PUT /v1/settings", answerJSON(t.replaceSettings))
	mux.Handle("PUT /v1/settings/{key}", answerJSON(t.changeSetting))
	mux.Handle(health, answerJSON(t.health))
	t.pageRoutes(mux)
	return t.authenticate(mux, progress, shared, queue, health)
}

// noRoute takes the mux's plain-text answer to a request that fits no route,
// and gives it the form of every other refusal.
type noRoute struct {
	http.ResponseWriter
	request *http.Request
}

func (w noRoute) WriteHeader(code int) {
	err := fmt.Errorf("there is no route %s %s: /v1/openapi.yaml lists them", w.request.Method, w.request.URL.EscapedPath())
	if code == http.StatusMethodNotAllowed {
		err = fmt.Errorf("%s takes %s, not %s", w.request.URL.EscapedPath(), w.Header().Get("Allow"), w.request.Method)
	}
	writeError(w.ResponseWriter, api.Refusal(code, err))
}

func (noRoute) Write(text []byte) (int, error) { return len(text), nil }

func answerJSON[T any](handle func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		answer, err := handle(r)
		if err != nil {
			writeError(w, err)
			return
		}
		writeJSON(w, http.StatusOK, answer)
	}
}

func writeJSON[T any](w http.ResponseWriter, code int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // fails only if the caller has gone
}

// writeError answers with a refusal as it is. Other errors are ours or a
// service's, and unless data is lost they tell the caller to try again.
func writeError(w http.ResponseWriter, err error) {
	answer, ok := errors.AsType[*api.Error](err)
	switch {
	case ok:
	case s3store.Lost(err):
		answer = api.Refusal(http.StatusInternalServerError, err)
	default:
		answer = &api.Error{Code: http.StatusServiceUnavailable, Message: err.Error(), RetryAfter: 1}
	}
	if answer.Code == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	if answer.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(answer.RetryAfter))
	}
	writeJSON(w, answer.Code, answer)
}
