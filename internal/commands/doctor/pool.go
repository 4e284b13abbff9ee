package doctor

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
)

// node is an entry of Nomad's list, with the addresses that its client library leaves out.
type node struct {
	nomad.NodeListStub
	NodeResources struct {
		Memory       nomad.NodeMemoryResources
		NodeNetworks []struct{ Addresses []struct{ Alias string } }
	}
	HostVolumes map[string]struct{}
}

func isReady(n *nomad.NodeListStub) bool {
	return n.Status == nomad.NodeStatusReady && !n.Drain && n.SchedulingEligibility == nomad.NodeSchedulingEligible
}

func (n *node) addressesIn(network string) (count int) {
	for _, device := range n.NodeResources.NodeNetworks {
		for _, address := range device.Addresses {
			if address.Alias == network {
				count++
			}
		}
	}
	return count
}

// nodeProblem is a misconfiguration, with a test for whether a node has it.
type nodeProblem struct {
	verdict   Verdict
	what, fix string
	affects   func(*node) bool
}

// nodeProblems lists the ways in which a ready node, which the dispatcher counts as
// one slot, can fail to run exactly one chunk.
func nodeProblems(chunk *nomad.TaskGroup) []nodeProblem {
	driver, memory := chunk.Tasks[0].Driver, *chunk.Tasks[0].Resources.MemoryMB
	all := []nodeProblem{{
		Fault, fmt.Sprintf("the %s driver does not work", driver),
		"Enable it there (`nomad node status -verbose` says what it lacks), or install with another --driver.",
		func(n *node) bool { return n.Drivers[driver] == nil || !n.Drivers[driver].Healthy },
	}, {
		Fault, fmt.Sprintf("a chunk's %d MB of memory do not fit", memory), "Install with less --memory, or use larger nodes.",
		func(n *node) bool {
			free := n.NodeResources.Memory.MemoryMB
			if n.ReservedResources != nil {
				free -= int64(n.ReservedResources.Memory.MemoryMB)
			}
			return free < int64(memory)
		},
	}}
	for _, volume := range chunk.Volumes {
		all = append(all, nodeProblem{
			Fault, fmt.Sprintf("there is no host volume %q", volume.Source), "Load nomad/engine-cache.hcl on the nodes, or install without --engine-volume.",
			func(n *node) bool { _, has := n.HostVolumes[volume.Source]; return !has },
		})
	}
	if len(chunk.Networks) == 0 || len(chunk.Networks[0].ReservedPorts) == 0 {
		return all
	}
	network := chunk.Networks[0].ReservedPorts[0].HostNetwork
	const fix = "Load nomad/spot-client.hcl on the nodes, and install with --slot-network slot."
	return append(all,
		nodeProblem{Fault, fmt.Sprintf("the host network %q has no address", network), fix, func(n *node) bool { return n.addressesIn(network) == 0 }},
		nodeProblem{Warning, fmt.Sprintf("the host network %q has several addresses, so chunks share the cores", network), fix, func(n *node) bool { return n.addressesIn(network) > 1 }},
	)
}

func (e *exam) checkPool(ctx context.Context) {
	if e.chunkJob == nil {
		e.blocked(Pool, Jobs)
		return
	}
	pool, q := nomadclient.Definition{Job: e.chunkJob}.Pool(), query(ctx)
	q.Params = map[string]string{"resources": "true"}
	e.reportSetAside()
	var nodes, ready []*node
	if _, err := e.Nomad.Raw().Query("/v1/node/pool/"+url.PathEscape(pool)+"/nodes", &nodes, q); err != nil {
		e.reportReadError(Pool, "the nodes of the pool "+pool, err)
		return
	}
	for _, n := range nodes {
		if isReady(&n.NodeListStub) {
			ready = append(ready, n)
		}
	}
	if len(ready) == 0 {
		e.note(Pool, Warning, fmt.Sprintf("the pool %s has no ready node (%d are down, draining or ineligible), and the queue needs %d", pool, len(nodes), e.nodesNeeded),
			"Join a Nomad client with nomad/spot-client.hcl, or install with another --node-pool. An autoscaler adds nodes only when the queue needs some: if it does not, see its log.")
		return
	}
	unfit := map[*node]bool{}
	for _, f := range nodeProblems(e.chunkJob.TaskGroups[0]) {
		var names []string
		for _, n := range ready {
			if f.affects(n) {
				names = append(names, n.Name)
				if f.verdict == Fault {
					unfit[n] = true
				}
			}
		}
		if len(names) > 0 {
			e.note(Pool, f.verdict, fmt.Sprintf("on %s, %s", abbreviateNames(names), f.what), f.fix)
		}
	}
	e.fitNodes = slices.DeleteFunc(slices.Clone(ready), func(n *node) bool { return unfit[n] })
	for _, n := range ready {
		if slices.ContainsFunc(e.setAside, func(aside api.SetAsideNode) bool { return aside.ID == n.ID }) {
			unfit[n] = true
		}
	}
	if e.poolUnfit = len(unfit) == len(ready); !e.poolUnfit {
		e.ok(Pool, "%d of the %d nodes in the pool %s can run a chunk", len(ready)-len(unfit), len(nodes), pool)
	}
}

// reportSetAside names the nodes that the dispatcher gives no work.
func (e *exam) reportSetAside() {
	verdict := Warning
	if e.slots == 0 {
		verdict = Fault
	}
	for _, n := range e.setAside {
		detail := fmt.Sprintf("the node %s is set aside: %s", n.Name, n.Reason)
		if n.Detail != "" {
			detail += fmt.Sprintf(" (%q)", n.Detail)
		}
		e.note(Pool, verdict, detail, "Repair the node, and it comes back by itself. Or remove it: an autoscaler does that for you.")
	}
}

// abbreviateNames lists the first few names, and counts the rest.
func abbreviateNames(names []string) string {
	const most = 3
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
