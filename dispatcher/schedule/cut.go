package schedule

import (
	"github.com/simfleet/simfleet/dispatcher/internal/sizing"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// sizer describes a sim and the pool, as they are now, to package sizing.
func (s *Scheduler) sizer(st *simState) sizing.Sizer {
	return sizing.Sizer{
		Round: st.Round, Rules: st.CutRules(),
		Pace: st.pace(s.typicalPace), Measured: st.measuredPace() > 0, Startup: st.Speed.Startup,
		CrashRate: st.Tally.Crashes.Rate(), Target: s.settings.ChunkDuration.Seconds(),
		Load: sizing.Load{
			Slots: s.pool.Slots, Attempts: len(s.attempts.live), OwnAttempts: len(st.attempts),
			ActiveSims: s.accounts.active, ReadySims: s.queue.Ready(),
		},
	}
}

// cutChunk makes a chunk from the front of the sim's Todo, and adds it to the record.
func (st *simState) cutChunk(sizer *sizing.Sizer) *sim.Chunk {
	probing := st.prober().Active()
	if probing && st.Todo[0].Baseline == nil {
		st.prober().MoveProbeToFront()
	}
	work, seconds := st.Todo[0], sizer.ChunkSeconds(st.Todo, st.underway)
	st.Todo = st.Todo[1:]
	if probing && work.Baseline != nil {
		// The sets are probably bad, and must not take the baseline down with them.
		sets := work
		sets.Baseline, work.Span = nil, sim.Span{}
		st.Requeue(sets)
	} else {
		var rest []sim.Work
		work, rest = sizer.Cut(work, seconds)
		st.Requeue(rest...)
	}
	st.LastChunk++
	c := &sim.Chunk{Number: st.LastChunk, Work: work, Parallel: st.threading.Parallel(sizer, st.Speed, work), Brief: st.Brief.Covers(work)}
	st.Chunks = append(st.Chunks, c)
	return c
}

// countCrashes learns the sim's crash rate from a chunk, unless its work was already under suspicion.
func (st *simState) countCrashes(c *sim.Chunk, o *Outcome) {
	if c.Work.Strikes > 0 {
		return
	}
	st.Tally.Crashes.Runs += float64(o.Runs)
	if o.Ending == Crashed {
		st.Tally.Crashes.Count++
		if o.Runs == 0 {
			st.Tally.Crashes.Runs++
		}
	}
}

// paceWithCrashes is the seconds that a unit is expected to take, with the work that crashes will repeat.
func (s *Scheduler) paceWithCrashes(st *simState) float64 {
	sizer := s.sizer(st)
	return sizer.Pace * sizer.CrashFactor()
}

// measureSpeed learns the sim's speed from a chunk, if that ran to its end.
func (st *simState) measureSpeed(c *sim.Chunk, o *Outcome, typical *sizing.TypicalPace) {
	units := c.Work.Units(st.Round)
	if o.Ending != Finished || o.Seconds <= 0 || units <= 0 {
		return
	}
	st.lastChunkAtLoss = 0
	if st.Tally.Chunks == 0 {
		// Each sim counts once, so that one large sim does not set the guess for all.
		typical.Add(o.Seconds / units)
	}
	timing := &st.Speed.Sequential
	if c.Parallel {
		timing = &st.Speed.Parallel
	}
	timing.Units += units
	timing.Seconds += o.Seconds
	st.Speed.Startup = o.Startup
}
