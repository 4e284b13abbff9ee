package dispatcher

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/simfleet/simfleet/dispatcher/internal/health"
	"github.com/simfleet/simfleet/dispatcher/internal/httpapi"
	"github.com/simfleet/simfleet/dispatcher/internal/leader"
	"github.com/simfleet/simfleet/internal/api"
)

const (
	// forwardedHeader marks a request that a replica has passed on, so that two
	// with stale ideas of the leader cannot bounce it between them.
	forwardedHeader = "Simfleet-Forwarded"
	// electionWait is how long a request waits for a leader.
	electionWait = time.Second
)

// router sends each API request to whoever leads: to this replica's own API, or
// through a proxy to another replica. While nobody leads, it answers 503.
type router struct {
	health  *health.Tracker
	hasACLs bool
	current atomic.Pointer[route]
}

// route is where requests go until the leader changes.
type route struct {
	// handler is nil while nobody leads.
	handler http.Handler
	// valid ends when the route is replaced, and cancels the requests that are on
	// it. A leader that was paused would otherwise hold them for ever.
	valid  context.Context
	revoke context.CancelFunc
}

func newRouter(tracker *health.Tracker, hasACLs bool) *router {
	r := &router{health: tracker, hasACLs: hasACLs}
	r.set(nil)
	return r
}

// set sends all further requests to handler, or with nil to nobody.
func (r *router) set(handler http.Handler) {
	next := &route{handler: handler}
	next.valid, next.revoke = context.WithCancel(context.Background())
	if old := r.current.Swap(next); old != nil {
		old.revoke()
	}
}

func (r *router) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	ctx, cancel := context.WithCancel(req.Context())
	defer cancel()
	current := r.current.Load()
	if current.handler == nil {
		select {
		case <-current.valid.Done():
		case <-ctx.Done():
		case <-time.After(electionWait):
		}
		current = r.current.Load()
	}
	if current.handler == nil {
		err := leader.ErrStopped
		for _, problem := range r.health.Problems(!r.hasACLs) {
			err = fmt.Errorf("%w; %s", err, problem)
		}
		httpapi.WriteError(w, api.Refusal(http.StatusServiceUnavailable, err))
		return
	}
	defer context.AfterFunc(current.valid, cancel)()
	current.handler.ServeHTTP(w, req.WithContext(ctx))
}

// proxyTo returns the handler with which a standby passes requests on to the leader.
func proxyTo(target *url.URL, transport http.RoundTripper, log hclog.Logger) http.HandlerFunc {
	proxy := &httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) {
			p.SetURL(target)
			// This replica has checked the origin against the name that it was called by.
			p.Out.Header.Del("Origin")
			p.Out.Header.Set(forwardedHeader, "1")
		},
		Transport: transport,
		ErrorLog:  log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			httpapi.WriteError(w, fmt.Errorf("the leading dispatcher does not answer: %w", err))
		},
	}
	return func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get(forwardedHeader) != "" {
			httpapi.WriteError(w, leader.ErrStopped)
			return
		}
		proxy.ServeHTTP(w, req)
	}
}
