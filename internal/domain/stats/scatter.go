package stats

import (
	"cmp"
	"math"
	"slices"
)

const (
	// MinComparedSamples is the fewest samples with which a run's deviation is trusted enough to compare it with others.
	MinComparedSamples = 20
	// minComparisons is the fewest from which an offset counts as measured.
	minComparisons = 3
	// minEvidence is twice the log of the likelihood ratio that an offset needs. Chance gives that about 1 time in 50.
	minEvidence = 4.0
	// clearEvidence is what chance gives less than 1 time in 1,000.
	clearEvidence = 10.0
	// maxOpenGroups bounds the memory of a Comparer.
	maxOpenGroups = 8192
)

// Scatter sums up how far apart equal runs were, over all sets of a sim. The zero value has seen none.
//
// A comparison is the gap between a run's mean and that of the equal runs before it, scaled so that its
// variance is the square of the offset plus a known sampling noise.
type Scatter struct {
	All Bands `json:"all,omitempty"`
	// Affected has the comparisons of the groups that show an offset by themselves. The offset depends on
	// a set's talents and actions, and sets without one must not make it look smaller for those with one.
	Affected Bands `json:"affected,omitempty"`
}

// Clone returns a copy that shares no memory.
func (s Scatter) Clone() Scatter {
	return Scatter{All: slices.Clone(s.All), Affected: slices.Clone(s.Affected)}
}

// Add takes in the comparisons of other runs.
func (s *Scatter) Add(other Scatter) {
	s.All.add(other.All...)
	s.Affected.add(other.Affected...)
}

// Comparisons counts the runs that were compared with earlier ones.
func (s Scatter) Comparisons() int { return s.All.count() }

// Measured reports whether enough runs were compared for Offset to mean anything.
func (s Scatter) Measured() bool { return s.Comparisons() >= minComparisons }

// Offset estimates the deviation of a thread's offset, as a fraction of the mean. Where sets differ, it
// is that of the affected ones. It is 0 unless the runs are further apart than their own errors explain.
func (s Scatter) Offset() float64 {
	if s.All.evidence() < minEvidence {
		return 0
	}
	return max(s.All.offset(), s.Affected.offset())
}

// Clear reports whether an offset is beyond reasonable doubt. Less evidence is enough to widen an error, which does
// little harm if it is wrong, but not to tell the user that there is one.
func (s Scatter) Clear() bool { return s.All.evidence() >= clearEvidence }

// Bands sum comparisons. Those whose noise is within a factor of two share a band, so the list stays short.
type Bands []Band

// Band sums comparisons of about the same noise.
type Band struct {
	// Level is the binary exponent of their noise.
	Level int `json:"level"`
	Count int `json:"count"`
	// Claimed sums the variances that sampling explains, and Seen the squared gaps.
	Claimed float64 `json:"claimed"`
	Seen    float64 `json:"seen"`
}

// compare returns the comparison of a run with earlier ones, or false for a mean of 0 or figures out of range.
func compare(earlier, run Runs) (Band, bool) {
	all := earlier.Sample.Add(run.Sample)
	scale := square(all.Mean) * (earlier.offsetShare() + run.offsetShare())
	claimed := all.M2 / float64(all.N-1) * (1/float64(earlier.N) + 1/float64(run.N)) / scale
	seen := square(run.Mean-earlier.Mean) / scale
	return Band{Level: math.Ilogb(claimed), Count: 1, Claimed: claimed, Seen: seen}, claimed > 0 && !math.IsInf(claimed+seen, 0)
}

func (s *Bands) add(bands ...Band) {
	for _, more := range bands {
		at, found := slices.BinarySearchFunc(*s, more.Level, func(b Band, level int) int { return cmp.Compare(b.Level, level) })
		if !found {
			*s = slices.Insert(*s, at, Band{Level: more.Level})
		}
		band := &(*s)[at]
		band.Count, band.Claimed, band.Seen = band.Count+more.Count, band.Claimed+more.Claimed, band.Seen+more.Seen
	}
}

func (s Bands) count() (n int) {
	for _, b := range s {
		n += b.Count
	}
	return n
}

// evidence is twice the log of the ratio by which an offset explains the comparisons better than none does.
func (s Bands) evidence() float64 {
	if s.count() < minComparisons {
		return 0
	}
	return s.deviance(0) - s.deviance(s.likeliestVariance())
}

func (s Bands) offset() float64 {
	if len(s) == 0 {
		return 0
	}
	// An estimate from few comparisons is uncertain. This widens an interval about as Student's t would.
	const studentAllowance = 3.0
	return math.Sqrt(s.likeliestVariance() * (1 + studentAllowance/float64(s.count())))
}

// likeliestVariance finds the offset's variance by Fisher scoring: each band's
// excess is weighted by its precision, which depends on the answer.
func (s Bands) likeliestVariance() (variance float64) {
	const steps = 20
	for range steps {
		var excess, weights float64
		for _, b := range s {
			weight := 1 / square(b.Claimed/float64(b.Count)+variance)
			excess += weight * (b.Seen - b.Claimed)
			weights += weight * float64(b.Count)
		}
		variance = max(excess/weights, 0)
	}
	return variance
}

// deviance is minus twice the log likelihood of an offset with that variance, up to a constant.
func (s Bands) deviance(variance float64) (sum float64) {
	for _, b := range s {
		expected := b.Claimed/float64(b.Count) + variance
		sum += float64(b.Count)*math.Log(expected) + b.Seen/expected
	}
	return sum
}

// Group names runs that may be compared: those of one set in one round. Runs of
// different rounds may not, because a race runs a set again if its earlier runs were lucky.
type Group struct{ Set, Round int }

// BaselineGroup has all runs of the baseline.
var BaselineGroup = Group{Set: -1}

// Comparer builds a Scatter from runs as they arrive. The zero value is ready for use.
type Comparer struct {
	Scatter Scatter
	open    map[Group]openGroup
}

// openGroup is what a Comparer remembers of a group.
type openGroup struct {
	runs Runs
	// pending are its comparisons that are not in Scatter.Affected.
	pending  Bands
	affected bool
}

// Add compares a run with the earlier ones of its group. Those arrive close
// together, so little is lost when the Comparer forgets them to bound its memory.
func (c *Comparer) Add(group Group, run Runs) {
	if run.N < MinComparedSamples || run.M2 == 0 {
		return
	}
	g, found := c.open[group]
	if !found {
		if c.open == nil || len(c.open) >= maxOpenGroups {
			c.open = map[Group]openGroup{}
		}
	} else if comparison, valid := compare(g.runs, run); valid {
		c.Scatter.All.add(comparison)
		g.pending.add(comparison)
		if g.affected = g.affected || g.pending.evidence() >= minEvidence; g.affected {
			c.Scatter.Affected.add(g.pending...)
			g.pending = nil
		}
	}
	g.runs = g.runs.Add(run)
	c.open[group] = g
}
