package sim

// Baseline is a run of the base actor with SimC's full report, or a part of such a run.
// A Baseline is never changed, since records and their copies share it.
type Baseline struct {
	// Units is its expected work, with scale factors and plots.
	Units float64 `json:"units"`
	// Iterations, if set, replaces the sim's precision for the whole run.
	Iterations int `json:"iterations,omitempty"`
	// Slices says which part of the run this is. Without any, the run cannot be split.
	Slices Slices `json:"slices,omitzero"`
}

// Slices is a part of a run whose iterations can be split: the slices from From
// up to To, of a run that has Of equal ones. Each part runs in a process of its
// own, and their reports are pooled.
type Slices struct {
	From int `json:"from"`
	To   int `json:"to"`
	Of   int `json:"of"`
	// MaxPerChunk, if above 0, is the most slices that one process may run.
	MaxPerChunk int `json:"max_per_chunk,omitempty"`
}

// Len is the number of slices.
func (s Slices) Len() int { return s.To - s.From }

// Whole reports whether the slices are the whole run, as the zero value is.
func (s Slices) Whole() bool { return s.Len() == s.Of }

// Fraction is the part of the run that the slices are.
func (s Slices) Fraction() float64 {
	if s.Whole() {
		return 1
	}
	return float64(s.Len()) / float64(s.Of)
}

// ShareOf returns the slices' share of a run's iterations. The shares of all parts add up exactly.
func (s Slices) ShareOf(iterations int) int {
	if s.Whole() {
		return iterations
	}
	return iterations*s.To/s.Of - iterations*s.From/s.Of
}

// Splittable reports whether Cut can make two parts. b may be nil.
func (b *Baseline) Splittable() bool { return b != nil && b.Slices.Len() > 1 }

// SmallestPart is the units of the smallest part that Cut can make. b may be nil.
func (b *Baseline) SmallestPart() float64 {
	if b == nil {
		return 0
	}
	return b.Units / float64(max(b.Slices.Len(), 1))
}

// Cut returns the first n slices, and the others. n must leave at least one on each side.
func (b *Baseline) Cut(n int) (head, rest *Baseline) {
	head, rest = new(*b), new(*b)
	head.Slices.To, rest.Slices.From = b.Slices.From+n, b.Slices.From+n
	head.Units = b.SmallestPart() * float64(n)
	rest.Units = b.Units - head.Units
	return head, rest
}

// Limited returns a copy of which no process may run more than that many slices.
func (b *Baseline) Limited(maxPerChunk int) *Baseline {
	limited := new(*b)
	limited.Slices.MaxPerChunk = max(maxPerChunk, 1)
	return limited
}
