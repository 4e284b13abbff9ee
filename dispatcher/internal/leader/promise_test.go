package leader

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// consulLimit is the most bytes that Consul stores under a key.
const consulLimit = 512 << 10

// account is what a journal says about the pieces of one round.
type account struct {
	// shares is the part of each piece's iterations that counts.
	shares []float64
	failed []bool
	// repeatedFailures counts the failures of pieces that had failed already.
	repeatedFailures int
	// baselines has how often each slice of the baseline counts, over all rounds.
	baselines [baselineSlices]int
}

func (a *account) addBaseline(b *sim.Baseline) {
	for slice := range a.baselines {
		if b.Slices.Whole() || b.Slices.From <= slice && slice < b.Slices.To {
			a.baselines[slice]++
		}
	}
}

// hasBaselines reports whether every slice of the baseline is there n times.
func (a *account) hasBaselines(n int) bool {
	return slices.Min(a.baselines[:]) == n && slices.Max(a.baselines[:]) == n
}

func (w *world) account(r *sim.Record, round, pieces int) account {
	a := account{shares: make([]float64, pieces), failed: make([]bool, pieces)}
	fail := func(res *result, pieces sim.Span) {
		for p := range pieces.All() {
			// A part with other actors in it runs on when one has failed elsewhere, and may fail that one again.
			again := a.failed[p] && w.story(r.ID).actors && res.order.Work.Parts > 1
			if again {
				a.repeatedFailures++
			}
			if a.failed[p] && !again || res.Message == "" {
				w.fail("%s: piece %d of round %d is failed twice, or without a reason", r.ID, p, round)
			}
			a.failed[p] = true
		}
	}
	for page := r.Journal; ; page = w.s3.pages[page.Page] {
		for _, e := range page.Entries {
			res := w.s3.bundles[e.Bundle]
			if res.Baseline {
				a.addBaseline(res.order.Work.Baseline)
			}
			if e.Round != round {
				continue
			}
			if res.order.Work.Span.Len() > 0 && res.order.Round.Number != round || e.GaveUp && res.unfinished().Len() != 1 {
				w.fail("%s: the entry %+v does not fit its result %+v", r.ID, e, res)
			}
			for p := range res.Simulated.All() {
				a.shares[p] += res.order.Work.Share()
			}
			if fail(res, res.Bad); e.GaveUp {
				fail(res, res.unfinished())
			}
		}
		if page.Page == "" {
			return a
		}
	}
}

// checkShares wants each piece exactly once, or failed.
func (w *world) checkShares(r *sim.Record, round int, a account) {
	const rounding = 1e-9
	for p, share := range a.shares {
		if a.failed[p] && share > 1-rounding || !a.failed[p] && math.Abs(share-1) > rounding {
			w.fail("%s: piece %d of round %d is there %g times, failed: %t", r.ID, p, round, share, a.failed[p])
		}
	}
}

// checkRecord holds for all that is written to Consul.
func (w *world) checkRecord(r *sim.Record, size int) {
	s := w.story(r.ID)
	if size > consulLimit/10 {
		w.fail("%s: its record has %d bytes", r.ID, size)
	}
	if r.Round.Last && s.rounds > 0 {
		return // empty, with the number of the round before
	}
	a := w.account(r, r.Round.Number, r.Round.Pieces())
	work := slices.Clone(r.Todo)
	for _, c := range r.Chunks {
		work = append(work, c.Work)
	}
	for _, work := range work {
		if work.Baseline != nil {
			a.addBaseline(work.Baseline)
		}
		for p := range work.Span.All() {
			a.shares[p] += work.Share()
		}
	}
	w.checkShares(r, r.Round.Number, a)
	if s.baselines == 0 && !a.hasBaselines(s.wantedBaselines()) {
		w.fail("%s: the slices of its baseline are there %v times", r.ID, a.baselines)
	}
}

// checkNewAttempts holds when a record is about to be stored.
func (l *term) checkNewAttempts(r *sim.Record) {
	s := l.story(r.ID)
	// A dispatch that is blamed for the deaths of three leaders is never sent. Its attempt just leaves the record.
	maps.DeleteFunc(l.unsent, func(a sim.Attempt, _ bool) bool {
		live := func(c *sim.Chunk) bool { return c.Number == a.Chunk && slices.Contains(c.Live, a.Number) }
		return l.number > 3 && a.Sim == r.ID && !slices.ContainsFunc(r.Chunks, live)
	})
	for _, c := range r.Chunks {
		for _, number := range c.Live {
			a := sim.Attempt{Sim: r.ID, Chunk: c.Number, Number: number}
			if _, known := s.recorded[a]; known {
				continue
			}
			s.recorded[a], l.unsent[a] = l, true
			jobs := len(l.unsent)
			for _, j := range l.nomad.jobs {
				if j.sender == l && !j.mayHold {
					jobs++
				}
			}
			if window := l.window(); jobs > window {
				l.fail("%s makes %d jobs of one leader, and the window is %d", a, jobs, window)
			}
		}
	}
}

// checkDispatch holds when a dispatch arrives. An attempt is dispatched only by
// the leader that named it, and only once Consul has it.
func (l *term) checkDispatch(d schedule.Dispatch) {
	s := l.story(d.Attempt.Sim)
	if s.recorded[d.Attempt] != l {
		l.fail("%s is dispatched before it is recorded, or its name is given twice", d.Attempt)
	}
	if s.actors && d.Round.InFirstGroup(d.Work.Span) < d.Work.Span.Len() {
		l.fail("%s has actors with different iterations", d.Attempt)
	}
	if l.unsent[d.Attempt] {
		delete(l.unsent, d.Attempt)
		s.dispatches = append(s.dispatches, dispatch{d, l.now})
	} else if i := slices.IndexFunc(s.dispatches, func(e dispatch) bool { return e.Attempt == d.Attempt }); i >= 0 {
		require.Equal(l.t, s.dispatches[i].Work, d.Work, "the name %s is given twice", d.Attempt)
	}
}

// mayFail reports whether SimC has given reason to fail a set. A bad node is none while there is a good one.
func (s *story) mayFail(set int) bool {
	return s.flaws[set] != sound || s.flukes[set] >= 3 || s.excused
}

// checkWhole is the promise for a sim that has a report. It returns the failed sets.
func (w *world) checkWhole(r *sim.Record) (failed []int) {
	s := w.story(r.ID)
	var a account
	repeated := 0
	for round, sets := 1, s.all; round == 1 || len(sets) > 0; round++ {
		a = w.account(r, round, len(sets))
		w.checkShares(r, round, a)
		for p, set := range sets {
			if a.failed[p] {
				failed = append(failed, set)
				require.True(w.t, s.mayFail(set), "%s: the sound set %d has failed", r.ID, set)
			}
		}
		sets, repeated = s.survivors(round, sets, a), repeated+a.repeatedFailures
	}
	require.True(w.t, a.hasBaselines(s.wantedBaselines()), "%s: the slices of its baseline are there %v times", r.ID, a.baselines)
	require.Equal(w.t, len(failed)+repeated, r.Tally.Bad, "%s: the count of bad sets", r.ID)
	return failed
}

// checkEnding wants a true reason for how a sim has ended. A lost node is never one.
func (w *world) checkEnding(r *sim.Record) {
	s := w.story(r.ID)
	var justified bool
	switch says := func(words string) bool { return strings.Contains(r.Reason, words) }; {
	case r.State == sim.Done:
		w.checkWhole(r)
		justified = r.Result != "" && s.base == sound && (s.sets == 0 || len(s.flaws) < s.sets)
	case r.State == sim.Cancelled:
		justified = s.cancelled
	case says("met a bug"):
		justified = s.mergeFault != noMergeFault
	case says("process three times"):
		justified = w.deaths >= 3
	case says(lostData):
		justified = s.everLost
	case says("the base actor"):
		justified = s.base != sound || s.flukes[baseActor] >= 3 || s.excused
	case says("another processor"):
		justified = s.excused
	case says("every set") && !s.actors, says("every actor") && s.actors:
		// A first try may overlook a few sound sets among bad ones, and a retry may not.
		justified = s.base != sound || s.longestSoundRun() == 0 || r.Life == 0 && s.longestSoundRun() <= s.sets/16
	case says("could not run"):
		for _, weight := range s.mishaps {
			justified = justified || weight >= 20 && (s.excused || s.deaths >= 2 || w.lackedGoodNode(s))
		}
	}
	require.True(w.t, justified, "%s (%+v) is %s without cause: %s\n%s", r.ID, s.spec, r.State, r.Reason, w.describeNomad())
	require.Empty(w.t, r.Chunks)
	if earlier := w.s3.archive[r.ID][r.Life]; earlier != nil {
		require.Equal(w.t, earlier.State, r.State, "%s has ended in two ways", r.ID)
	}
}

func (s *story) longestSoundRun() (longest int) {
	run := 0
	for set := range s.sets {
		if run++; s.mayFail(set) {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}
