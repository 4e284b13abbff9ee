package worker

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/simc/process"
	"github.com/simfleet/simfleet/internal/support/retry"
)

const (
	// The first report comes early, because it is the first measure of a new sim's speed.
	firstReportDelay = 400 * time.Millisecond
	reportInterval   = time.Second
	logTailBytes     = 4 << 10
	// transferOverdue is how long a transfer may take before the dispatcher is told.
	transferOverdue = 10 * time.Second
	// uploadedTimeout bounds the last report, during which the worker still holds its slot.
	uploadedTimeout = 500 * time.Millisecond
)

// reporter sends the chunk's progress to the dispatcher. It is best effort: a lost report can slow a sim down,
// but never changes its result.
type reporter struct {
	client *api.Client
	ticket api.Ticket
	log    hclog.Logger
	stop   func()
	close  func()

	mu       sync.Mutex
	progress api.Progress
	urls     urls
	began    time.Time
	// transferBegan is zero unless a download or an upload is under way. transferError is its latest error.
	transferBegan time.Time
	transferError string
	// refused says that S3 refused the latest try. soundSince is then since when the
	// worker has had URLs for whose keys a dispatcher vouches, or zero.
	refused    bool
	soundSince time.Time
}

// startReporter reports until close. It calls stop if the dispatcher asks the worker to.
func startReporter(ctx context.Context, t api.Ticket, node string, stop func(), log hclog.Logger) *reporter {
	r := &reporter{client: api.NewClient(0, t.Dispatchers...), ticket: t, log: log, stop: stop}
	r.urls = urls{api.Downloads{InputURL: t.InputURL}, t.Drop}
	if t.Engine != nil {
		r.urls.EngineURL = t.Engine.URL
	}
	r.progress.Node = node
	ctx, r.close = context.WithCancel(ctx)
	go func() {
		for pause := firstReportDelay; retry.Sleep(ctx, pause); pause = reportInterval {
			r.send(ctx)
		}
	}()
	return r
}

func (r *reporter) recordProgress(p process.Progress) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.began.IsZero() {
		r.began = time.Now()
	}
	r.progress.Baseline, r.progress.Sets, r.progress.Seconds = p.Baseline, r.ticket.SetsDone(p.Sets), time.Since(r.began).Seconds()
	r.progress.RunsPerSet = r.ticket.RunsPerSet()
	if runs := r.ticket.Sets; runs > 0 && r.ticket.ExtraRuns == runs { // All are runs of the baseline, in scenarios.
		r.progress.Baseline = p.Sets / float64(runs)
	}
}

func (r *reporter) addLine(line string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	text := r.progress.Log + line + "\n"
	r.progress.Log = text[max(len(text)-logTailBytes, 0):]
}

// reportUploaded tells the dispatcher that the result is in S3, so that it need not wait to learn that from
// Nomad. It ends the regular reports, and returns whether the dispatcher wants the slot held.
func (r *reporter) reportUploaded(ctx context.Context) (hold bool) {
	r.close()
	r.mu.Lock()
	r.progress.Uploaded = true
	r.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, uploadedTimeout)
	defer cancel()
	directive, _ := r.send(ctx)
	return directive.Hold
}

// countFailedRun counts a run of SimC that has failed, and returns how many have.
func (r *reporter) countFailedRun() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.progress.FailedRuns++
	return r.progress.FailedRuns
}

// transfer tries a download or an upload until it succeeds. If that takes long, the
// reports say so, and the dispatcher runs the chunk on another node too. If S3
// refuses a URL, the next try has new ones. It returns errNoURLs if none came.
func (r *reporter) transfer(ctx context.Context, try func(urls) error) error {
	r.mu.Lock()
	r.transferBegan, r.transferError = time.Now(), "S3 does not answer"
	r.mu.Unlock()
	err := retry.Do(ctx, func() error {
		err := try(r.currentURLs())
		if ctx.Err() != nil {
			return err
		}
		refused := errors.As(err, new(refusedError))
		r.mu.Lock()
		if refused || r.refused {
			r.transferBegan = time.Now() // S3 has answered
		}
		r.refused = refused
		r.mu.Unlock()
		if refused {
			return r.replaceRefusedURLs(ctx, err)
		}
		return err
	}, func(err error) {
		r.log.Warn("S3 call failed, trying again", "error", err)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.transferError = err.Error()
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil && ctx.Err() != nil && r.refused && r.soundSince.IsZero() {
		err = errNoURLs
	}
	r.transferBegan, r.refused, r.soundSince = time.Time{}, false, time.Time{}
	return err
}

// transferAdvanced notes that a long transfer is alive, and so not overdue.
func (r *reporter) transferAdvanced() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.transferBegan = time.Now()
}

// send makes one report, and returns the answer if there was one.
func (r *reporter) send(ctx context.Context) (directive api.Directive, answered bool) {
	return r.deliver(ctx, r.report())
}

// report returns what there is to tell now.
func (r *reporter) report() api.Progress {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.progress
	p.Renew = time.Now().After(r.urls.drop.RenewAfter)
	stuckSince := r.transferBegan
	if r.refused {
		stuckSince = r.soundSince
	}
	if !stuckSince.IsZero() && time.Since(stuckSince) >= transferOverdue {
		p.S3Error = r.transferError
	}
	return p
}

func (r *reporter) deliver(ctx context.Context, p api.Progress) (directive api.Directive, answered bool) {
	directive, err := r.client.Report(ctx, r.ticket, p)
	if err != nil {
		r.log.Debug("progress was not delivered", "error", err)
		return api.Directive{}, false
	}
	r.takeURLs(directive)
	if directive.Stop {
		r.stop()
	}
	return directive, true
}
