// Package plan decides how a pool gets to the size that its policy asks for. It does
// no I/O: what is known of the pool and the time go in, actions come out.
//
// It is not meant for other programs, and stays importable only because a release exported it.
package plan

import (
	"time"

	"github.com/simfleet/simfleet/autoscaler-plugin/cloud"
)

// World is a snapshot of the cloud's groups and Nomad's nodes.
type World struct {
	// Groups are in order of preference.
	Groups []Group
	// Nodes are those that run on the provider's instances, oldest first.
	Nodes []Node
}

// Group is a group of instances under its name.
type Group struct {
	Name string
	cloud.Group
}

// Node is a Nomad client.
type Node struct {
	ID, Name, Instance string
	// Foreign is true for a node of another node pool.
	Foreign bool
	// Ready says that Nomad hears from the node. Changed is the latest time at
	// which that may have changed.
	Ready   bool
	Changed time.Time

	Eligible, Draining bool
	// Recorded says that the node is on the target's stored list of leaving nodes.
	// Only this list tells a node that the target made ineligible from one that an
	// operator did.
	Recorded bool
	// Busy says that a batch allocation has not ended. It must have been read
	// after Eligible: only then does an ineligible, idle node stay idle.
	Busy bool
	// AtRisk says that the cloud has recommended replacing the instance. Noticed says
	// that it has given notice that it will take the instance back.
	AtRisk, Noticed bool
	// SetAside says that the dispatcher gives the node no work, because work fails on it.
	SetAside bool
	// Gone says that the instance no longer runs, in a group or outside.
	Gone bool
}

// Kind is what an Action does.
type Kind string

// The kinds of action.
const (
	// Restore makes Node eligible again.
	Restore Kind = "restore"
	// Resize asks Group for Desired instances.
	Resize Kind = "resize"
	// Retire makes Node ineligible. Plan.Leaving must be recorded first.
	Retire Kind = "retire"
	// Terminate ends Instance of Group.
	Terminate Kind = "terminate"
	// Purge makes Nomad forget Node.
	Purge Kind = "purge"
)

// Action is one change to the cloud or to Nomad.
type Action struct {
	Kind            Kind
	Group, Instance string
	Node            Node
	Desired         int
	Reason          string
}

// Plan is one step towards the size that was asked for.
type Plan struct {
	// Leaving are the IDs of the nodes that are to be Recorded, sorted.
	Leaving []string
	// Actions are to be taken in this order. Any of them may fail: the next
	// plan starts from what is then true.
	Actions []Action
}
