// Package worker runs one chunk: it gets the input and any pinned engine, runs
// SimC and puts the result. It holds no credentials, and needs no dispatcher to finish
// unless the keys that signed its URLs have ended.
package worker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"runtime"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/node/bundle"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/process"
	"github.com/simfleet/simfleet/internal/support/retry"
)

const (
	// maxS3Outage is how long a worker waits for S3 before it gives its slot back.
	maxS3Outage = 15 * time.Minute
	// transferTimeout bounds one try of a download or an upload.
	transferTimeout = time.Minute
)

// Config is the node's part in running a chunk.
type Config struct {
	// Simc is the node's own, for a ticket that names no engine.
	Simc string
	// EngineCache is a directory that outlives the chunk. Without one, each chunk fetches its engine.
	EngineCache string
	// Threads is 0 for all cores.
	Threads int
	Dir     string
	Node    string
	Log     hclog.Logger
}

// Run runs the ticket's chunk. When ctx ends, it saves the sets that SimC has
// finished, which takes a few seconds more. An error means that no result was stored.
func Run(ctx context.Context, cfg Config, ticket api.Ticket) error {
	err := runChunk(ctx, cfg, ticket)
	if errors.Is(err, errNoURLs) {
		// The chunk of a worker that ends well without a result runs again, and nothing is blamed for that.
		cfg.Log.Warn("giving the chunk back", "attempt", ticket.Attempt, "error", err)
		return nil
	}
	return err
}

func runChunk(ctx context.Context, cfg Config, ticket api.Ticket) error {
	if err := ticket.CheckFormat(); err != nil {
		return fmt.Errorf("the ticket cannot be used: %w", err)
	}
	log := cfg.Log.With("attempt", ticket.Attempt)
	// Progress reports and the upload must go on after ctx ends, to save the finished sets.
	saveCtx := context.WithoutCancel(ctx)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	reporter := startReporter(saveCtx, ticket, cfg.Node, stop, log)
	defer reporter.close()

	input, err := download(ctx, ticket, reporter)
	if ctx.Err() != nil {
		return nil // stopped before there was anything to save
	}
	run := bundle.Run{Node: cfg.Node}
	threads := cmp.Or(cfg.Threads, ticket.Threads, runtime.GOMAXPROCS(0))
	spec := process.Spec{
		Binary: cfg.Simc, Input: input, Dir: cfg.Dir, Threads: threads, WorkThreads: workThreads(ticket, threads),
		Stall: ticket.Stall, LogLimit: ticket.LogLimit, OnProgress: reporter.recordProgress, OnLog: reporter.addLine,
		HTMLLimit: ticket.HTMLLimit, CombatLogLimit: ticket.CombatLogLimit,
	}
	runSimc := runFunc(process.Run)
	if ticket.Engine != nil {
		engine := newPinnedEngine(cfg, *ticket.Engine, reporter)
		defer engine.close()
		runSimc = engine.run
	}
	if err == nil {
		if run.Result, err = runSimc(ctx, spec); failed(run.Result, err) && !errors.Is(err, errNoURLs) {
			reporter.countFailedRun()
		}
	}
	if errors.Is(err, errNoURLs) {
		return err
	}
	if err != nil {
		run.Broken = err.Error()
	}
	log.Info("SimC ended", "ending", run.Ending, "took", run.Elapsed, "message", cmp.Or(run.Broken, run.Message))

	result, err := bundle.Pack(run)
	if err != nil {
		return err
	}
	saveCtx, cancel := context.WithTimeout(saveCtx, maxS3Outage)
	defer cancel()
	if err := reporter.transfer(saveCtx, func(u urls) error {
		_, err := requestPresigned(saveCtx, http.MethodPut, u.drop.URL, result)
		return err
	}); err != nil {
		return fmt.Errorf("put the result: %w", err)
	}
	if reporter.reportUploaded(saveCtx) {
		holdSlot(ctx, runSimc, spec, reporter, log)
	}
	return nil
}

// workThreads gives each set one thread, or several if there are fewer sets than threads.
func workThreads(t api.Ticket, threads int) int {
	if !t.Parallel || t.Sets < 2 || threads < 2 {
		return 0
	}
	return max(threads/t.Sets, 1)
}

func download(ctx context.Context, t api.Ticket, r *reporter) (input []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, maxS3Outage)
	defer cancel()
	err = r.transfer(ctx, func(u urls) (err error) {
		if input, err = requestPresigned(ctx, http.MethodGet, u.InputURL, nil); err == nil && s3store.Hash(input) != t.InputHash {
			return retry.Permanent(errors.New("it does not have the ticket's hash"))
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("get the input: %w", err)
	}
	return input, nil
}

// requestPresigned makes one request to a presigned URL.
func requestPresigned(ctx context.Context, method, target string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	answer, err := openPresigned(ctx, method, target, body)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	return io.ReadAll(answer)
}

// openPresigned is requestPresigned for an answer that the caller reads and closes, in its own time.
func openPresigned(ctx context.Context, method, target string, body []byte) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
	if err != nil {
		return nil, retry.Permanent(err)
	}
	response, err := http.DefaultClient.Do(req)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		// The URL is a credential, and must not reach a log.
		return nil, fmt.Errorf("%s: %w", req.URL.Host, withURL.Err)
	}
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	err = fmt.Errorf("%s answered %s", req.URL.Host, response.Status)
	switch {
	case response.StatusCode == http.StatusNotFound:
		return nil, retry.Permanent(err)
	case response.StatusCode == http.StatusForbidden, response.StatusCode == http.StatusBadRequest && blamesToken(response.Body):
		return nil, refusedError{err}
	}
	return nil, err
}
