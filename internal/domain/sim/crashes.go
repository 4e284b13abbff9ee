package sim

// Crashes counts how often SimC has crashed or hung in a sim. Work that already
// has strikes is left out, so that one bad set does not pass for a bad engine.
// The counts are fractions once they have faded.
type Crashes struct {
	// Runs counts the starts of a set. A crash before the first set counts as one too.
	Runs float64 `json:"runs,omitempty"`
	// Count is how many of the runs crashed.
	Count float64 `json:"count,omitempty"`
	// Explained is how many of the crashes came from a set that was later given up.
	Explained float64 `json:"explained,omitempty"`
}

// Rate is the chance that a run crashes. It is 0 until there is a second crash,
// because a single one says nothing about how often they come.
func (c Crashes) Rate() float64 {
	if c.Count < 2 {
		return 0
	}
	return c.Count / c.Runs
}

// Faded returns the counts with which the next round starts. Its sets run for
// another length and may crash at another rate, which many old runs would hide.
func (c Crashes) Faded() Crashes {
	const keptRuns = 100
	if c.Runs <= keptRuns {
		return c
	}
	scale := keptRuns / c.Runs
	return Crashes{Runs: keptRuns, Count: c.Count * scale, Explained: c.Explained * scale}
}
