package httpapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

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
	WriteError(w.ResponseWriter, api.Refusal(code, err))
}

func (noRoute) Write(text []byte) (int, error) { return len(text), nil }

// answerJSON makes a handler of a function that returns the answer or an error.
func answerJSON[T any](handle func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		answer, err := handle(r)
		if err != nil {
			WriteError(w, err)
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

// WriteError answers with an error. An *api.Error is sent as it is. Any other is
// our fault or a service's: 500 if stored data is lost, and otherwise 503, which
// tells the caller to try again.
func WriteError(w http.ResponseWriter, err error) {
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
	if visitor, ok := w.(linkVisitor); ok {
		visitor.explain(answer).Write(w)
		return
	}
	writeJSON(w, answer.Code, answer)
}
