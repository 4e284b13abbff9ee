package schedule

import (
	"cmp"
	"math"
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	// patience is the part of a chunk duration for which a new sim waits before a
	// slot is freed for it. The rest is for the worker to stop and the sim to start.
	patience = 0.8
	// stopSeconds is about how long that takes. An attempt that ends sooner is left alone.
	stopSeconds = 2.0
)

// freeSlot stops an attempt that overruns the chunk duration, if a new sim would
// otherwise wait longer than that for a slot. It takes the one that loses least work.
func (s *Scheduler) freeSlot(now time.Time) {
	target := s.settings.ChunkDuration.Seconds()
	waited := s.longestWaitToStart(now).Seconds()
	if waited < patience*target || s.settings.Paused || !s.queue.Fair() {
		return
	}
	var cheapest *attempt
	leastLoss := math.Inf(1)
	for _, a := range s.attempts.live {
		if a.phase != sim.JobPlaced {
			continue
		}
		if a.uploaded || a.progress.Reporting(now) && (a.stopping || a.progress.Remaining(0, now) <= max(target-waited-stopSeconds, stopSeconds)) {
			return // this slot is free in time
		}
		ran := now.Sub(a.progress.Placed).Seconds()
		if !a.progress.Reporting(now) || ran < patience*target || ran+a.progress.Remaining(0, now) <= target {
			continue
		}
		sizer := s.sizer(a.sim)
		candidate := a.candidate(&sizer)
		candidate.SimRestarted = a.sim.lastChunkAtLoss > 0 && a.id.Chunk > a.sim.lastChunkAtLoss
		// The ID breaks ties, so that the choice does not depend on the order of the map.
		loss := candidate.LossIfStopped()
		if loss < leastLoss || cheapest != nil && loss == leastLoss && a.id.String() < cheapest.id.String() {
			cheapest, leastLoss = a, loss
		}
	}
	if cheapest == nil {
		return
	}
	if st := cheapest.sim; cheapest.progress.SavedSets == 0 {
		// The pace of several sets is rough, since they may differ in length and SimC does not say which
		// it is running. The smaller chunks that follow may thus overrun too, and may be stopped once more.
		if w := cheapest.chunk.Work; w.Baseline != nil || w.Span.Len() <= 1 {
			st.lastChunkAtLoss = cmp.Or(st.lastChunkAtLoss, st.LastChunk)
		}
		// The timings so far would cut the same chunk again, so the reported pace replaces them.
		st.Speed.Sequential, st.Speed.Parallel = sim.Timing{}, sim.Timing{}
	}
	s.stopEarly(cheapest)
}

// longestWaitToStart is the longest that a sim has waited for its first slot since its turn came.
func (s *Scheduler) longestWaitToStart(now time.Time) (longest time.Duration) {
	consider := func(st *simState) {
		if st != nil && st.State == sim.Queued && !st.firstInLine.IsZero() {
			longest = max(longest, now.Sub(st.firstInLine))
		}
	}
	consider(s.next(now))
	for _, a := range s.attempts.pending {
		consider(a.sim)
	}
	return longest
}
