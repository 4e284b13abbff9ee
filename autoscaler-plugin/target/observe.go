package target

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/autoscaler-plugin/cloud"
	"github.com/simfleet/simfleet/autoscaler-plugin/target/plan"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
)

// nodeDetail is what Nomad's list of nodes leaves out. It is cached until the node's
// ModifyIndex changes.
type nodeDetail struct {
	modifyIndex     uint64
	instance        string
	changed         time.Time
	atRisk, noticed bool
}

// observe reads the state of the cloud and of Nomad. recorded has the IDs of the leaving nodes.
func (p *pool) observe(ctx context.Context, c cluster, recorded []string) (w plan.World, err error) {
	if w.Groups, err = p.observeGroups(ctx); err != nil {
		return w, err
	}
	if w.Nodes, err = p.observeNodes(ctx, c); err != nil {
		return w, err
	}
	// Allocations must be read after the nodes' eligibility: see plan.Node.Busy.
	busy, setAside, err := c.busyNodes(ctx)
	if err != nil {
		return w, err
	}
	gone := p.goneInstances(ctx, w)
	for i := range w.Nodes {
		n := &w.Nodes[i]
		n.Busy, n.Recorded, n.Gone = busy[n.ID], slices.Contains(recorded, n.ID), gone[n.Instance]
		n.SetAside = setAside[n.ID]
	}
	return w, nil
}

func (p *pool) observeGroups(ctx context.Context) ([]plan.Group, error) {
	var groups []plan.Group
	stillListed := map[string]bool{}
	for _, name := range p.cfg.Groups {
		g, err := p.provider.Describe(ctx, name)
		if err != nil {
			return nil, err
		}
		g.Instances = slices.DeleteFunc(g.Instances, func(i cloud.Instance) bool {
			stillListed[i.ID] = p.terminated[i.ID]
			return p.terminated[i.ID]
		})
		short := g.Short && g.Desired > len(g.Instances)
		if short && !p.short[name] {
			p.log.Warn("a group is short of capacity; any later groups make up for it", "group", name, "desired", g.Desired, "instances", len(g.Instances))
		}
		p.short[name] = short
		groups = append(groups, plan.Group{Name: name, Group: g})
	}
	p.terminated = stillListed
	return groups, nil
}

// observeNodes returns the nodes on the provider's instances, in every node pool.
// Otherwise an instance that has joined another pool would seem never to have joined,
// and be terminated.
func (p *pool) observeNodes(ctx context.Context, c cluster) ([]plan.Node, error) {
	stubs, err := c.nodes(ctx)
	if err != nil {
		return nil, err
	}
	var nodes []plan.Node
	listed := make(map[string]bool, len(stubs))
	for _, stub := range stubs {
		d, known := p.details[stub.ID]
		if !known || d.modifyIndex < stub.ModifyIndex {
			node, err := c.node(ctx, stub.ID)
			if err != nil {
				return nil, fmt.Errorf("read the node %s: %w", stub.Name, err)
			}
			d = nodeDetail{
				modifyIndex: node.ModifyIndex, instance: p.provider.InstanceOf(node), changed: time.Unix(node.StatusUpdatedAt, 0),
				atRisk: node.Meta[nomadclient.MetaAtRisk] == "true", noticed: node.Meta[nomadclient.MetaNotice] != "",
			}
		}
		p.details[stub.ID], listed[stub.ID] = d, true
		if d.instance != "" {
			nodes = append(nodes, plan.Node{
				ID: stub.ID, Name: stub.Name, Instance: d.instance, Foreign: stub.NodePool != p.cfg.NodePool,
				Ready: stub.Status == nomad.NodeStatusReady, Changed: d.changed,
				Eligible: stub.SchedulingEligibility == nomad.NodeSchedulingEligible, Draining: stub.Drain,
				AtRisk: d.atRisk, Noticed: d.noticed,
			})
		}
	}
	maps.DeleteFunc(p.details, func(id string, _ nodeDetail) bool { return !listed[id] })
	return nodes, nil
}

// goneInstances returns the instances of the pool's nodes that no longer run. Only
// clean-up depends on them, so a failure must not stop the step.
func (p *pool) goneInstances(ctx context.Context, w plan.World) map[string]bool {
	ungrouped := map[string]bool{}
	for _, n := range w.Nodes {
		if !n.Foreign {
			ungrouped[n.Instance] = true
		}
	}
	for _, g := range w.Groups {
		for _, instance := range g.Instances {
			delete(ungrouped, instance.ID)
		}
	}
	if len(ungrouped) == 0 {
		return nil
	}
	alive, err := p.provider.Alive(ctx, slices.Sorted(maps.Keys(ungrouped)))
	if err != nil {
		p.log.Warn("could not tell which instances are gone, so their nodes stay in Nomad", "error", err)
		return nil
	}
	for _, instance := range alive {
		delete(ungrouped, instance)
	}
	return ungrouped
}
