package standin

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"time"
)

const (
	version = "stand-in"
	// eventsPerIteration only has to make the event count add up over chunks.
	eventsPerIteration = 2000
)

// report is the part of SimC's version 2 layout that tools read.
type report struct {
	Version       string     `json:"version"`
	ReportVersion string     `json:"report_version"`
	PTREnabled    int        `json:"ptr_enabled"`
	BetaEnabled   int        `json:"beta_enabled"`
	BuildDate     string     `json:"build_date"`
	BuildTime     string     `json:"build_time"`
	Timestamp     int64      `json:"timestamp"`
	NoNetworking  bool       `json:"no_networking"`
	GitRevision   string     `json:"git_revision"`
	GitBranch     string     `json:"git_branch"`
	Sim           reportSim  `json:"sim"`
	Logs          []logEntry `json:"logs"`
}

type logEntry struct {
	Level   string `json:"level"`
	Message string `json:"message"`
}

type reportSim struct {
	Options    reportOptions    `json:"options"`
	Overrides  struct{}         `json:"overrides"`
	Players    []reportPlayer   `json:"players"`
	Sets       *reportSets      `json:"profilesets,omitempty"`
	Plots      []reportPlots    `json:"dps_plot,omitempty"`
	Reforge    []reportReforge  `json:"reforge_plot,omitempty"`
	Statistics reportStatistics `json:"statistics"`
}

type reportOptions struct {
	MaxTime             float64        `json:"max_time"`
	VaryCombatLength    float64        `json:"vary_combat_length"`
	Iterations          int            `json:"iterations"`
	TargetError         float64        `json:"target_error"`
	Threads             int            `json:"threads"`
	Seed                uint64         `json:"seed"`
	SingleActorBatch    bool           `json:"single_actor_batch"`
	Confidence          float64        `json:"confidence"`
	ConfidenceEstimator float64        `json:"confidence_estimator"`
	Deterministic       int            `json:"deterministic"`
	FightStyle          string         `json:"fight_style"`
	Metric              string         `json:"profileset_metric"`
	Log                 int            `json:"log"`
	Scaling             *reportScaling `json:"scaling,omitempty"`
}

type reportSets struct {
	Metric  string      `json:"metric"`
	Results []reportSet `json:"results"`
}

type reportSet struct {
	Name string `json:"name"`
	figures
	Iterations int                `json:"iterations"`
	Additional []additionalMetric `json:"additional_metrics,omitempty"`
}

type additionalMetric struct {
	Metric string `json:"metric"`
	figures
}

type figures struct {
	Mean          float64 `json:"mean"`
	Min           float64 `json:"min"`
	Max           float64 `json:"max"`
	StdDev        float64 `json:"stddev"`
	MeanStdDev    float64 `json:"mean_stddev"`
	MeanError     float64 `json:"mean_error"`
	Median        float64 `json:"median,omitempty"`
	FirstQuartile float64 `json:"first_quartile,omitempty"`
	ThirdQuartile float64 `json:"third_quartile,omitempty"`
}

type reportStatistics struct {
	CPUSeconds       float64 `json:"elapsed_cpu_seconds"`
	WallSeconds      float64 `json:"elapsed_time_seconds"`
	InitSeconds      float64 `json:"init_time_seconds"`
	MergeSeconds     float64 `json:"merge_time_seconds"`
	AnalyzeSeconds   float64 `json:"analyze_time_seconds"`
	SimulationLength summary `json:"simulation_length,omitzero"`
	Events           int64   `json:"total_events_processed"`
	RaidDPS          summary `json:"raid_dps,omitzero"`
	TotalDamage      total   `json:"total_dmg,omitzero"`
}

func (e *engine) report() report {
	r := report{
		Version: version, ReportVersion: "2.0.0", BuildDate: "Jan  1 2026", BuildTime: "00:00:00",
		Timestamp: time.Now().Unix(), NoNetworking: true, GitRevision: e.base.build, GitBranch: version,
		Sim: reportSim{
			Options: e.reportOptions(), Sets: e.reportSets(), Statistics: e.reportStatistics(),
			Plots: e.reportPlots(), Reforge: e.reportReforge(),
		},
	}
	for i, result := range e.baseline {
		r.Sim.Players = append(r.Sim.Players, e.reportPlayer(e.base.actors[i], result))
	}
	for _, warning := range e.console.warnings {
		r.Logs = append(r.Logs, logEntry{"trivial", warning})
	}
	return r
}

func (e *engine) reportOptions() reportOptions {
	s := e.base.settings
	o := reportOptions{
		MaxTime: s.maxTime, VaryCombatLength: s.varyLength, Iterations: e.iterationsOfBaseline(), TargetError: s.targetError,
		Threads: s.threads, Seed: e.seed, SingleActorBatch: s.singleActorBatch, Confidence: 0.95,
		ConfidenceEstimator: confidenceEstimator, FightStyle: s.fightStyle, Metric: s.metrics[0].key,
		Log: oneIf(s.log), Scaling: s.scaling.report(),
	}
	if s.deterministic {
		o.Deterministic, o.Seed = 1, cmp.Or(s.seed, e.base.actors[0].hash)
	}
	return o
}

// reportSets leaves out a set whose first metric is zero, as SimC does.
func (e *engine) reportSets() *reportSets {
	if len(e.definitions) == 0 {
		return nil
	}
	sets := &reportSets{Metric: e.base.metrics[0].title, Results: []reportSet{}}
	for _, result := range e.results {
		if result == nil || result.summaries[0].Mean == 0 {
			continue
		}
		entry := reportSet{Name: result.name, figures: figuresOf(result.summaries[0]), Iterations: result.iterations}
		for i, m := range e.base.metrics[1:] {
			entry.Additional = append(entry.Additional, additionalMetric{m.title, figuresOf(result.summaries[i+1])})
		}
		sets.Results = append(sets.Results, entry)
	}
	return sets
}

// oneIf is how SimC writes most switches.
func oneIf(on bool) int {
	if on {
		return 1
	}
	return 0
}

func figuresOf(s summary) figures {
	if s.spread == nil {
		return figures{Mean: s.Mean, Min: s.Min, Max: s.Max}
	}
	return figures{s.Mean, s.Min, s.Max, s.StdDev, s.MeanStdDev, confidenceEstimator * s.MeanStdDev, s.Median, s.firstQuartile, s.thirdQuartile}
}

func (e *engine) reportStatistics() reportStatistics {
	wall := time.Since(e.started).Seconds()
	s := reportStatistics{
		CPUSeconds: wall * float64(e.base.threads), WallSeconds: wall,
		InitSeconds: startCost * e.base.iterationTime.Seconds() * float64(1+len(e.sets)),
		Events:      eventsPerIteration * e.iterations.Load(),
	}
	if fights := e.fights(); len(fights) > 0 {
		s.SimulationLength, s.RaidDPS = summarize(fights, metrics["time"]), summarize(fights, metrics["dps"])
		s.TotalDamage = tally(fights, iteration.damage).total
	}
	return s
}

// fights returns the baseline's fights with the damage of the whole raid. With single_actor_batch each actor
// has fights of its own, and those of one that sleeps count too, with no damage.
func (e *engine) fights() []iteration {
	var fights []iteration
	for _, result := range e.baseline {
		switch {
		case e.base.singleActorBatch && len(result.samples) == 0:
			fights = append(fights, slices.Repeat([]iteration{{seconds: e.base.maxTime}}, result.slept)...)
		case e.base.singleActorBatch, len(fights) == 0:
			fights = append(fights, result.samples...)
		default:
			for i, sample := range result.samples {
				fights[i].dps += sample.dps
			}
		}
	}
	return fights
}

// encode stops where a NaN would stand, as SimC's JSON writer does.
func (e *engine) encode(r report) ([]byte, error) {
	text, err := json.MarshalIndent(r, "", "    ")
	if err != nil {
		return nil, err
	}
	cutAfter := func(marks ...string) []byte {
		end := 0
		for _, mark := range marks {
			end += max(bytes.Index(text[end:], []byte(mark)), 0)
		}
		return text[:end]
	}
	if slices.ContainsFunc(e.baseline, func(a actorResult) bool { return a.nan }) {
		return cutAfter(`"collected_data"`, `"mean"`), nil
	}
	for _, result := range e.results {
		if result != nil && result.nan {
			name, err := json.Marshal(result.name)
			return cutAfter(`"profilesets"`, `"name": `+string(name), `"mean"`), err
		}
	}
	return text, nil
}
