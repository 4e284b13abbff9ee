package target

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/internal/services/nomadclient"
)

// cluster makes the target's calls to Nomad. No read allows a stale answer.
type cluster struct {
	client *nomad.Client
	pool   string
}

func queryOptions(ctx context.Context) *nomad.QueryOptions {
	return new(nomad.QueryOptions).WithContext(ctx)
}
func writeOptions(ctx context.Context) *nomad.WriteOptions {
	return new(nomad.WriteOptions).WithContext(ctx)
}

// nodes lists the nodes of all pools, oldest first.
func (c cluster) nodes(ctx context.Context) ([]*nomad.NodeListStub, error) {
	stubs, _, err := c.client.Nodes().List(queryOptions(ctx))
	if err != nil {
		return nil, fmt.Errorf("list Nomad's nodes: %w", err)
	}
	slices.SortFunc(stubs, func(a, b *nomad.NodeListStub) int { return cmp.Compare(a.CreateIndex, b.CreateIndex) })
	return stubs, nil
}

func (c cluster) node(ctx context.Context, id string) (*nomad.Node, error) {
	node, _, err := c.client.Nodes().Info(id, queryOptions(ctx))
	return node, err
}

// busyNodes returns the IDs of the nodes with a batch allocation that has not
// ended. One that was told to stop counts: its worker is saving its sets. One
// that only holds the slot of a node that is set aside does not, and puts the
// node in setAside instead.
func (c cluster) busyNodes(ctx context.Context) (busy, setAside map[string]bool, err error) {
	holders, err := nomadclient.SetAsideJobs(ctx, c.client)
	if err != nil {
		return nil, nil, err
	}
	busy, setAside = map[string]bool{}, map[string]bool{}
	// Asked for all namespaces, Nomad silently leaves out those that the token
	// may not read. Asking for the agent's own turns that into an error.
	for _, namespace := range []string{"", nomad.AllNamespacesNamespace} {
		q := queryOptions(ctx)
		q.Namespace, q.Params = namespace, map[string]string{"task_states": "false"}
		q.Filter = `ClientStatus == "pending" or ClientStatus == "running"`
		allocations, _, err := c.client.Allocations().List(q)
		if err != nil {
			return nil, nil, fmt.Errorf("list Nomad's allocations: %w", err)
		}
		for _, a := range allocations {
			switch {
			case slices.Contains(holders, a.JobID):
				setAside[a.NodeID] = true
			case a.JobType == nomad.JobTypeBatch:
				busy[a.NodeID] = true
			}
		}
	}
	return busy, setAside, nil
}

func (c cluster) setEligible(ctx context.Context, id string, eligible bool) error {
	_, err := c.client.Nodes().ToggleEligibility(id, eligible, writeOptions(ctx))
	return err
}

func (c cluster) purge(ctx context.Context, id string) error {
	_, _, err := c.client.Nodes().Purge(id, queryOptions(ctx))
	return err
}

// leavingFormat is the version of the Nomad variable that lists the leaving nodes:
// those that the target has made ineligible in order to terminate them. Node meta
// cannot hold this, because a change to it reaches the servers seconds later, and only
// while the node is up.
const leavingFormat = "1"

func (c cluster) leavingPath() string { return "simfleet/autoscaler/" + c.pool }

func (c cluster) loadLeaving(ctx context.Context) ([]string, error) {
	v, _, err := c.client.Variables().Peek(c.leavingPath(), queryOptions(ctx))
	switch {
	case err != nil:
		return nil, fmt.Errorf("read the Nomad variable %s: %w", c.leavingPath(), err)
	case v == nil:
		return nil, nil
	case v.Items["format"] != leavingFormat:
		return nil, fmt.Errorf("the Nomad variable %s is from another version: delete it, and make its nodes eligible", c.leavingPath())
	}
	return strings.Fields(v.Items["leaving"]), nil
}

func (c cluster) saveLeaving(ctx context.Context, leaving []string) error {
	items := nomad.VariableItems{"format": leavingFormat, "leaving": strings.Join(leaving, " ")}
	if _, _, err := c.client.Variables().Update(&nomad.Variable{Path: c.leavingPath(), Items: items}, writeOptions(ctx)); err != nil {
		return fmt.Errorf("write the Nomad variable %s: %w", c.leavingPath(), err)
	}
	return nil
}
