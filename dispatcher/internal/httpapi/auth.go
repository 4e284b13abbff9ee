package httpapi

import (
	"context"
	"net/http"
	"slices"

	"github.com/simfleet/simfleet/dispatcher/internal/access"
)

// callerKey is the key of the access.Caller in a request's context.
type callerKey struct{}

// authenticate asks for a token on every route of mux but the public ones.
// Without ACLs, every caller is an operator.
func (h *handlers) authenticate(mux *http.ServeMux, public ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		caller := access.Caller{Operator: h.Gate == nil}
		_, route := mux.Handler(req)
		if h.Gate != nil && !slices.Contains(public, route) {
			var err error
			if caller, err = h.Gate.Identify(req); err != nil {
				WriteError(w, err)
				return
			}
		}
		if route == "" {
			w = noRoute{w, req}
		}
		mux.ServeHTTP(w, req.WithContext(context.WithValue(req.Context(), callerKey{}, caller)))
	}
}

func callerOf(r *http.Request) access.Caller {
	caller, _ := r.Context().Value(callerKey{}).(access.Caller)
	return caller
}
