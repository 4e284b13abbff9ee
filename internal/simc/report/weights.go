package report

import (
	"regexp"
	"strconv"
	"strings"
)

// A report has at most maxStats stats for a player, with names of up to maxStatName bytes. Others are not SimC's.
const (
	maxStats    = 64
	maxStatName = 32
)

// scaling are SimC's options for scale factors, which players call stat weights.
type scaling struct {
	Normalize int    `json:"normalize_scale_factors"`
	Over      string `json:"scale_over"`
}

// PlayerWeights are one player's stat weights from one run.
type PlayerWeights struct {
	Name string
	// Samples is how many iterations the player's baseline has.
	Samples int
	// Stats are those that were measured. They are per point of the stat, unless Normalized.
	Stats []StatWeight
	// MainStat is the stat by which SimC normalized the weights, if it did and said so.
	MainStat string
	// Divisor is what SimC divided the weights in its report by, or 0. Stats have been multiplied by it again.
	Divisor float64
	// Normalized says that SimC divided the weights and that this could not be undone.
	Normalized bool
}

// StatWeight is the gain from one point of a stat. StandardError is 0 if it is unknown.
type StatWeight struct {
	Stat                 string
	Value, StandardError float64
}

// ScalingMetric is the metric of the report's stat weights and plots.
func (r *Report) ScalingMetric() string {
	if r.scaling.Over == "" {
		return "dps"
	}
	return strings.ToLower(r.scaling.Over)
}

// Weights returns the stat weights of each player that has any. Only SimC's text report has their
// errors, and what normalize_scale_factors divided them by, so those come from log.
func (r *Report) Weights(log string) (all []PlayerWeights) {
	var printed map[string]printedWeights
	for _, p := range r.players {
		var open pooler
		factors := open.object(p.ScaleFactors)
		if len(factors) == 0 || len(factors) > maxStats {
			continue
		}
		if printed == nil {
			printed = parseWeights(log)
		}
		text := printed[strings.TrimSpace(p.Name)]
		w := PlayerWeights{Name: p.Name, MainStat: text.mainStat, Normalized: r.scaling.Normalize != 0}
		if length := p.Data.FightLength; length != nil {
			w.Samples = length.Count
		}
		scale := 1.0
		if main := number(factors.get(text.mainStat)); w.Normalized && main != 0 && text.mainWeight != 0 {
			scale = text.mainWeight / main
			w.Divisor, w.Normalized = scale, false
		}
		for _, m := range factors {
			weight := StatWeight{Stat: m.key, Value: number(m.value) * scale}
			if !w.Normalized { // SimC never normalizes the errors.
				weight.StandardError = text.errors[m.key] / r.confidence
			}
			// SimC also lists the stats that scale_only left out, as zeros.
			if len(m.key) <= maxStatName && (weight.Value != 0 || weight.StandardError != 0) {
				w.Stats = append(w.Stats, weight)
			}
		}
		all = append(all, w)
	}
	return all
}

// printedWeights is what a player's line in the text report adds to the JSON.
type printedWeights struct {
	// errors are half-widths at the report's confidence.
	errors     map[string]float64
	mainStat   string
	mainWeight float64
}

var (
	weightPattern     = regexp.MustCompile(`  (\w{1,32})=-?[\d.]+\(([\d.]+)\)`)
	mainWeightPattern = regexp.MustCompile(`  DPS/(\w{1,32})=(-?[\d.]+)`)
)

// parseWeights reads the last section of this form, and returns its lines by the players' names:
//
//	Scale Factors:
//	  Example  Int=1.000000(0.111960)  Haste=1.004169(0.075470)  DPS/Int=3.364138
func parseWeights(log string) map[string]printedWeights {
	const heading = "\nScale Factors:\n"
	players := map[string]printedWeights{}
	start := strings.LastIndex(log, heading)
	if start < 0 {
		return players
	}
	for line := range strings.Lines(log[start+len(heading):]) {
		if !strings.HasPrefix(line, "  ") {
			break
		}
		first := weightPattern.FindStringIndex(line)
		if first == nil {
			continue
		}
		name, figures := strings.TrimSpace(line[:first[0]]), line[first[0]:]
		printed := printedWeights{errors: map[string]float64{}}
		// A figure that does not parse stays 0, which means unknown.
		for _, match := range weightPattern.FindAllStringSubmatch(figures, maxStats) {
			printed.errors[match[1]], _ = strconv.ParseFloat(match[2], 64)
		}
		if match := mainWeightPattern.FindStringSubmatch(figures); match != nil {
			printed.mainStat = strings.Clone(match[1])
			printed.mainWeight, _ = strconv.ParseFloat(match[2], 64)
		}
		players[name] = printed
	}
	return players
}
