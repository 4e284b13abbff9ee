package sim

import "time"

// StartCost is what starting a set costs, in iterations. Work is measured in
// units of one iteration, so a set of n iterations is n+StartCost units.
const StartCost = 8

// Round is the work that a sim asks for at one time: a list of pieces, each of
// which is one set. The list grows with the input and so is stored in S3. The
// record keeps only what the scheduler needs to estimate the pieces' cost.
type Round struct {
	// Number counts from 1. In a round 0, a sim with scenarios first measures its baselines, and one that reuses samples looks for them.
	Number int `json:"number"`
	// Plan is the hash of the object that lists the pieces. Without one, the
	// pieces are all sets in order, at the iterations of the only group.
	Plan string `json:"plan,omitempty"`
	// TargetError, if set, makes this a fixed stage: every piece runs to that
	// error, and the groups' iterations are only a guess.
	TargetError float64 `json:"target_error,omitempty"`
	// RunLength, if set, lets a piece run as several short runs of at least that
	// many iterations. The strategy puts them in one process, unless the sim has
	// OnePrecision: each run is then a part of the piece, in a chunk of its own.
	RunLength int `json:"run_length,omitempty"`
	// Shares, if there are any, divide each run of a set or of the baseline into one for each scenario.
	Shares []float64 `json:"shares,omitempty"`
	// Groups cover the pieces in order.
	Groups []Group `json:"groups,omitempty"`
	// Beyond is the work expected in later rounds, in units.
	Beyond float64 `json:"beyond,omitempty"`
	// Last says that the report follows this round.
	Last bool `json:"last,omitempty"`
	// Reuse is the same in all rounds from the first on.
	Reuse Reuse `json:"reuse,omitzero"`
}

// Group is a run of pieces that take about the same iterations each.
type Group struct {
	Pieces     int `json:"pieces"`
	Iterations int `json:"iterations"`
	// Runs, if set, is the number of short runs of each piece in a sim with OnePrecision, in place of what RunLength gives.
	Runs int `json:"runs,omitempty"`
}

// Runs is the number of short runs for a piece, or a part of one, with that many iterations.
func (r Round) Runs(iterations int) int {
	if r.RunLength == 0 {
		return 1
	}
	return max(iterations/r.RunLength, 1)
}

// Pieces is the number of pieces in the round.
func (r Round) Pieces() int {
	n := 0
	for _, g := range r.Groups {
		n += g.Pieces
	}
	return n
}

// Iterations is the expected iterations of the piece at a position.
func (r Round) Iterations(position int) int { return r.GroupAt(position).Iterations }

// GroupAt returns the group of the piece at a position, or the zero Group if there is no such piece.
func (r Round) GroupAt(position int) Group {
	for _, g := range r.Groups {
		if position < g.Pieces {
			return g
		}
		position -= g.Pieces
	}
	return Group{}
}

// InFirstGroup is how many of a span's pieces are in the group of its first.
func (r Round) InFirstGroup(s Span) int {
	first, _ := s.Cut(1)
	end := 0
	for _, g := range r.Groups {
		if end += g.Pieces; end >= first.Hi {
			break
		}
	}
	if end >= s.Hi {
		return s.Len()
	}
	return s.Without(Span{Lo: end, Hi: s.Hi}).Len()
}

// Units is the work of running all pieces of a span.
func (r Round) Units(s Span) float64 {
	units, lo := 0.0, 0
	for _, g := range r.Groups {
		from, to := max(lo, s.Lo), min(lo+g.Pieces, s.Hi)
		n := max(to-from, 0)
		if s.Skip != nil {
			for p := from; p < to; p++ {
				if !s.Has(p) {
					n--
				}
			}
		}
		units += float64(n) * float64(g.Iterations+StartCost)
		lo += g.Pieces
	}
	return units
}

// Work is something that one chunk could run: pieces of the current round,
// the full baseline, or both.
type Work struct {
	Baseline *Baseline `json:"baseline,omitempty"`
	Span     Span      `json:"span,omitzero"`
	// Parts, above 1, makes this one of that many equal parts of the
	// iterations of each of the span's pieces.
	Parts int `json:"parts,omitempty"`
	// Careful marks work on which SimC has failed before. It runs one set at a
	// time, so that the next failure can be traced to a set.
	Careful bool `json:"careful,omitempty"`
	// Strikes is the penalty points for failures that were traced to this set or
	// baseline. With too many it is given up.
	Strikes int `json:"strikes,omitempty"`
}

// Empty reports whether there is nothing to run.
func (w Work) Empty() bool { return w.Baseline == nil && w.Span.Len() == 0 }

// Share is the fraction of each piece's iterations that the work covers.
func (w Work) Share() float64 { return 1 / float64(max(w.Parts, 1)) }

// BaselineUnits is the work of the full baseline, or 0 without one.
func (w Work) BaselineUnits() float64 {
	if w.Baseline == nil {
		return 0
	}
	return w.Baseline.Units
}

// Units is the whole of the work in the given round.
func (w Work) Units(r Round) float64 {
	return w.BaselineUnits() + r.Units(w.Span)*w.Share()
}

// ExpectedIterations guesses where a run stops that has a cap on iterations
// and, if above 0, a target error in percent. The guess only has to be in
// proportion within one sim: measured speed corrects the scale.
func ExpectedIterations(limit int, targetError float64) int {
	const (
		typicalDeviation = 3.0 // of one iteration, in percent of the mean
		checkInterval    = 100 // SimC looks at the error this often
	)
	if targetError <= 0 {
		return limit
	}
	ratio := 1.96 * typicalDeviation / targetError
	return int(min(float64(limit), ratio*ratio+checkInterval))
}

// Duration converts expected seconds, up to a century either way. A sim may ask
// for more work than a time.Duration holds.
func Duration(seconds float64) time.Duration {
	const century = 100 * 365 * 24 * 60 * 60
	return time.Duration(min(max(seconds, -century), century) * float64(time.Second))
}
