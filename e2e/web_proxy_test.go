package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// faultyProxy stands between a browser and a dispatcher, and can spoil a request.
type faultyProxy struct {
	*httptest.Server
	dispatcher http.Handler
	next       atomic.Pointer[proxyFault]
}

type proxyFault struct {
	request string
	answer  http.HandlerFunc
}

func startFaultyProxy(t *testing.T, addr string) *faultyProxy {
	t.Helper()
	target, err := url.Parse(addr)
	require.NoError(t, err)
	dispatcher := httputil.NewSingleHostReverseProxy(target)
	// The default would log each poll that the browser breaks off.
	dispatcher.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	p := &faultyProxy{dispatcher: dispatcher}
	p.Server = httptest.NewServer(p)
	t.Cleanup(p.Close)
	return p
}

// intercept has answer take every request whose "METHOD /path" ends as given, until restore is called.
func (p *faultyProxy) intercept(request string, answer http.HandlerFunc) {
	p.next.Store(&proxyFault{request, answer})
}

func (p *faultyProxy) restore() { p.next.Store(nil) }

func (p *faultyProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if fault := p.next.Load(); fault != nil && strings.HasSuffix(r.Method+" "+r.URL.Path, fault.request) {
		fault.answer(w, r)
		return
	}
	p.dispatcher.ServeHTTP(w, r)
}

func serverError(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, "broken", http.StatusInternalServerError)
}
