package sim

// Job is what Nomad says about the dispatch of an attempt.
type Job struct {
	ID      string
	Attempt Attempt
	Phase   Phase
}

// Phase is the state of an attempt's job in Nomad.
type Phase int

// The phases of a chunk job. No phase says that the chunk is done: only a
// valid result in S3 does.
const (
	// JobPending waits for a slot, also again after its node was lost.
	JobPending Phase = iota
	// JobPlaced holds a slot.
	JobPlaced
	// JobEnded is over, or was drained or lost.
	JobEnded
	// JobDied is over because its worker failed.
	JobDied
)

// Pool is the usable part of the node pool.
type Pool struct {
	Slots int
	// Cores is the least number of cores of any node, or 0 if unknown.
	Cores int
	// NodeIDs and NodeNames have the node of each slot. A simulated pool has none.
	NodeIDs, NodeNames []string
	// Platforms has those nodes' platforms by their IDs, as far as they are known.
	Platforms map[string]Platform
}
