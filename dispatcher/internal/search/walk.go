package search

import (
	"math"

	"github.com/simfleet/simfleet/internal/domain/choice"
)

// walker stands at one combination, and predicts the scores of those nearby. That is far cheaper than
// model.predict, because only the groups that differ are looked at, and no uncertainty is worked out.
type walker struct {
	*model
	// effects has what each pick adds to the score by the kernel's first part.
	effects [][]float64
	// fading[g][pick] has, for each pick of the group, the factor by which their distance weakens the second part. A row is made on first use.
	fading [][][]float64

	at choice.Combination
	// pulls has what each point adds to the score at that combination by the second part. trial is the same for the last one peeked at.
	pulls, trial []float64
	ratios       []float64
}

func newWalker(m *model) *walker {
	w := &walker{model: m, pulls: make([]float64, len(m.points)), trial: make([]float64, len(m.points))}
	for g, like := range m.groups {
		weights, effects := make([]float64, len(like.product)), make([]float64, len(like.product))
		for i, pick := range m.columns[g] {
			weights[pick] += m.weights[i]
		}
		for pick, products := range like.product {
			for other, product := range products {
				effects[pick] += m.additive[g] * float64(product) * weights[other]
			}
		}
		w.effects, w.fading = append(w.effects, effects), append(w.fading, make([][]float64, len(effects)))
	}
	return w
}

func (w *walker) fadingOf(group int, pick choice.Pick) []float64 {
	// The floor keeps a ratio of two factors finite.
	const lowestExponent = -20
	row := &w.fading[group][pick]
	if *row == nil {
		for _, distance := range w.groups[group].distance[pick] {
			*row = append(*row, math.Exp(max(-w.falloff[group]*float64(distance), lowestExponent)))
		}
	}
	return *row
}

// jump moves to any combination. It returns the predicted score, up to a constant.
func (w *walker) jump(c choice.Combination) float64 {
	for i, weight := range w.weights {
		w.pulls[i] = w.joint * weight
	}
	for g, pick := range c {
		fading := w.fadingOf(g, pick)
		for i, other := range w.columns[g] {
			w.pulls[i] *= fading[other]
		}
	}
	w.at = c
	return w.peek(c)
}

// peek returns the predicted score of a combination, up to the same constant, and stays where it is.
func (w *walker) peek(c choice.Combination) (score float64) {
	copy(w.trial, w.pulls)
	for g, pick := range c {
		score += w.effects[g][pick]
		if pick == w.at[g] {
			continue
		}
		from := w.fadingOf(g, w.at[g])
		w.ratios = w.ratios[:0]
		for other, to := range w.fadingOf(g, pick) {
			w.ratios = append(w.ratios, to/from[other])
		}
		ratios, trial := w.ratios, w.trial[:len(w.columns[g])]
		for i, other := range w.columns[g] {
			trial[i] *= ratios[other]
		}
	}
	for _, pull := range w.trial {
		score += pull
	}
	return score
}

// step moves to the combination that was peeked at last.
func (w *walker) step(c choice.Combination) { w.at, w.pulls, w.trial = c, w.trial, w.pulls }
