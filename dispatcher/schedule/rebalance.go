package schedule

import (
	"cmp"
	"slices"
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/sizing"
	"github.com/simfleet/simfleet/dispatcher/internal/straggler"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// rebalance uses idle slots that no sim waits for to help stragglers, the slowest first.
func (s *Scheduler) rebalance(now time.Time) {
	idle := min(s.pool.Slots-len(s.attempts.live), s.room())
	if idle <= 0 || s.queue.Ready() > 0 {
		return
	}
	type slowAttempt struct {
		*attempt
		remaining float64
	}
	var slow []slowAttempt
	for _, a := range s.attempts.live {
		if a.phase != sim.JobPlaced || a.collecting || len(a.chunk.Live) > 1 || a.backupFailed || s.nodes.HasFailed(a.id) {
			continue
		}
		sizer := s.sizer(a.sim)
		candidate := a.candidate(&sizer)
		if remaining, straggles := candidate.Straggles(now); straggles {
			slow = append(slow, slowAttempt{a, remaining})
		} else if a.stopping {
			idle-- // its unfinished work is about to need a slot
		}
	}
	slices.SortFunc(slow, func(a, b slowAttempt) int {
		return cmp.Or(cmp.Compare(b.remaining, a.remaining), cmp.Compare(a.id.Sim, b.id.Sim), a.id.Chunk-b.id.Chunk)
	})
	for _, a := range slow {
		if idle <= 0 {
			return
		}
		sizer := s.sizer(a.sim) // afresh, because each remedy changes the load
		candidate := a.candidate(&sizer)
		remedy, slots := candidate.Remedy(a.remaining, idle)
		idle -= slots
		switch remedy {
		case straggler.StopEarly:
			s.stopEarly(a.attempt)
		case straggler.Backup:
			s.counters.Twins++
			s.dispatch(a.sim, a.chunk, now)
		}
	}
}

// stopEarly asks the attempt's worker, in the answer to its next report, to save
// its finished sets and stop.
func (s *Scheduler) stopEarly(a *attempt) {
	a.stopping = true
	a.sim.restarted = a.sim.restarted || a.progress.SavedSets == 0
	s.counters.Yields++
}

// candidate describes the attempt to package straggler.
func (a *attempt) candidate(sizer *sizing.Sizer) straggler.Candidate {
	return straggler.Candidate{Work: a.chunk.Work, Progress: &a.progress, Sizer: sizer, Stopping: a.stopping, SimRestarted: a.sim.restarted}
}

// limitDuration stops an attempt that runs much longer than a chunk should, even if no slot is idle.
func (s *Scheduler) limitDuration(a *attempt) {
	w, target := &a.chunk.Work, s.settings.ChunkDuration.Seconds()
	if a.stopping || len(a.chunk.Live) > 1 || !straggler.CanStopEarly(*w, a.sim.CutRules()) {
		return
	}
	if fit, tooMany := a.progress.SlicesThatFit(w.Baseline, target); tooMany {
		// Without the limit, the same wrong guess of speed might make the same chunk again.
		w.Baseline = w.Baseline.Limited(fit)
		s.stopEarly(a)
	} else if a.progress.Overdue(w.Span.Len(), target) {
		s.stopEarly(a)
	}
}
