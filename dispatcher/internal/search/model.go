package search

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/simfleet/simfleet/internal/domain/choice"
)

// levelVariance is the prior variance of the level that all scores share. It is far above any difference between them.
const levelVariance = 1.0

// point is a combination's measured score: the logarithm of its mean, negated if lower is better.
type point struct {
	trial       int
	combination choice.Combination
	// noise is the variance of the score's error.
	score, noise float64
}

// kernel says how alike the scores of two combinations are expected to be. It is the sum of two parts.
//
// In the first, each pick adds its own effect, whatever the others are. The second falls off with the distance
// between the combinations, and so lets any number of picks act together, as the four pieces of a set bonus do.
type kernel struct {
	groups []likeness
	// additive and falloff have a value for each group. joint is the variance of the second part.
	additive, falloff []float64
	joint             float64
	// unexplained is the variance of what the model cannot tell from noise.
	unexplained float64
}

// columns holds a list of combinations by group, which makes the loops over them fast.
type columns [][]choice.Pick

func columnsOf(groups, n int, at func(i int) choice.Combination) columns {
	c := make(columns, groups)
	for g := range c {
		c[g] = make([]choice.Pick, n)
		for i := range n {
			c[g][i] = at(i)[g]
		}
	}
	return c
}

// compare fills all with the kernel between c and the first len(all) of others, and joint with its second part alone.
func (k *kernel) compare(c choice.Combination, others columns, all, joint []float64) {
	clear(all)
	clear(joint)
	for g, pick := range c {
		product, distance := k.groups[g].product[pick], k.groups[g].distance[pick]
		additive, falloff := k.additive[g], k.falloff[g]
		for i, other := range others[g][:len(all)] {
			all[i] += additive * float64(product[other])
			joint[i] -= falloff * float64(distance[other])
		}
	}
	for i := range all {
		joint[i] = k.joint * math.Exp(joint[i])
		all[i] += joint[i] + levelVariance
	}
}

// variance is the kernel between a combination and itself.
func (k *kernel) variance(c choice.Combination) float64 {
	sum := levelVariance + k.joint
	for g, pick := range c {
		sum += k.additive[g] * float64(k.groups[g].product[pick][pick])
	}
	return sum
}

// model is a Gaussian process that has seen some points. It predicts the score of any combination, and how uncertain that is.
type model struct {
	*kernel
	points  []point
	columns columns
	// level is the mean of the points' scores. A prediction adds to it the kernel with each point times that point's weight.
	level   float64
	weights []float64
	// factor is the Cholesky factor of the points' covariance.
	factor mat.Cholesky
}

// newModel needs at least one point.
func newModel(k *kernel, points []point) *model {
	n := len(points)
	m := &model{kernel: k, points: points, columns: columnsOf(len(k.groups), n, func(i int) choice.Combination { return points[i].combination })}
	covariance, row, joint := mat.NewSymDense(n, nil), make([]float64, n), make([]float64, n)
	for i, p := range points {
		k.compare(p.combination, m.columns, row[:i+1], joint[:i+1])
		row[i] += p.noise + k.unexplained
		for j, value := range row[:i+1] {
			covariance.SetSym(j, i, value)
		}
		m.level += p.score / float64(n)
	}
	// Rounding can spoil a matrix that is nearly singular. More noise always mends it.
	for extra := minUnexplained; !m.factor.Factorize(covariance); extra *= 10 {
		for i := range n {
			covariance.SetSym(i, i, covariance.At(i, i)+extra)
		}
	}
	m.weights = make([]float64, n)
	for i, p := range points {
		m.weights[i] = p.score - m.level
	}
	upper, weights := m.upper(), blas64.Vector{N: n, Inc: 1, Data: m.weights}
	blas64.Trsv(blas.Trans, upper, weights)
	blas64.Trsv(blas.NoTrans, upper, weights)
	return m
}

func (m *model) upper() blas64.Triangular { return m.factor.RawU().(*mat.TriDense).RawTriangular() }

// fitted is the predicted score of the point with that index.
func (m *model) fitted(i int) float64 {
	p := m.points[i]
	return p.score - (p.noise+m.unexplained)*m.weights[i]
}

// prediction is what a model believes of several combinations together.
type prediction struct {
	*kernel
	combinations    []choice.Combination
	columns         columns
	means, variance []float64
	// explained has a column for each combination. The dot product of two is how much the points reduce their covariance.
	explained *mat.Dense
}

// predict needs at least one combination.
func (m *model) predict(combinations []choice.Combination) *prediction {
	n := len(combinations)
	p := &prediction{
		kernel: m.kernel, combinations: combinations, means: make([]float64, n), variance: make([]float64, n),
		columns: columnsOf(len(m.groups), n, func(i int) choice.Combination { return combinations[i] }), explained: mat.NewDense(len(m.points), n, nil),
	}
	for j, c := range combinations {
		p.means[j], p.variance[j] = m.level, m.variance(c)
	}
	joint := make([]float64, n)
	for i, seen := range m.points {
		row := p.explained.RawRowView(i)
		m.compare(seen.combination, p.columns, row, joint)
		for j, value := range row {
			p.means[j] += m.weights[i] * value
		}
	}
	blas64.Trsm(blas.Left, blas.Trans, 1, m.upper(), p.explained.RawMatrix())
	for i := range m.points {
		for j, value := range p.explained.RawRowView(i) {
			p.variance[j] -= value * value
		}
	}
	return p
}

// covariances returns the covariance of one combination's score with that of each.
func (p *prediction) covariances(of int) []float64 {
	n := len(p.combinations)
	all := make([]float64, n)
	p.compare(p.combinations[of], p.columns, all, make([]float64, n))
	own := p.explained.ColView(of).(*mat.VecDense).RawVector()
	blas64.Gemv(blas.Trans, -1, p.explained.RawMatrix(), own, 1, blas64.Vector{N: n, Inc: 1, Data: all})
	return all
}
