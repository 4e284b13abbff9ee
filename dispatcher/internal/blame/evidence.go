package blame

import (
	"math"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	// minStrikes gives up a set or a baseline in a sim where nothing else crashes.
	// A crash is one strike and an error of SimC's own is two, so that takes three
	// crashes or two errors.
	minStrikes = 3
	// maxStrikes bounds what a set that always crashes can cost.
	maxStrikes = 16
	// falseBlame is the accepted chance that random crashes fail any good set of a round.
	falseBlame = 1e-4

	// After this many runs, or this many crashes, a sim has shown whether it crashes at random.
	enoughRuns    = 100
	enoughCrashes = 3
)

// strikeLimit is how many strikes give up the failed work: so many that a good
// set is unlikely to collect them at the rate at which the others crash.
func (f Failure) strikeLimit() int {
	c := f.Crashes
	// Neither this work's own first crash nor those of bad sets are chance.
	notChance := 1 + c.Explained
	// If every run has crashed, the input is a likelier cause than chance.
	if f.Rejected || c.Count <= notChance || c.Runs <= c.Count {
		return minStrikes
	}
	rate := (c.Count - notChance) / (c.Runs - 1)
	needed := math.Log(falseBlame/float64(max(f.Pieces, 1))) / math.Log(rate)
	return int(min(max(math.Ceil(needed), minStrikes), maxStrikes))
}

// tooEarlyToTell reports whether the sim has run too little to show whether its other sets crash too.
func tooEarlyToTell(c sim.Crashes) bool { return c.Runs < enoughRuns && c.Count < enoughCrashes }
