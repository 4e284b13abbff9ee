package nomadclient

import (
	"context"
	"fmt"
	"strings"
	"time"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	followerPrefix = UserJob + "/"
	followersWait  = 30 * time.Second
)

// Follower is a user's dispatch of the job "simfleet". It submits a sim and follows it to its end.
type Follower struct {
	JobID  string
	Tenant sim.Tenant
	// SimID is the qualified ID under which it submits its sim.
	SimID string
	Ended bool
}

// IsFollower reports whether id has the form of a dispatch of the users' job.
func IsFollower(id string) bool { return strings.HasPrefix(id, followerPrefix) }

// SimID is the ID of the sim of a dispatch: the one in its meta, or else the
// last part of its job ID.
func SimID(jobID, metaID string) string {
	if metaID != "" {
		return metaID
	}
	return strings.TrimPrefix(jobID, followerPrefix)
}

// StoppedFollowers lists the qualified IDs of the dispatches that someone has
// stopped. It blocks like ChunkJobs.
func (c *Client) StoppedFollowers(ctx context.Context, after uint64) (jobIDs []string, index uint64, err error) {
	stopped, index, err := c.listFollowers(ctx, "", "Stop == true", after)
	for _, follower := range stopped {
		jobIDs = append(jobIDs, follower.Tenant.Qualify(follower.JobID))
	}
	return jobIDs, index, err
}

// FindFollower returns the follower whose job or sim has the given ID. If several
// match, it prefers one that has not ended. With no tenant, it searches all tenants.
func (c *Client) FindFollower(ctx context.Context, tenant sim.Tenant, id string) (found Follower, ok bool, err error) {
	if strings.Contains(id, `"`) {
		return Follower{}, false, nil // a filter has no way to quote one
	}
	if tenant != "" {
		id = strings.TrimPrefix(id, tenant.Qualify(""))
	}
	filter := fmt.Sprintf(`ID == %q or ID == %q or ("id" in Meta and (Meta.id == %q or Meta.id == %q))`, id, followerPrefix+id, id, tenant.Qualify(id))
	matches, _, err := c.listFollowers(ctx, tenant, filter, 0)
	for _, follower := range matches {
		if !ok || found.Ended {
			found, ok = follower, true
		}
	}
	return found, ok, err
}

func (c *Client) listFollowers(ctx context.Context, tenant sim.Tenant, filter string, after uint64) (found []Follower, index uint64, err error) {
	q, cancel := blockingQuery(ctx, after, followersWait)
	defer cancel()
	q.Prefix, q.Filter = followerPrefix, filter
	if tenant != "" {
		q.Namespace = Namespace(tenant)
	} else if c.secured {
		q.Namespace = nomad.AllNamespacesNamespace
	}
	stubs, meta, err := c.api.Jobs().ListOptions(&nomad.JobListOptions{Fields: &nomad.JobListFields{Meta: true}}, q)
	if err != nil {
		return nil, 0, wrap("list the dispatches of "+UserJob, err)
	}
	for _, stub := range stubs {
		var owner sim.Tenant
		if c.secured {
			if owner, _ = TenantIn(stub.Namespace); owner == "" {
				continue
			}
		}
		found = append(found, Follower{JobID: stub.ID, Tenant: owner, SimID: owner.Qualify(SimID(stub.ID, stub.Meta["id"])), Ended: stub.Status == jobStatusDead})
	}
	return found, meta.LastIndex, nil
}
