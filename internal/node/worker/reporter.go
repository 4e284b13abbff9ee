package worker

import (
	"context"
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
	drop     api.Drop
	began    time.Time
}

// startReporter reports until close. It calls stop if the dispatcher asks the worker to.
func startReporter(ctx context.Context, t api.Ticket, node string, stop func(), log hclog.Logger) *reporter {
	r := &reporter{client: api.NewClient(0, t.Dispatchers...), ticket: t, log: log, stop: stop, drop: t.Drop}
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
	r.progress.Baseline, r.progress.Sets, r.progress.Seconds = p.Baseline, p.Sets, time.Since(r.began).Seconds()
}

func (r *reporter) addLine(line string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	text := r.progress.Log + line + "\n"
	r.progress.Log = text[max(len(text)-logTailBytes, 0):]
}

func (r *reporter) dropURL() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.drop.URL
}

// reportUploaded tells the dispatcher that the result is in S3, so that it need not wait to learn that from
// Nomad.
func (r *reporter) reportUploaded(ctx context.Context) {
	r.mu.Lock()
	r.progress.Uploaded = true
	r.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, uploadedTimeout)
	defer cancel()
	r.send(ctx)
}

func (r *reporter) send(ctx context.Context) {
	r.mu.Lock()
	p := r.progress
	p.Renew = time.Now().After(r.drop.RenewAfter)
	r.mu.Unlock()
	directive, err := r.client.Report(ctx, r.ticket, p)
	if err != nil {
		r.log.Debug("progress was not delivered", "error", err)
		return
	}
	if directive.Drop != nil {
		r.mu.Lock()
		r.drop = *directive.Drop
		r.mu.Unlock()
	}
	if directive.Stop {
		r.stop()
	}
}
