package race

import (
	"github.com/simfleet/simfleet/dispatcher/internal/race"
	"github.com/simfleet/simfleet/internal/domain/stats"
)

// Tally is one set's results so far in a race.
type Tally struct {
	Sample stats.Sample
	// Iterations is how many SimC was asked for.
	Iterations int
	// Round is the last one in which the set ran.
	Round int
	// Failed sets have left the race.
	Failed bool
}

func tallyOf(t race.Tally) Tally {
	return Tally{Sample: t.Sample, Iterations: t.Iterations, Round: t.Round, Failed: t.Failed}
}

func (t Tally) internal() race.Tally {
	return race.Tally{Sample: t.Sample, Iterations: t.Iterations, Round: t.Round, Failed: t.Failed}
}

// Tallies has a tally for each set.
type Tallies []Tally

func (ts Tallies) internal() race.Tallies {
	all := make(race.Tallies, len(ts))
	for set, t := range ts {
		all[set] = t.internal()
	}
	return all
}

// MarshalJSON writes the packed form in which a plan stores its tallies.
func (ts Tallies) MarshalJSON() ([]byte, error) { return ts.internal().MarshalJSON() }

// UnmarshalJSON reads what MarshalJSON wrote.
func (ts *Tallies) UnmarshalJSON(data []byte) error {
	var all race.Tallies
	if err := all.UnmarshalJSON(data); err != nil {
		return err
	}
	*ts = make(Tallies, len(all))
	for set, t := range all {
		(*ts)[set] = tallyOf(t)
	}
	return nil
}
