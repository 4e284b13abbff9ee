package search

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// What is assumed before any result. Scores are logarithms, so a deviation of 0.02 is 2% of the metric.
const (
	initialAdditive    = 0.02 * 0.02
	initialJoint       = 0.03 * 0.03
	initialUnexplained = 0.002 * 0.002
	minUnexplained     = 0.0002 * 0.0002
	// initialFalloff is shared among the groups.
	initialFalloff = 2.0

	// These are deviations of the parameters' logarithms: of a group's from the mean of all groups, and of any from its initial value.
	groupSpread, initialSpread = 1.2, 2.0
)

// Prior has the logarithms of a kernel's parameters: additive and then falloff for each group, then joint and
// unexplained. It is learnt a little further in each round, and so comes to know which groups matter and which interact.
type Prior []float64

func initialPrior(groups int) Prior {
	return slices.Concat(
		slices.Repeat([]float64{math.Log(initialAdditive)}, groups),
		slices.Repeat([]float64{math.Log(initialFalloff / float64(groups))}, groups),
		[]float64{math.Log(initialJoint), math.Log(initialUnexplained)})
}

func (p Prior) kernel(groups []likeness) *kernel {
	values, n := make([]float64, len(p)), len(groups)
	for i, logarithm := range p {
		values[i] = math.Exp(logarithm)
	}
	return &kernel{groups: groups, additive: values[:n], falloff: values[n : 2*n], joint: values[2*n], unexplained: values[2*n+1] + minUnexplained}
}

// improved returns the prior after that many steps toward the one that explains the points best. Each parameter
// moves by the sign of its gradient, in steps that grow while the sign stays and shrink when it changes (Rprop).
func (p Prior) improved(groups []likeness, points []point, steps int) Prior {
	const firstStep, longestStep, growth, shrinkage = 0.25, 0.6, 1.3, 0.5
	p = slices.Clone(p)
	lengths, previous := slices.Repeat([]float64{firstStep}, len(p)), make([]float64, len(p))
	for range steps {
		gradient := newModel(p.kernel(groups), points).gradient()
		p.addPenalty(gradient, len(groups))
		for i, slope := range gradient {
			if slope*previous[i] > 0 {
				lengths[i] = min(lengths[i]*growth, longestStep)
			} else if slope*previous[i] < 0 {
				lengths[i] *= shrinkage
			}
			p[i] += lengths[i] * max(min(slope, 1), -1) // a weak slope is not worth a whole step
		}
		previous = gradient
	}
	return p
}

// addPenalty adds to a gradient the pull of what is assumed, which keeps few points from giving extreme values.
func (p Prior) addPenalty(gradient []float64, groups int) {
	initial := initialPrior(groups)
	for _, first := range []int{0, groups} {
		mean := stat.Mean(p[first:first+groups], nil)
		for i := first; i < first+groups; i++ {
			gradient[i] += (mean-p[i])/(groupSpread*groupSpread) + (initial[i]-mean)/(initialSpread*initialSpread*float64(groups))
		}
	}
	for i := 2 * groups; i < len(p); i++ {
		gradient[i] += (initial[i] - p[i]) / (initialSpread * initialSpread)
	}
}

// gradient is that of the log likelihood of the model's points, by each value of a Prior.
//
// It is half the sum, over all pairs of points, of the kernel's derivative times the pair's surprise: the
// product of their weights less their entry in the inverse covariance.
func (m *model) gradient() []float64 {
	var inverse mat.SymDense
	_ = m.factor.InverseTo(&inverse) // its error only says that the result is imprecise
	n, groups := len(m.points), len(m.groups)
	gradient := make([]float64, 2*groups+2)
	surprise, joint := make([]float64, n), make([]float64, n)
	for i, p := range m.points {
		m.compare(p.combination, m.columns, surprise[:i+1], joint[:i+1])
		for j := range i + 1 {
			surprise[j] = m.weights[i]*m.weights[j] - inverse.At(j, i)
			if j == i {
				surprise[j] /= 2 // the other pairs stand for their mirror images too
			}
			joint[j] *= surprise[j]
			gradient[2*groups] += joint[j]
		}
		gradient[2*groups+1] += surprise[i] * m.unexplained
		for g, pick := range p.combination {
			product, distance := m.groups[g].product[pick], m.groups[g].distance[pick]
			var additive, falloff float64
			for j, other := range m.columns[g][:i+1] {
				additive += surprise[j] * float64(product[other])
				falloff += joint[j] * float64(distance[other])
			}
			gradient[g] += m.additive[g] * additive
			gradient[groups+g] -= m.falloff[g] * falloff
		}
	}
	return gradient
}
