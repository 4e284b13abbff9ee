// Package ranking is a sim's result as the API and the terminal show it: the baseline, the best sets and the
// failed ones. The merger fills these types in, and they are stored in S3 as JSON.
package ranking

// Summary is the top of a ranking with its totals, small enough for a status response.
type Summary struct {
	Metric        string `json:"metric"`
	LowerIsBetter bool   `json:"lower_is_better"`
	// OfActors says that the rows and the totals are of actors, not of sets. Baseline is then the actor that
	// the others are compared with, which also has its place among the rows.
	OfActors bool `json:"of_actors,omitempty"`
	// Actors ranks the actors of a sim that has sets as well as several actors.
	Actors *Summary `json:"actors,omitempty"`
	// Baseline has the actor's name. It is nil if SimC did not report the metric for that actor.
	Baseline *Row `json:"baseline,omitempty"`
	// Top holds the best sets, best first.
	Top []Row `json:"top"`
	// TotalSets counts the sets of the input, the failed ones too.
	TotalSets   int `json:"total_sets"`
	FailedCount int `json:"failed_count"`
	// Failed lists the first few failed sets. FailedCount counts them all.
	Failed   []FailedSet `json:"failed_sets"`
	Warnings []string    `json:"warnings"`
	// Verdict answers in a sentence or two what the player should change. It is empty in a sim with nothing to choose.
	Verdict string `json:"verdict,omitempty"`
	// KeepBaseline says that no set is clearly better than the baseline.
	KeepBaseline bool `json:"keep_baseline,omitempty"`
	// Search is nil unless the sim is a search.
	Search *Search `json:"search,omitempty"`
	// Scenarios is empty unless the sim has them. A row's gain is then its score, and its mean is the baseline's, changed by that score.
	Scenarios []Scenario `json:"scenarios,omitempty"`
	// Details is nil if the sim has none.
	Details *Details `json:"details,omitempty"`
	// Reuse is nil unless the sim looked for samples of earlier sims.
	Reuse *Reuse `json:"reuse,omitempty"`
	// StandIn says that the stand-in engine ran some of the sim, so its numbers are made up.
	StandIn bool `json:"stand_in,omitempty"`
	// Files names the sim's result files.
	Files []string `json:"files,omitempty"`
}

// Noun is the word for what a sim ranks.
func Noun(ofActors bool) string {
	if ofActors {
		return "actor"
	}
	return "set"
}

// Row is one line of the ranking. Errors are half-widths of 95% intervals.
type Row struct {
	Name  string  `json:"name"`
	Mean  float64 `json:"mean"`
	Error float64 `json:"error"`
	// Gain is how much better than the baseline the set is, in percent: positive is better in either direction.
	// Gain and GainError are 0 if the baseline is unknown or 0.
	Gain       float64 `json:"gain"`
	GainError  float64 `json:"gain_error"`
	Iterations int     `json:"iterations"`
	// Round is the last round of a race that the set was in, and 0 in a plain sim.
	Round      int  `json:"round,omitempty"`
	Eliminated bool `json:"eliminated,omitempty"`
	Sidegrade  bool `json:"sidegrade,omitempty"`
	// OptionIgnored says that SimC did not know one of the set's options, and ran the set without it.
	OptionIgnored bool `json:"option_ignored,omitempty"`
	// ErrorUnknown says that SimC gave no deviation, as for a single sample. Error and GainError then mean nothing.
	ErrorUnknown bool `json:"error_unknown,omitempty"`
	// GainErrorUnknown says that the error of the set or of the baseline is unknown, so that GainError means nothing.
	GainErrorUnknown bool `json:"gain_error_unknown,omitempty"`
	// Winner marks the best set, or in a smart sim as many as were asked for.
	Winner bool `json:"winner,omitempty"`
	// Scenarios has a result for each of the Summary's. It is a pointer so that rows stay comparable, as they were released.
	Scenarios *[]InScenario `json:"scenarios,omitempty"`
}

// FailedSet is a set without a result, and why.
type FailedSet struct {
	Name  string `json:"name"`
	Error string `json:"error"`
}

// HasGains reports whether gains over the baseline can be computed: it must be known, and not 0.
func HasGains(baseline *Row) bool {
	return baseline != nil && baseline.Mean != 0
}
