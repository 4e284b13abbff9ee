package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/node/enginecache"
	"github.com/simfleet/simfleet/internal/simc/builds"
	"github.com/simfleet/simfleet/internal/simc/process"
	"github.com/simfleet/simfleet/internal/support/retry"
)

// minTransferBytes within transferOverdue show that a download is alive, however long all of it takes.
const minTransferBytes = 1 << 20

// runFunc runs SimC once, as process.Run does.
type runFunc func(context.Context, process.Spec) (process.Result, error)

// pinnedEngine runs the build that a ticket names in place of the node's own SimC.
type pinnedEngine struct {
	api.TicketEngine
	cfg      Config
	reporter *reporter
	cache    enginecache.Cache
	// scratch is the cache of a node that has none that works. It lasts for this chunk only.
	scratch string
	// lost is why S3 cannot give the build. The checks of a held slot do not download it over and over.
	lost error
}

func newPinnedEngine(cfg Config, t api.TicketEngine, r *reporter) *pinnedEngine {
	return &pinnedEngine{TicketEngine: t, cfg: cfg, reporter: r, cache: enginecache.Cache{Dir: cfg.EngineCache, MaxBytes: enginecache.DefaultMaxBytes}}
}

func (e *pinnedEngine) close() {
	if e.scratch != "" {
		_ = os.RemoveAll(e.scratch) // Nomad removes the task's directory anyway
	}
}

// run is a runFunc. If SimC fails because the cached build is damaged, it fetches the build anew and runs again.
func (e *pinnedEngine) run(ctx context.Context, spec process.Spec) (process.Result, error) {
	if node := sim.NewPlatform(runtime.GOOS, runtime.GOARCH); !e.Platform.RunsOn(node) {
		return process.Result{}, fmt.Errorf("the engine is built for %s, and this node is %s", e.Platform, node)
	}
	for healed := false; ; healed = true {
		dir, err := e.locate(ctx)
		if ctx.Err() != nil {
			return process.Result{Ending: process.Interrupted, Message: "SimC was interrupted before it started"}, nil
		}
		if err != nil {
			return process.Result{}, fmt.Errorf("get the engine: %w", err)
		}
		spec.Binary, spec.LibraryDir = filepath.Join(dir, builds.Program), dir
		result, err := process.Run(ctx, spec)
		if failed(result, err) && !healed && e.cache.DropIfDamaged(e.Hash) {
			e.cfg.Log.Warn("the node's copy of the engine is damaged; fetching it again", "engine", e.Hash)
			continue
		}
		result.Message = strings.ReplaceAll(result.Message, spec.Binary, builds.Program) // the loader quotes the whole path
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%w: the build needs a dynamic loader (ld-linux) that the chunk does not see", err)
		}
		return result, err
	}
}

// locate returns the directory of a sound copy of the build.
func (e *pinnedEngine) locate(ctx context.Context) (dir string, err error) {
	if e.lost != nil {
		return "", e.lost
	}
	fetch := func(dir string) error { return e.fetch(ctx, dir) }
	if e.cache.Dir != "" {
		dir, err = e.cache.Get(ctx, e.Hash, fetch)
		if !isFileError(err) || e.scratch != "" {
			return dir, err
		}
		e.cfg.Log.Warn("the node's cache of engines cannot be used", "error", err)
	}
	if e.scratch, err = os.MkdirTemp(e.cfg.Dir, "engine-"); err != nil {
		return "", err
	}
	e.cache.Dir = e.scratch
	return e.cache.Get(ctx, e.Hash, fetch)
}

// isFileError tells the trouble of the node's disk from that of the download.
func isFileError(err error) bool { return errors.As(err, new(*fs.PathError)) }

// fetch unpacks the build into dir, and waits out an outage of S3.
func (e *pinnedEngine) fetch(ctx context.Context, dir string) error {
	ctx, cancel := context.WithTimeout(ctx, maxS3Outage)
	defer cancel()
	began := time.Now()
	err := e.reporter.transfer(ctx, func(u urls) error {
		if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
			return retry.Permanent(err)
		}
		return e.tryFetch(ctx, u.EngineURL, dir)
	})
	if err == nil {
		e.cfg.Log.Info("fetched the engine", "engine", e.Hash, "took", time.Since(began))
	}
	return err
}

// tryFetch has no fixed time, since builds are large. It ends a download that stands still.
func (e *pinnedEngine) tryFetch(ctx context.Context, url, dir string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stalled := time.AfterFunc(transferTimeout, cancel)
	defer stalled.Stop()
	body, err := openPresigned(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	defer body.Close()
	download := &watchedReader{Reader: body, onProgress: func() {
		stalled.Reset(transferTimeout)
		e.reporter.transferAdvanced()
	}}
	err = builds.Unpack(download, dir, e.Hash)
	if err == nil || download.err != nil {
		return cmp.Or(download.err, err)
	}
	if !isFileError(err) {
		e.lost = fmt.Errorf("its copy in S3 is damaged, so add the engine again: %w", err)
		err = e.lost
	}
	return retry.Permanent(err)
}

// watchedReader calls onProgress after each minTransferBytes, and keeps the error that broke the download off.
type watchedReader struct {
	io.Reader
	onProgress func()
	unreported int
	err        error
}

func (r *watchedReader) Read(data []byte) (int, error) {
	n, err := r.Reader.Read(data)
	if r.unreported += n; r.unreported >= minTransferBytes {
		r.unreported = 0
		r.onProgress()
	}
	if !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}
