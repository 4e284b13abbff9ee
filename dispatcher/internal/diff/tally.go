package diff

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/simfleet/simfleet/internal/api"
)

// luckRate is how often any of a list of equal sets may be called better or worse. It is small, because it comes
// on top of the 5 in 100 for the baseline.
const luckRate = 0.005

// tally judges the results of common sets or actors, counts the outcomes, and keeps the largest changes.
type tally struct {
	scale  *scale
	counts api.Changes
	rows   shortlist[judged]
	// most is the most results that can be compared, and widenings has widening's answers by degrees of freedom.
	most      int
	widenings map[int32]float64
}

type judged struct {
	pair
	outcome api.Outcome
	// size is the change as a fraction of A's mean.
	size float64
}

func newTally(on *scale, most, limit int) *tally {
	clearFirst := func(j judged) int {
		if j.outcome.Clear() {
			return 0
		}
		return 1
	}
	return &tally{scale: on, most: most, widenings: map[int32]float64{}, rows: shortlist[judged]{limit: limit, order: func(x, y judged) int {
		return cmp.Or(cmp.Compare(clearFirst(x), clearFirst(y)), cmp.Compare(y.size, x.size), cmp.Compare(x.b.place, y.b.place))
	}}}
}

func (t *tally) add(a, b entry) {
	if a.results != 1 || b.results != 1 {
		t.counts.Failed++
		return
	}
	j := judged{pair: pair{a, b}, outcome: t.scale.outcome(a, b, t.widening(min(a.iterations, b.iterations)))}
	if a.mean != b.mean {
		j.size = math.Abs((b.mean - a.mean) / a.mean)
	}
	t.rows.add(j)
	t.counts.Compared++
	switch j.outcome {
	case api.Better:
		t.counts.Better++
	case api.Worse:
		t.counts.Worse++
	case api.UnknownError:
		t.counts.Unknown++
	}
}

// widening is the factor by which a change must exceed its 95% error to be clear. Among a thousand equal sets,
// fifty are beyond that error. A set with few samples needs more still, since its deviation is itself a guess.
func (t *tally) widening(iterations int32) float64 {
	const many = 1000
	// Each thread of each run discards an iteration, so as few as half of them may be samples.
	freedom := min(max(iterations/2-1, 1), many)
	factor, known := t.widenings[freedom]
	if !known {
		student := distuv.StudentsT{Sigma: 1, Nu: float64(freedom)}
		factor = student.Quantile(luckRate/2/float64(t.most)) / student.Quantile(0.025)
		t.widenings[freedom] = factor
	}
	return factor
}

// changes completes the list, given a function that describes a row.
func (t *tally) changes(describe func(judged) api.Change) *api.Changes {
	all := t.counts
	all.Rows = []api.Change{}
	for _, row := range t.rows.first() {
		all.Rows = append(all.Rows, describe(row))
	}
	return &all
}
