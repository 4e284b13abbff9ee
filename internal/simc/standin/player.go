package standin

import (
	"math"
	"slices"
)

type reportPlayer struct {
	Name           string `json:"name"`
	Specialization string `json:"specialization"`
	reportWeights
	CollectedData collectedData `json:"collected_data"`
	// details is nil with report_details=0.
	*details
}

// collectedData has nothing but TotalIterations for an actor that did not fight.
type collectedData struct {
	FightLength     summary  `json:"fight_length,omitzero"`
	TotalIterations int      `json:"total_iterations,omitempty"`
	Damage          summary  `json:"dmg,omitzero"`
	CompoundDamage  summary  `json:"compound_dmg,omitzero"`
	Timeline        timeline `json:"timeline_dmg,omitzero"`
	DPS             summary  `json:"dps,omitzero"`
	DPSE            summary  `json:"dpse,omitzero"`
	// SimC writes the damage taken in a whole fight under this key, and the rate nowhere.
	DamageTaken  summary          `json:"dtps,omitzero"`
	ResourceLost map[string]total `json:"resource_lost,omitempty"`
}

func (e *engine) reportPlayer(a actor, result actorResult) reportPlayer {
	s, samples := &e.base.settings, result.samples
	p := reportPlayer{Name: a.name, Specialization: "Stand-in " + a.class, reportWeights: s.scaling.reportWeights(result)}
	data := &p.CollectedData
	if s.singleActorBatch {
		data.TotalIterations = len(samples) + result.slept
	}
	if s.details {
		p.details = newDetails(a, samples)
	}
	if len(samples) == 0 {
		return p
	}
	data.FightLength, data.DPS = s.collect(a, samples, metrics["time"]), summarize(samples, metrics["dps"])
	data.DPSE = s.collect(a, samples, metrics["dpse"])
	data.Damage = tally(samples, func(i iteration) float64 { return i.damage() * (1 - petAbility.share) })
	data.CompoundDamage = tally(samples, iteration.damage)
	if a.tank {
		data.DamageTaken = s.collect(a, samples, metrics["dmg_taken"])
	}
	if s.details {
		data.Timeline = newTimeline(samples, metrics["dps"].of)
		data.ResourceLost = map[string]total{resource: tally(samples, func(i iteration) float64 { return manaPerSecond * i.seconds }).total}
	}
	return p
}

// timeline has a figure for each second of the fight: its mean over the fights that lasted that long.
type timeline struct {
	Mean       float64   `json:"mean"`
	MeanStdDev float64   `json:"mean_std_dev"`
	Min        float64   `json:"min"`
	Max        float64   `json:"max"`
	Data       []float64 `json:"data"`
}

// maxTimeline bounds a timeline, in seconds, whatever max_time says.
const maxTimeline = 3600

// newTimeline is for a figure that is constant within a fight. It needs at least one sample.
func newTimeline(samples []iteration, of func(iteration) float64) timeline {
	lastSecond := func(i iteration) float64 { return math.Floor(min(max(i.seconds, 0), maxTimeline)) }
	length := int(tally(samples, lastSecond).Max) + 1
	sums, fights := make([]float64, length), make([]float64, length)
	for _, sample := range samples {
		sums[int(lastSecond(sample))] += of(sample)
		fights[int(lastSecond(sample))]++
	}
	t := timeline{Data: make([]float64, length)}
	var sum, running float64
	for second := range slices.Backward(sums) {
		sum, running = sum+sums[second], running+fights[second]
		t.Data[second] = sum / running
		t.Mean += t.Data[second] / float64(length)
	}
	var squares float64
	for _, v := range t.Data {
		squares += (v - t.Mean) * (v - t.Mean)
	}
	t.MeanStdDev, t.Min, t.Max = math.Sqrt(squares)/float64(length), slices.Min(t.Data), slices.Max(t.Data)
	return t
}
