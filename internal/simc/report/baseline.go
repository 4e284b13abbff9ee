package report

import (
	"math"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/simfleet/simfleet/internal/domain/stats"
)

// LowerIsBetter gives the direction of a profileset_metric, which SimC itself does not state.
func LowerIsBetter(metric string) bool {
	switch strings.ToLower(metric) {
	case "dtps", "dmg_taken", "deaths", "time":
		return true
	}
	return false
}

type player struct {
	Name         string         `json:"name"`
	ScaleFactors jsontext.Value `json:"scale_factors"`
	Data         struct {
		DPS         *collected `json:"dps"`
		DPSE        *collected `json:"dpse"`
		PriorityDPS *collected `json:"prioritydps"`
		HPS         *collected `json:"hps"`
		HPSE        *collected `json:"hpse"`
		APS         *collected `json:"aps"`
		HTPS        *collected `json:"htps"`
		Deaths      *collected `json:"deaths"`
		FightLength *collected `json:"fight_length"`
		// SimC writes the damage taken in a whole fight under this key, not the rate.
		DamageTaken *collected `json:"dtps"`
	} `json:"collected_data"`
}

// collected is one metric of an actor. Its keys differ from a set's.
type collected struct {
	Count      int     `json:"count"`
	Mean       float64 `json:"mean"`
	Min        float64 `json:"min"`
	Max        float64 `json:"max"`
	StdDev     float64 `json:"std_dev"`
	MeanStdDev float64 `json:"mean_std_dev"`
}

// Actor is the name of the actor that the sets measure, or empty if Player is out of range.
func (r *Report) Actor() string {
	return r.player().Name
}

// Baseline is the base actor's result in a profileset_metric. It is false if the report lacks that metric, as it
// lacks healing and damage taken for an actor that is neither healer nor tank.
func (r *Report) Baseline(metric string) (stats.Sample, bool) {
	c := r.baselineMetric(metric)
	if c == nil {
		return stats.Sample{}, false
	}
	return stats.FromStdDev(c.Count, c.Mean, c.StdDev), true
}

// PlayerResult is one player's result in a metric. Sample is empty if the report lacks that metric for it.
type PlayerResult struct {
	Name   string
	Sample stats.Sample
}

// Players is [Report.Baseline] for each of the report's players, in their order.
func (r *Report) Players(metric string) []PlayerResult {
	results := make([]PlayerResult, len(r.players))
	view := *r
	view.Unchanged = nil // which is of one player
	for i, p := range r.players {
		view.Player = i
		results[i].Name = p.Name
		results[i].Sample, _ = view.Baseline(metric)
	}
	return results
}

// BaselineFigures is [Report.Baseline] in the form that SimC prints.
func (r *Report) BaselineFigures(metric string) (Figures, bool) {
	c := r.baselineMetric(metric)
	if c == nil {
		return Figures{}, false
	}
	return Figures{Mean: c.Mean, Min: c.Min, Max: c.Max, StdDev: c.StdDev, MeanStdDev: c.MeanStdDev}, true
}

func (r *Report) player() player {
	if r.Player < 0 || r.Player >= len(r.players) {
		return player{}
	}
	return r.players[r.Player]
}

func (r *Report) metric(name string) *collected {
	data := r.player().Data
	switch strings.ToLower(name) {
	case "dps":
		return data.DPS
	case "dpse":
		return data.DPSE
	case "prioritydps":
		if data.PriorityDPS == nil {
			return data.DPS // SimC leaves it out when there is only one target.
		}
		return data.PriorityDPS
	case "hps":
		return data.HPS
	case "hpse":
		return data.HPSE
	case "aps":
		return data.APS
	case "haps":
		return sum(data.HPS, data.APS)
	case "htps":
		return data.HTPS
	case "dmg_taken":
		return data.DamageTaken
	case "dtps":
		return perSecond(data.DamageTaken, data.FightLength)
	case "deaths":
		return data.Deaths
	case "time":
		return data.FightLength
	case "raid_dps":
		return r.raidDPS
	}
	return nil
}

// sum treats a and b as independent, as SimC does for the haps of a set.
func sum(a, b *collected) *collected {
	if a == nil || b == nil {
		return nil
	}
	return &collected{a.Count, a.Mean + b.Mean, a.Min + b.Min, a.Max + b.Max, math.Hypot(a.StdDev, b.StdDev), math.Hypot(a.MeanStdDev, b.MeanStdDev)}
}

// perSecond estimates a rate by dividing a total by the mean length of a fight. It overstates the deviation,
// because the total also varies with that length. Only a sim without a BaselineSet relies on it.
func perSecond(total, length *collected) *collected {
	if total == nil || length == nil || length.Mean == 0 {
		return nil
	}
	s := length.Mean
	return &collected{total.Count, total.Mean / s, total.Min / s, total.Max / s, total.StdDev / s, total.MeanStdDev / s}
}
