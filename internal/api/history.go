package api

// Winner is the best set, actor or combination of a sim.
type Winner struct {
	Name string `json:"name"`
	// Gain is over the baseline, in percent. It is nil if it is unknown, and so is GainError.
	Gain      *float64 `json:"gain,omitempty"`
	GainError *float64 `json:"gain_error,omitempty"`
	// KeepBaseline says that the winner is not clearly better than the baseline.
	KeepBaseline bool `json:"keep_baseline,omitempty"`
}
