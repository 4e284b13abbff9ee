package sim

// Usage is an amount of the pool's work.
type Usage struct {
	// NodeSeconds is the time for which attempts held a slot, whether or not their results count.
	NodeSeconds float64 `json:"node_seconds"`
	// Iterations counts the fights that were simulated for results that count.
	Iterations int64 `json:"iterations"`
}

// Plus returns the sum of both.
func (u Usage) Plus(v Usage) Usage {
	return Usage{NodeSeconds: u.NodeSeconds + v.NodeSeconds, Iterations: u.Iterations + v.Iterations}
}
