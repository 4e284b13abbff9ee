package worker

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/simfleet/simfleet/internal/simc/process"
	"github.com/simfleet/simfleet/internal/support/retry"
)

const (
	// The first checks come quickly, because they show whether the failure was chance.
	quickChecks     = 10
	quickCheckPause = time.Second
	slowCheckPause  = 10 * time.Second
	// Most holds are declined at once, so the dispatcher is asked often at first.
	firstHoldPause = 25 * time.Millisecond
	maxHoldPause   = 2 * time.Second
	// maxUnanswered is how long a slot is held without a word from a dispatcher.
	maxUnanswered = 30 * time.Second
)

// failed reports whether a run went wrong in a way for which the node may be the cause.
func failed(result process.Result, err error) bool {
	return err != nil || result.Ending != process.Finished && result.Ending != process.Interrupted
}

// holdSlot keeps the node from getting other work after a failed run, for as long
// as the dispatcher wants that. Meanwhile it repeats the run as a check of the
// node, and returns once that passes.
func holdSlot(ctx context.Context, run runFunc, spec process.Spec, r *reporter, log hclog.Logger) {
	var checks sync.WaitGroup
	defer checks.Wait()
	ctx, release := context.WithCancel(ctx)
	defer release()
	checks.Go(func() {
		defer release()
		checkUntilPassed(ctx, run, spec, r, log)
	})
	answered := time.Now()
	for pause := firstHoldPause; retry.Sleep(ctx, pause); pause = min(2*pause, maxHoldPause) {
		switch directive, ok := r.send(ctx); {
		case directive.Hold:
			answered = time.Now()
		case ok || time.Since(answered) > maxUnanswered:
			return
		}
	}
}

func checkUntilPassed(ctx context.Context, run runFunc, spec process.Spec, r *reporter, log hclog.Logger) {
	spec.OnProgress, spec.OnLog = nil, nil
	for pause := quickCheckPause; retry.Sleep(ctx, pause); {
		result, err := run(ctx, spec)
		if !failed(result, err) {
			log.Info("giving the slot back", "check", result.Ending)
			return
		}
		if r.countFailedRun() >= quickChecks {
			pause = slowCheckPause
		}
	}
}
