// Package blame finds out what caused a failure, so that no more fails than
// must: a bad set fails alone, and only a bad base actor, an input with no good
// set, or a chunk that no worker can run fails the sim.
//
// Failure handles a SimC run that failed, Prober a sim in which no set has worked
// yet, and WorkerFailure a worker that failed. What they must remember is in the
// sim's record, so it survives a change of leader.
package blame

import "github.com/simfleet/simfleet/internal/domain/sim"

// Failure is a SimC run that failed without naming a bad set.
type Failure struct {
	// Unfinished is the part of the chunk's work that has no result.
	Unfinished sim.Work
	// Suspect is the piece that was in progress, if that is known.
	Suspect sim.Span
	// Rejected says that SimC ended with an error of its own, which is likely to
	// come again. Otherwise it crashed or hung.
	Rejected bool
	// BaseProven says that some set of the sim has run to its end, which shows
	// that the base actor can be simulated.
	BaseProven bool
	// Crashes are the sim's so far, with this one, and Pieces is the size of its round.
	Crashes sim.Crashes
	Pieces  int
}

// Verdict is what follows from a Failure.
type Verdict struct {
	// Retry is the work to queue again, in order. Some items may be empty.
	Retry []sim.Work
	// Postponed is work to queue behind all other work.
	Postponed []sim.Work
	// SetFailed gives up the one unfinished set.
	SetFailed bool
	// BaseFailed fails the sim. Retry still has the baseline, for a retry of the sim.
	BaseFailed bool
}

// Verdict splits work of several parts so that the next failure says more, and
// gives a strike to a set or a baseline that was alone.
func (f Failure) Verdict() Verdict {
	w := f.Unfinished
	w.Careful = true
	if w.Baseline != nil && w.Span.Len() > 0 || w.Span.Len() > 1 {
		return Verdict{Retry: narrowDown(w, f.Suspect)}
	}
	w.Strikes++
	if f.Rejected {
		w.Strikes++
	}
	limit := f.strikeLimit()
	switch {
	case w.Baseline != nil:
		return Verdict{Retry: []sim.Work{w}, BaseFailed: w.Strikes >= limit || f.Rejected && !f.BaseProven}
	case w.Strikes >= limit:
		return Verdict{SetFailed: true}
	case w.Strikes == limit-1 && !f.Rejected && tooEarlyToTell(f.Crashes):
		// Before the set's last try, let the others show whether they crash too.
		return Verdict{Postponed: []sim.Work{w}}
	}
	return Verdict{Retry: []sim.Work{w}}
}

// narrowDown splits failed work. The baseline and the suspect each run alone.
// If there is neither, the sets are halved.
func narrowDown(w sim.Work, suspect sim.Span) []sim.Work {
	baseline := sim.Work{Baseline: w.Baseline}
	w.Baseline = nil
	first, second := w, w
	switch others := w.Span.Without(suspect); {
	case others.Len() < w.Span.Len():
		first.Span, first.Strikes, second.Span = suspect, 1, others
	case baseline.Empty():
		first.Span, second.Span = w.Span.Cut(w.Span.Len() / 2)
	default:
		second.Span = sim.Span{}
	}
	return []sim.Work{baseline, first, second}
}
