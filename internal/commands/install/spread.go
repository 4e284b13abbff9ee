package install

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	nomadapi "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/jobs"
)

const nodeIDAttribute = "${node.unique.id}"

// spread limits the replicas on one node to the fewest with which all can be placed now. Each replica is a
// group, for its port, and Nomad's soft ways of spreading work only within a group. So it takes a
// constraint, which a cluster with one node must not get.
func (p *Plan) spread(ctx context.Context) error {
	key := jobKey{p.layout.system, jobs.DispatcherID}
	job := p.jobs[key]
	nodes, _, err := p.before.client.NodePools().ListNodes(*job.NodePool, queryOptions(ctx))
	if err != nil {
		return fmt.Errorf("list the nodes of the pool %s: %w", *job.NodePool, err)
	}
	usable := len(slices.DeleteFunc(nodes, func(node *nomadapi.NodeListStub) bool {
		driver := node.Drivers[job.TaskGroups[0].Tasks[0].Driver]
		return node.Status != nomadapi.NodeStatusReady || node.SchedulingEligibility != nomadapi.NodeSchedulingEligible || driver == nil || !driver.Healthy
	}))
	if usable < 2 {
		return nil
	}
	replicas := len(job.TaskGroups)
	for limit := (replicas + usable - 1) / usable; limit < replicas; limit++ {
		job.Constraints = append(withoutSpread(job.Constraints), nomadapi.NewConstraint(nodeIDAttribute, nomadapi.ConstraintDistinctProperty, strconv.Itoa(limit)))
		// A node may lack the memory or the port. Nomad cannot tell before the namespace exists, and the count must do.
		if tried, err := p.tryJob(ctx, key); err != nil || len(tried.FailedTGAllocs) == 0 {
			p.replicasPerNode = limit
			return nil
		}
	}
	job.Constraints = withoutSpread(job.Constraints)
	return nil
}

func isSpread(c *nomadapi.Constraint) bool {
	return c.Operand == nomadapi.ConstraintDistinctProperty && c.LTarget == nodeIDAttribute
}

func withoutSpread(constraints []*nomadapi.Constraint) []*nomadapi.Constraint {
	return slices.DeleteFunc(slices.Clone(constraints), isSpread)
}

// replicasPerNodeOf returns the limit that a job has, or "".
func replicasPerNodeOf(job *nomadapi.Job) string {
	if job != nil {
		if i := slices.IndexFunc(job.Constraints, isSpread); i >= 0 {
			return job.Constraints[i].RTarget
		}
	}
	return ""
}

// avoidFullNodes returns a copy of a replica's group that keeps off the nodes which have their share of the other replicas.
func (p *Plan) avoidFullNodes(group *nomadapi.TaskGroup, replicas []*nomadapi.AllocationListStub) *nomadapi.TaskGroup {
	moved := *group
	moved.Constraints = slices.Clone(group.Constraints)
	others := map[string]int{}
	for _, alloc := range replicas {
		if alloc.TaskGroup == *group.Name || alloc.ClientStatus != nomadapi.AllocClientStatusRunning {
			continue
		}
		if others[alloc.NodeID]++; others[alloc.NodeID] == p.replicasPerNode {
			moved.Constraints = append(moved.Constraints, nomadapi.NewConstraint(nodeIDAttribute, "!=", alloc.NodeID))
		}
	}
	return &moved
}
