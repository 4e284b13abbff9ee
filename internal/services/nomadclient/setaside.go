package nomadclient

import (
	"context"
	"encoding/json"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// The leader tells the autoscaler in this variable which nodes are set aside. Its
// item is a JSON list of the chunk jobs that hold them. An entry counts only while
// its job runs, so a list that is out of date does no harm.
const (
	setAsideVariable = "simfleet/set-aside"
	setAsideItem     = "jobs"
	// maxSetAside keeps the variable under Nomad's limit of 64 KiB.
	maxSetAside = 1000
)

// NodeOf returns the node on which Nomad has placed a job. It is zero if the job
// is gone, or has been on several nodes.
func (c *Client) NodeOf(ctx context.Context, jobID string) (sim.Node, error) {
	if jobID == "" {
		return sim.Node{}, nil
	}
	q, cancel := blockingQuery(ctx, 0, 0)
	defer cancel()
	allocations, _, err := c.api.Jobs().Allocations(jobID, false, q)
	if err != nil || len(allocations) != 1 {
		return sim.Node{}, wrap("find the node of "+jobID, err)
	}
	return sim.Node{ID: allocations[0].NodeID, Name: allocations[0].NodeName}, nil
}

// PublishSetAside stores the IDs of the jobs that hold the nodes that are set aside.
func (c *Client) PublishSetAside(ctx context.Context, jobIDs []string) error {
	list, err := json.Marshal(jobIDs[:min(len(jobIDs), maxSetAside)])
	if err != nil {
		return err
	}
	return c.write(ctx, "write the variable "+setAsideVariable, func(w *nomad.WriteOptions) error {
		_, _, err := c.api.Variables().Update(&nomad.Variable{Path: setAsideVariable, Items: nomad.VariableItems{setAsideItem: string(list)}}, w)
		return err
	})
}

// SetAsideJobs reads what PublishSetAside has stored. A token with a policy from
// before the variable existed may not read it, and sees no jobs.
func SetAsideJobs(ctx context.Context, client *nomad.Client) (jobIDs []string, err error) {
	var v nomad.Variable
	_, err = client.Raw().Query("/v1/var/"+setAsideVariable, &v, new(nomad.QueryOptions).WithContext(ctx))
	switch {
	case notFound(err) || Denied(err):
		return nil, nil
	case err == nil:
		err = json.Unmarshal([]byte(v.Items[setAsideItem]), &jobIDs)
	}
	return jobIDs, wrap("read the variable "+setAsideVariable, err)
}
