// Package sizing decides how much of a round goes into the next chunk, and how
// that chunk uses a node's threads.
//
// Long chunks waste less time on starts. Short ones spread a sim over more
// slots, lose less with a node, and free a slot sooner for other sims. Chunks
// aim at a target duration, and shrink toward the end of a round so that all of
// a sim's slots finish together.
package sizing

import (
	"iter"
	"math"
	"slices"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// Turnaround is the seconds that a slot stands empty between two chunks.
const Turnaround = 0.4

// Sizer sizes the chunks of one sim at one moment.
type Sizer struct {
	Round sim.Round
	Rules sim.CutRules
	// Pace is the seconds that a unit of work is expected to take. Measured says
	// that it comes from this sim's own chunks, and is not a guess.
	Pace     float64
	Measured bool
	// Startup is the seconds that SimC takes to reach its first iteration.
	Startup float64
	// CrashRate is the chance that SimC crashes in a set.
	CrashRate float64
	// Target is the setting chunk_duration, in seconds.
	Target float64
	Load   Load
}

// Load is how busy the pool is.
type Load struct {
	Slots int
	// Attempts counts the live attempts of all sims, and OwnAttempts this sim's.
	Attempts, OwnAttempts int
	// ActiveSims are allowed to run, and ReadySims have something to dispatch.
	ActiveSims, ReadySims int
}

// Underway is one of the sim's live attempts.
type Underway struct {
	UnitsLeft float64
	HasSlot   bool
}

// share is the number of slots that the sim can count on: an equal share of the
// pool, or the slots that it has plus its part of the idle ones, if that is more.
func (l Load) share() float64 {
	idle := max(l.Slots-l.Attempts, 0)
	fair := float64(l.Slots) / float64(max(l.ActiveSims, 1))
	free := float64(l.OwnAttempts) + float64(idle)/float64(max(l.ReadySims, 1))
	return max(1, min(max(fair, free), float64(l.Slots)))
}

// Seconds is the time that work is expected to take on one slot.
func (s *Sizer) Seconds(w sim.Work) float64 { return w.Units(s.Round) * s.Pace }

// MinSeconds is the shortest chunk that is worth a dispatch. Short chunks finish
// one sim sooner, but each costs a turnaround that other sims could have used.
// So the minimum rises with the part of the pool that other sims hold.
func (s *Sizer) MinSeconds() float64 {
	fraction := 1.0 / 20
	if !s.Measured {
		fraction /= 3 // the sim may be much longer than it looks
	}
	heldByOthers := min(float64(s.Load.Attempts-s.Load.OwnAttempts)/float64(max(s.Load.Slots, 1)), 1)
	return max(max(fraction, heldByOthers)*s.Target, 3*s.Startup)
}

// ChunkSeconds is how long the sim's next chunk should run, given the work that
// is in no chunk yet and the sim's live attempts.
func (s *Sizer) ChunkSeconds(todo []sim.Work, attempts iter.Seq[Underway]) float64 {
	left := 0.0
	for _, w := range todo {
		left += s.Seconds(w)
	}
	shortest, longest := s.MinSeconds(), s.Target
	// A chunk that turns out too long is stopped. If its sets have several runs each, that loses much of its work.
	costlyToStop := s.Round.RunLength > 0 || len(s.Round.Shares) > 1
	if !s.Measured && (left > 2*longest || costlyToStop) {
		longest /= 4 // the guess may be far off, so measure early
	}
	longest = max(longest, shortest)
	share := s.Load.share()
	if share < 2 {
		// On a single slot nothing is gained by shrinking, so make equal chunks.
		return left / math.Ceil(left/(1.2*longest))
	}
	seconds := left / share
	if seconds < longest && s.Measured {
		seconds = max(seconds, s.untilEvenEnd(left, share, attempts))
	}
	return min(max(seconds, shortest), longest)
}

// untilEvenEnd is the seconds from when the next chunk gets a slot until the sim
// ends, if its slots share the live attempts' work and the seconds left evenly.
func (s *Sizer) untilEvenEnd(left, share float64, attempts iter.Seq[Underway]) float64 {
	var slotFreeIn []float64
	for a := range attempts {
		seconds := a.UnitsLeft * s.Pace
		left += seconds
		if a.HasSlot {
			slotFreeIn = append(slotFreeIn, seconds)
		}
	}
	// This many attempts wait for one of the sim's slots, and get it before the next chunk.
	ahead := s.Load.OwnAttempts - int(share)
	if ahead < 0 || len(slotFreeIn) == 0 {
		return left / share
	}
	slices.Sort(slotFreeIn)
	return left/share - slotFreeIn[min(ahead, len(slotFreeIn)-1)]
}
