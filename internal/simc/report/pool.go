package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/simfleet/simfleet/internal/domain/stats"
)

// Pool returns the result that one run of all the pieces' samples would have had. The pieces, at least one, must
// be independent runs of one set. What cannot be pooled, such as the quartiles, is the largest piece's.
func Pool(pieces []Set) (Set, error) {
	largest := slices.MaxFunc(pieces, func(a, b Set) int { return cmp.Compare(a.Sample.N, b.Sample.N) })
	if len(pieces) == 1 {
		return largest, nil
	}
	entry, err := parseObject(largest.raw)
	if err != nil {
		return Set{}, err
	}
	var first pool
	iterations := 0
	for _, piece := range pieces {
		first.add(piece.Figures, piece.Sample.N)
		iterations += piece.Iterations
	}
	first.store(&entry, largest.confidence)
	entry.set("iterations", strconv.AppendInt(nil, int64(iterations), 10))
	if err := poolAdditional(&entry, largest, pieces); err != nil {
		return Set{}, err
	}

	pooled, _, err := parseSet(entry.bytes())
	pooled.Sample.N = first.sample.N
	pooled.confidence = largest.confidence
	return pooled, err
}

func poolAdditional(entry *object, largest Set, pieces []Set) error {
	if len(largest.additional) == 0 {
		return nil
	}
	var metrics []object
	if err := json.Unmarshal(entry.get("additional_metrics"), &metrics, lenientJSON); err != nil {
		return err
	}
	for i, metric := range largest.additional {
		var p pool
		for _, piece := range pieces {
			if i >= len(piece.additional) || piece.additional[i].Metric != metric.Metric {
				return fmt.Errorf("one piece has the metric %q and another does not", metric.Metric)
			}
			p.add(piece.additional[i].Figures, piece.Sample.N)
		}
		p.store(&metrics[i], largest.confidence)
	}
	entry.set("additional_metrics", array(metrics))
	return nil
}

// pool accumulates one metric over pieces.
type pool struct {
	sample   stats.Sample
	min, max float64
	// noDeviation is set when a piece varies and yet has no deviation: SimC computes none for some metrics, such as
	// time. The gaps between the pieces' means would then pass for the whole deviation.
	noDeviation bool
}

func (p *pool) add(f Figures, fallbackCount int) {
	if p.sample.N == 0 {
		p.min, p.max = f.Min, f.Max
	}
	p.min, p.max = min(p.min, f.Min), max(p.max, f.Max)
	p.sample = p.sample.Add(f.sample(fallbackCount))
	p.noDeviation = p.noDeviation || f.StdDev == 0 && f.Min != f.Max
}

func (p *pool) store(entry *object, confidence float64) {
	sample := p.sample
	if p.noDeviation {
		sample.M2 = 0
	}
	entry.setFloat("mean", sample.Mean)
	entry.setFloat("min", p.min)
	entry.setFloat("max", p.max)
	entry.setFloat("stddev", sample.StdDev())
	entry.setFloat("mean_stddev", sample.MeanStdDev())
	entry.setFloat("mean_error", sample.MeanStdDev()*confidence)
}
