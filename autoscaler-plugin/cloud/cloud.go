// Package cloud defines Provider, the interface through which the autoscaler target
// starts and ends machines.
//
// It is meant for other programs: implement Provider to support another cloud, and
// test it with package cloudtest.
package cloud

import (
	"context"
	"time"

	nomad "github.com/hashicorp/nomad/api"
)

// Provider runs groups of instances, each of which becomes one Nomad node. It
// never ends an instance other than through Terminate.
type Provider interface {
	// Describe returns a group as it is now.
	Describe(ctx context.Context, group string) (Group, error)
	// SetDesired asks for a number of instances, and does not wait for them.
	// Lowering it only calls off instances that have not been launched.
	SetDesired(ctx context.Context, group string, desired int) error
	// Terminate ends exactly that instance and lowers Desired by one, but not
	// below Min. An instance that is gone already is no error, and lowers nothing.
	Terminate(ctx context.Context, group, instance string) error
	// Alive returns those of the instances that still run, in a group or not:
	// one that has had a notice is detached, and may be saving its work.
	Alive(ctx context.Context, instances []string) ([]string, error)
	// InstanceOf returns the instance that a node runs on, or "" for a node
	// that is not this provider's.
	InstanceOf(node *nomad.Node) string
}

// Group is a set of identical instances, such as an EC2 Auto Scaling group.
type Group struct {
	// Min is the floor that the operator or a mirrored calendar has set.
	Min, Desired, Max int
	// Instances leaves out those that are being terminated or detached.
	Instances []Instance
	// Short says that the latest launch failed, usually for want of capacity,
	// or that the group may launch nothing.
	Short bool
}

// Instance is a machine that runs or is starting.
type Instance struct {
	ID       string
	Launched time.Time
}

// Mirror is a Provider that can raise a group's floor by itself at given times.
type Mirror interface {
	// MirrorFloors makes the group's scheduled floors equal those that lie in
	// the future. A floor that falls ends no instance.
	MirrorFloors(ctx context.Context, group string, floors []Floor) error
}

// Floor is the least size of a group from a time on.
type Floor struct {
	From  time.Time
	Nodes int
}
