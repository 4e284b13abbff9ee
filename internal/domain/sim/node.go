package sim

import "time"

// Node is a Nomad client.
type Node struct{ ID, Name string }

// SetAside is a node that gets no work, because work fails on it.
type SetAside struct {
	Node
	// JobID is the chunk job that holds the node's slot.
	JobID string
	Since time.Time
	// Reason is in simfleet's words. Detail is in the worker's or SimC's, and may quote an input.
	Reason, Detail string
}
