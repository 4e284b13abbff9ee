package report

import (
	"errors"
	"math"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/simfleet/simfleet/internal/domain/stats"
)

// Set is the result of one profileset. It shares no memory with the rest of its report.
type Set struct {
	Name string
	// Iterations includes the one that each thread discards, so it is usually above Sample.N.
	Iterations int
	// Sample and Figures both describe the first metric.
	Sample  stats.Sample
	Figures Figures

	raw          []byte // the entry of results, in the version 2 layout
	name         span   // where raw has the quoted name
	additional   []metricFigures
	confidence   float64 // mean_error over mean_stddev
	offsetStdDev float64 // what WithOffset has added
}

// Figures are what SimC prints about one metric.
type Figures struct {
	Mean       float64 `json:"mean"`
	Min        float64 `json:"min"`
	Max        float64 `json:"max"`
	StdDev     float64 `json:"stddev"`
	MeanStdDev float64 `json:"mean_stddev"`
}

// sample converts the figures to a Sample. SimC does not print the number of samples, but it is the square of
// StdDev over MeanStdDev. If either is 0, fallback is used for it.
func (f Figures) sample(fallback int) stats.Sample {
	n := fallback
	if f.StdDev > 0 && f.MeanStdDev > 0 {
		ratio := f.StdDev / f.MeanStdDev
		n = int(math.Round(ratio * ratio))
	}
	return stats.FromStdDev(n, f.Mean, f.StdDev)
}

// minConstantIterations is the fewest with which equal samples are taken for a constant metric, and not for a single sample.
const minConstantIterations = 24

// HasDeviation reports whether StdDev was measured, for figures of that metric from that many iterations.
// SimC also writes 0 if it has only one sample, or did not keep the samples.
func (f Figures) HasDeviation(metric string, iterations int) bool {
	switch {
	case f.StdDev > 0:
		return true
	case f.Mean != 0 && (f.Max == 0 || metric == "deaths"): // It has no range, or a sample for each death and not for each fight.
		return false
	}
	return f.Min == f.Max && iterations >= minConstantIterations
}

type metricFigures struct {
	Metric string `json:"metric"`
	Figures
}

type span struct{ start, end int }

// locatedString is a JSON string that remembers where it stood.
type locatedString struct {
	text string
	at   span
}

// UnmarshalJSONFrom reads the string and notes its offsets, quotes included.
func (l *locatedString) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	quoted, err := dec.ReadValue()
	if err != nil {
		return err
	}
	end := int(dec.InputOffset())
	l.at = span{end - len(quoted), end}
	return json.Unmarshal(quoted, &l.text, lenientJSON)
}

// parseSet reads one entry of results. In the metrics layout only the entries name the metric, so it returns that too.
func parseSet(raw []byte) (set Set, metricTitle string, err error) {
	var entry struct {
		Name locatedString `json:"name"`
		metricFigures
		Iterations *int            `json:"iterations"`
		Additional []metricFigures `json:"additional_metrics"`
		Metrics    []object        `json:"metrics"`
	}
	if err := json.Unmarshal(raw, &entry, lenientJSON); err != nil {
		return Set{}, "", err
	}
	if len(entry.Metrics) > 0 {
		return parseMetricsLayout(raw, entry.Metrics)
	}
	if entry.Name.at.end == 0 || entry.Iterations == nil {
		return Set{}, "", errors.New("it lacks a name or iterations")
	}
	return Set{
		Name:       entry.Name.text,
		Iterations: *entry.Iterations,
		Sample:     entry.sample(*entry.Iterations),
		Figures:    entry.Figures,
		raw:        raw,
		name:       entry.Name.at,
		additional: entry.Additional,
	}, "", nil
}

// parseMetricsLayout converts an entry from the metrics layout to the version 2 layout, and parses that.
func parseMetricsLayout(raw []byte, metrics []object) (Set, string, error) {
	entry, err := parseObject(raw)
	if err != nil {
		return Set{}, "", err
	}
	var title string
	if err := json.Unmarshal(metrics[0].get("metric"), &title, lenientJSON); err != nil {
		return Set{}, "", err
	}
	flat := metrics[0].without("metric")
	if further := metrics[1:]; len(further) > 0 {
		for i := range further {
			further[i] = further[i].without("iterations")
		}
		flat.set("additional_metrics", array(further))
	}
	at := entry.index("metrics")
	set, _, err := parseSet(slices.Replace(entry, at, at+1, flat...).bytes())
	return set, title, err
}

// AppendJSON appends the set's entry of results under the given name. If value is not empty, the entry ends
// with one more member, key and value. Every other byte is SimC's.
func (s Set) AppendJSON(dst []byte, name, key string, value jsontext.Value) []byte {
	dst = append(dst, s.raw[:s.name.start]...)
	if name == s.Name {
		dst = append(dst, s.raw[s.name.start:s.name.end]...)
	} else {
		dst = appendString(dst, name)
	}
	dst = append(dst, s.raw[s.name.end:len(s.raw)-1]...)
	if len(value) > 0 {
		dst = member{key: key, value: value}.append(append(dst, ','))
	}
	return append(dst, '}')
}
