package report

import (
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/support/packed"
)

// AppendPacked appends the set in a form for temporary files, which is much faster to read than its JSON.
func (s Set) AppendPacked(dst []byte) []byte {
	dst = packed.AppendText(packed.AppendText(dst, s.Name), s.raw)
	dst = packed.AppendInts(dst, s.Iterations, s.name.start, s.name.end, s.Sample.N)
	dst = s.Figures.appendPacked(packed.AppendFloats(dst, s.Sample.Mean, s.Sample.M2, s.confidence, s.offsetStdDev))
	dst = packed.AppendInts(dst, len(s.additional))
	for _, metric := range s.additional {
		dst = metric.appendPacked(packed.AppendText(dst, metric.Metric))
	}
	return dst
}

// UnpackSet is the inverse of [Set.AppendPacked]. The set shares the record's memory.
func UnpackSet(r *packed.Reader) Set {
	s := Set{Name: r.Text(), raw: r.Bytes(), Iterations: r.Int(), name: span{r.Int(), r.Int()}}
	s.Sample = stats.Sample{N: r.Int(), Mean: r.Float(), M2: r.Float()}
	s.confidence, s.offsetStdDev, s.Figures = r.Float(), r.Float(), unpackFigures(r)
	for range r.Int() {
		s.additional = append(s.additional, metricFigures{Metric: r.Text(), Figures: unpackFigures(r)})
	}
	return s
}

func (f Figures) appendPacked(dst []byte) []byte {
	return packed.AppendFloats(dst, f.Mean, f.Min, f.Max, f.StdDev, f.MeanStdDev)
}

func unpackFigures(r *packed.Reader) Figures {
	return Figures{Mean: r.Float(), Min: r.Float(), Max: r.Float(), StdDev: r.Float(), MeanStdDev: r.Float()}
}
