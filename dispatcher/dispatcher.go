// Package dispatcher is the service that runs all sims. Every replica answers the
// HTTP API. The one that holds the lock in Consul leads, and the standbys pass
// their requests on to it.
//
// This package only runs a replica: its server (dispatcher.go), the election
// (election.go), and the wiring of the parts that run while it leads (term.go).
// docs/architecture.md has a map of those parts.
//
// It is not meant for other programs, and is importable only because a release
// exported it. Run `simfleet dispatcher`, and use the HTTP API.
package dispatcher

import (
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sync/errgroup"

	"github.com/simfleet/simfleet/dispatcher/internal/access"
	"github.com/simfleet/simfleet/dispatcher/internal/deadline"
	"github.com/simfleet/simfleet/dispatcher/internal/health"
	"github.com/simfleet/simfleet/dispatcher/internal/metrics"
	"github.com/simfleet/simfleet/dispatcher/web"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// Config is what a replica needs. All else is in the settings, in Consul.
type Config struct {
	// Advertise is the base URL at which other replicas and workers reach this one.
	Advertise string
	// PublicURL, if set, is the base URL by which users reach any replica. Shared links start with it.
	PublicURL string
	// Ledger is Consul, Store is S3, and Fleet is Nomad.
	Ledger *consulstore.Store
	Store  *s3store.Store
	Fleet  *nomadclient.Client
	// Profiles is SimC's bundled profiles directory, or nil.
	Profiles fs.FS
	// Certificate, if set, has the API served over TLS.
	Certificate *tls.Certificate
	// AllowUnauthenticated lets the API listen beyond loopback although Nomad
	// has no ACLs. AllowHosts are further names by which it is then called.
	AllowUnauthenticated bool
	AllowHosts           []string
	Log                  hclog.Logger
}

// replica is what lasts as long as the process, whether it leads or not.
type replica struct {
	Config
	health  *health.Tracker
	metrics *metrics.Metrics
	router  *router
	reach   reach
	// gate is nil if Nomad has no ACLs.
	gate *access.Gate
	// peers carries requests to the leader.
	peers http.RoundTripper
}

// Run serves on listener and competes for the lock until ctx ends.
func Run(ctx context.Context, cfg Config, listener net.Listener) (err error) {
	defer listener.Close()
	r := &replica{Config: cfg, health: health.NewTracker(cfg.Log)}
	r.metrics = metrics.New(r.health)
	if r.peers, err = api.Transport(); err != nil {
		return err
	}
	if err := r.secure(ctx, listener.Addr()); ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	if cfg.Certificate != nil {
		if err := r.metrics.SetCertificate(cfg.Certificate); err != nil {
			return err
		}
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{*cfg.Certificate}})
	}
	r.router = newRouter(r.health, r.gate != nil)
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", r.metrics.Endpoint(r.gate))
	web.Register(mux)
	mux.Handle("/", r.router)
	server := &http.Server{
		Handler:           deadline.Handler(r.guard(mux)),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          cfg.Log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}),
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		var probes sync.WaitGroup
		defer probes.Wait()
		probes.Go(func() { r.reach.nomad.Probe(ctx, r.health, health.Nomad, r.Fleet.Ping) })
		probes.Go(func() { r.reach.s3.Probe(ctx, r.health, health.S3, r.Store.Ping) })
		r.campaign(ctx)
		return server.Close() // clients try another replica
	})
	return group.Wait()
}
