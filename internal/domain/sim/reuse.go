package sim

// Reuse is what a sim takes over from earlier sims. It is fixed when the sim's first round is planned.
type Reuse struct {
	// Samples is the hash of the sim's own copy of them. It is empty in a sim that does not reuse.
	Samples string `json:"samples,omitempty"`
	// Sets counts the sets that have any.
	Sets int `json:"sets,omitempty"`
}
