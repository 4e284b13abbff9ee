// Package spotwatch runs on a spot node. It waits for the cloud's notice that
// the machine will be taken, and gets the node's work off it in time.
package spotwatch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	nomad "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/support/retry"
)

// callTimeout bounds one try of a call, so that a silent peer leaves time for more.
const callTimeout = 5 * time.Second

// Config is what a watcher needs on its node.
type Config struct {
	Settings
	Nomad  *nomad.Client
	NodeID string
	// StateDir outlives a restart of the watcher.
	StateDir string
	// Logs is a pattern for the files to flush, or "".
	Logs string
	// Poll is the pause between two questions to the metadata service.
	Poll time.Duration
	// HookTimeout bounds each run of a hook.
	HookTimeout time.Duration
	Log         hclog.Logger
}

// Validate refuses a Config that Run cannot work with.
func (cfg Config) Validate() error {
	if err := cfg.Settings.Validate(); err != nil {
		return err
	}
	if cfg.NodeID == "" {
		return errors.New("no node: give this node's ID in Nomad as --node-id")
	}
	if cfg.Poll <= 0 || cfg.HookTimeout <= 0 {
		return errors.New("--poll and --hook-timeout must be more than 0")
	}
	if info, err := os.Stat(cfg.StateDir); err != nil || !info.IsDir() {
		return fmt.Errorf("--state-dir %q: give a directory that exists", cfg.StateDir)
	}
	return nil
}

type watcher struct {
	Config
	// notice returns when the machine will be taken, or the zero time.
	notice func(context.Context) (time.Time, error)
	// ec2 is nil on another cloud.
	ec2 *ec2
}

// Run watches for a notice and acts on it. It returns only when ctx ends, even after a notice, because Nomad
// would keep restarting a task that exits. It fails only if cfg is invalid.
func Run(ctx context.Context, cfg Config) error {
	if err := cfg.Validate(); err != nil {
		return err
	}
	w := &watcher{Config: cfg}
	metadata := metadataClient()
	defer metadata.CloseIdleConnections()
	var background sync.WaitGroup
	defer background.Wait()
	if cfg.Cloud == AWS {
		w.ec2 = newEC2(cfg.Settings, metadata)
		w.notice = w.ec2.notice
		background.Go(func() { w.watchRisk(ctx) })
	} else {
		w.notice = (&gce{addr: cfg.MetadataAddr, client: metadata}).notice
	}
	// A missing ACL policy should show now, not with two minutes left.
	background.Go(func() { w.retry(ctx, "find this node in Nomad", w.findNode) })

	w.Log.Info("watching for a notice", "cloud", cfg.Cloud, "metadata", cfg.MetadataAddr)
	var deadline time.Time
	if w.pollUntil(ctx, "notice", func() (_ bool, err error) {
		deadline, err = w.notice(ctx)
		return !deadline.IsZero(), err
	}) {
		w.leave(ctx, deadline)
	}
	<-ctx.Done()
	return nil
}

// metadataClient talks to the given address alone: no proxy, and no redirect.
func metadataClient() *http.Client {
	return &http.Client{
		Transport:     &http.Transport{},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func (w *watcher) watchRisk(ctx context.Context) {
	if w.pollUntil(ctx, "rebalance recommendation", func() (bool, error) { return w.ec2.atRisk(ctx) }) {
		w.retry(ctx, "mark the node as at risk", func(ctx context.Context) error { return w.setMeta(ctx, nomadclient.MetaAtRisk, "true") })
	}
}

// pollUntil calls ask every w.Poll until it returns true, and reports false if ctx ended first. Of consecutive
// failures it logs only the first.
func (w *watcher) pollUntil(ctx context.Context, what string, ask func() (bool, error)) bool {
	for failing := false; ; {
		yes, err := ask()
		switch {
		case ctx.Err() != nil:
			return false
		case err != nil && !failing:
			w.Log.Warn("cannot tell whether there is a "+what+"; still asking", "error", err)
		case err == nil && yes:
			return true
		case err == nil && failing:
			w.Log.Info("the metadata service answers again", "about", what)
		}
		failing = err != nil
		if !retry.Sleep(ctx, w.Poll) {
			return false
		}
	}
}

// retry tries a step until it succeeds or ctx ends, and logs how it went.
func (w *watcher) retry(ctx context.Context, step string, try func(context.Context) error) {
	var last error
	err := retry.Do(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		return try(ctx)
	}, func(err error) {
		if last == nil {
			w.Log.Warn("failed, trying again", "step", step, "error", err)
		}
		last = err
	})
	w.logOutcome(step, err, last)
}

// logOutcome logs the end of a step. earlier is the failure before err, if any.
func (w *watcher) logOutcome(step string, err, earlier error) {
	switch {
	case err == nil:
		w.Log.Info("done", "step", step)
	case !errors.Is(err, context.Canceled):
		w.Log.Error("gave up", "step", step, "error", errors.Join(earlier, err))
	}
}
