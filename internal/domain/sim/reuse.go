package sim

// Reuse is what a sim takes over from earlier sims.
type Reuse struct {
	// Samples is the hash of the stored samples, or empty if there are none.
	Samples string `json:"samples,omitempty"`
}
