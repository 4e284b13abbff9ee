// Package dispatcher is the service that runs all sims. Every replica answers
// the HTTP API. The one that holds the lock in Consul also drives the decision
// core, and the others pass their requests on to it.
//
// A sim takes this way: submit.go accepts it, term.go records and applies what
// package schedule decides, perform.go runs the I/O of package task, and
// watch.go feeds back what Nomad does.
package dispatcher

import (
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sync/errgroup"

	"github.com/simfleet/simfleet/dispatcher/internal/access"
	"github.com/simfleet/simfleet/dispatcher/web"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/support/retry"
)

// Config is what a replica needs. All else is in the settings, in Consul.
type Config struct {
	// Advertise is the base URL at which other replicas and workers reach this one.
	Advertise string
	Ledger    *consulstore.Store
	Store     *s3store.Store
	Fleet     *nomadclient.Client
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

type replica struct {
	Config
	troubles *troubles
	metrics  *metrics
	// gate is nil if Nomad has no ACLs.
	gate *access.Gate
	// peers carries requests to the leader.
	peers http.RoundTripper
	// route is who answers requests now.
	route atomic.Pointer[route]
}

// Run serves on listener and competes for the lock until ctx ends.
func Run(ctx context.Context, cfg Config, listener net.Listener) (err error) {
	defer listener.Close()
	r := &replica{Config: cfg, metrics: newMetrics()}
	r.troubles = newTroubles(cfg.Log, r.metrics.errors)
	if r.peers, err = api.Transport(); err != nil {
		return err
	}
	if err := r.secure(ctx, listener.Addr()); ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	if cfg.Certificate != nil {
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{*cfg.Certificate}})
	}
	r.setRoute(nil)
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", r.metrics.handler)
	web.Register(mux)
	mux.Handle("/", r)
	server := &http.Server{
		Handler:           r.guard(mux),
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
		r.campaign(ctx)
		return server.Close() // clients try another replica
	})
	return group.Wait()
}

// campaign follows the leader, and leads whenever there is none.
func (r *replica) campaign(ctx context.Context) {
	var index uint64
	following := ""
	for ctx.Err() == nil {
		leader, next, err := r.Ledger.Leader(ctx, index)
		index = next
		if err == nil && leader != following {
			following = leader
			r.follow(leader)
		}
		if err == nil && leader == "" {
			// A try can fail and leave the lock free, which no blocking query would report.
			index, err = 0, r.tryToLead(ctx)
		}
		if r.troubles.note(ctx, consulService, err); err != nil {
			index = 0
			retry.Sleep(ctx, 250*time.Millisecond)
		}
	}
}

func (r *replica) tryToLead(ctx context.Context) error {
	lock, err := r.Ledger.TryLock(ctx, r.Advertise)
	if lock == nil {
		retry.Sleep(ctx, 10*time.Millisecond) // Consul's lock delay may not be over
		return err
	}
	r.Log.Info("leading")
	reason := r.lead(ctx, lock)
	r.setRoute(nil)
	r.metrics.standing.Store(nil)
	r.Log.Info("no longer leading", "reason", reason)
	// If Consul is away, it keeps the session, and nobody could lead until that ran out.
	release := func() error { return lock.Release(context.WithoutCancel(ctx)) }
	if release() != nil {
		return retry.Do(ctx, release, nil)
	}
	if ctx.Err() == nil {
		retry.Sleep(ctx, 100*time.Millisecond) // a fault that ends every term must not spin
	}
	return nil
}
