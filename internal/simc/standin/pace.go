package standin

import (
	"context"
	"sync"
	"time"
)

// shortestWait keeps wake-ups rare: the pacer sleeps only once its deadline is at least this far ahead.
const shortestWait = 5 * time.Millisecond

// pacer makes work take time. It waits for deadlines and not for durations, so
// that late wake-ups do not add up over a long run.
type pacer struct{ deadline time.Time }

func newPacer() *pacer { return &pacer{deadline: time.Now()} }

// spend makes that many iterations take their configured time, divided among the threads.
func (p *pacer) spend(ctx context.Context, s *settings, iterations, threads int) {
	cost := time.Duration(float64(s.iterationTime) * s.slowdown * float64(iterations) / float64(threads))
	if cost <= 0 {
		return
	}
	p.deadline = p.deadline.Add(cost)
	if time.Until(p.deadline) >= shortestWait {
		p.waitForDeadline(ctx, s, threads)
	}
}

// waitForDeadline sleeps until the deadline, or with standin_spin keeps the threads busy until then.
func (p *pacer) waitForDeadline(ctx context.Context, s *settings, threads int) {
	if !s.spin {
		select {
		case <-ctx.Done():
		case <-time.After(time.Until(p.deadline)):
		}
		return
	}
	var spinners sync.WaitGroup
	for range threads {
		spinners.Go(func() {
			for ctx.Err() == nil && time.Now().Before(p.deadline) {
				continue
			}
		})
	}
	spinners.Wait()
}
