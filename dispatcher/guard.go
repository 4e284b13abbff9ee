package dispatcher

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/simfleet/simfleet/dispatcher/internal/access"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/support/retry"
)

// ErrExposed is why Run refuses to offer the network an API that asks for no token.
var ErrExposed = errors.New("with no ACLs in Nomad, whoever reaches the API can use and change everything")

// secure learns whether Nomad has ACLs. Nothing is served until that is known.
func (r *replica) secure(ctx context.Context, addr net.Addr) error {
	var on bool
	err := retry.Do(ctx, func() (err error) {
		on, err = r.Fleet.DetectACLs(ctx)
		return err
	}, func(err error) { r.troubles.note(ctx, nomadService, err) })
	if err != nil {
		return err
	}
	tcp, _ := addr.(*net.TCPAddr)
	switch {
	case on:
		r.gate = access.NewGate(r.Fleet.Grant, access.Memory)
	case !r.AllowUnauthenticated && (tcp == nil || !tcp.IP.IsLoopback()):
		return fmt.Errorf("%w, and %s is not a loopback address: turn ACLs on, or give --allow-unauthenticated", ErrExposed, addr)
	}
	return nil
}

// guard keeps other web sites from using a visitor's browser to reach the API.
func (r *replica) guard(next http.Handler) http.HandlerFunc {
	var origins http.CrossOriginProtection
	names := append([]string{"localhost"}, r.AllowHosts...)
	if own, err := url.Parse(r.Advertise); err == nil {
		names = append(names, own.Hostname())
	}
	return func(w http.ResponseWriter, req *http.Request) {
		err := origins.Check(req)
		// A site can point its own name at our address, and is then no other origin.
		// It still has no token, if one is needed.
		if host := (&url.URL{Host: req.Host}).Hostname(); r.gate == nil && !isOurs(host, names) {
			err = fmt.Errorf("the dispatcher does not go by the name %q: use its address, or give it --allow-host", host)
		}
		if err != nil {
			writeError(w, api.Refusal(http.StatusForbidden, err))
			return
		}
		next.ServeHTTP(w, req)
	}
}

func isOurs(host string, names []string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, host) })
}

type callerKey struct{}

// authenticate asks for a token on every route of mux but the public ones.
func (r *replica) authenticate(mux *http.ServeMux, public ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		caller := access.Caller{Operator: r.gate == nil}
		_, route := mux.Handler(req)
		if r.gate != nil && !slices.Contains(public, route) {
			var err error
			if caller, err = r.gate.Identify(req); err != nil {
				writeError(w, err)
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
