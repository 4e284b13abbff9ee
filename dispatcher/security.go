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
	"github.com/simfleet/simfleet/dispatcher/internal/health"
	"github.com/simfleet/simfleet/dispatcher/internal/httpapi"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/support/retry"
)

// ErrExposed is why Run refuses to offer the network an API that asks for no token.
var ErrExposed = errors.New("with no ACLs in Nomad, whoever reaches the API can use and change everything")

// secure asks Nomad whether it has ACLs, and sets up the check of tokens if it
// has. If not, it refuses to listen beyond loopback, unless the operator allows that.
func (r *replica) secure(ctx context.Context, addr net.Addr) error {
	var on bool
	err := retry.Do(ctx, func() (err error) {
		on, err = r.Fleet.DetectACLs(ctx)
		return err
	}, func(err error) { r.health.Record(ctx, health.Nomad, err) })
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
	for _, base := range []string{r.Advertise, r.PublicURL} {
		if own, err := url.Parse(base); err == nil && own.Host != "" {
			names = append(names, own.Hostname())
		}
	}
	// A proxy may replace the Host header, and the page's own requests would then look
	// like another site's. The only error is for a URL that is not set.
	_ = origins.AddTrustedOrigin(r.PublicURL)
	return func(w http.ResponseWriter, req *http.Request) {
		err := origins.Check(req)
		// A site can point its own DNS name at our address (DNS rebinding), and so pass
		// the check of origins. With ACLs it would still lack a token. Without them,
		// only the names that we know are accepted.
		if host := (&url.URL{Host: req.Host}).Hostname(); r.gate == nil && !isOurs(host, names) {
			err = fmt.Errorf("the dispatcher does not go by the name %q: use its address, or give it --allow-host", host)
		}
		if err != nil {
			httpapi.WriteError(w, api.Refusal(http.StatusForbidden, err))
			return
		}
		next.ServeHTTP(w, req)
	}
}

func isOurs(host string, names []string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, host) })
}
