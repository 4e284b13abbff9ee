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
	firstReport = 400 * time.Millisecond
	reportEvery = time.Second
	logTail     = 4 << 10
)

// reporter tells the dispatcher how the chunk is going. That is best effort:
// nothing but speed depends on it.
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
		for pause := firstReport; retry.Sleep(ctx, pause); pause = reportEvery {
			r.send(ctx)
		}
	}()
	return r
}

func (r *reporter) advance(p process.Progress) {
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
	r.progress.Log = text[max(len(text)-logTail, 0):]
}

func (r *reporter) dropURL() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.drop.URL
}

// uploaded says that the result is in S3. The slot waits for this, so it is tried only briefly.
func (r *reporter) uploaded(ctx context.Context) {
	r.mu.Lock()
	r.progress.Uploaded = true
	r.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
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
