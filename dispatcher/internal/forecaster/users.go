package forecaster

import (
	"cmp"
	"maps"
	"slices"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// maxUsers is the most rows that a list of users has.
const maxUsers = 20

// Users has each user's part of the queue. It is summed up once for each outlook, so that
// the cost of a request does not grow with the queue.
type Users struct {
	all api.QueueUsers
	// rows has every user, of whom all lists the first.
	rows []api.UserQueue
	// byTenant has a row for each tier in which the tenant has sims.
	byTenant map[sim.Tenant][]api.UserQueue
}

// All lists the users who hold most of the pool. The caller must not change the list.
func (u Users) All() api.QueueUsers { return u.all }

// Rows has a row for each user and tier, the busiest first. The caller must not change the list.
func (u Users) Rows() []api.UserQueue { return u.rows }

// Of lists only the given tenants, and tells nothing of other users, not even their number.
func (u Users) Of(tenants []sim.Tenant) api.QueueUsers {
	var rows []api.UserQueue
	for _, tenant := range tenants {
		rows = append(rows, u.byTenant[tenant]...)
	}
	return busiest(rows)
}

// userInTier is what the scheduler gives a share to. One name can be in several tiers.
type userInTier struct{ user, tier string }

func usersOf(snap schedule.Snapshot) Users {
	all, owned := map[userInTier]api.UserQueue{}, map[userInTier]api.UserQueue{}
	for _, s := range snap.Sims {
		tier, _ := snap.Settings.Tier(s.Options.Tier)
		key := userInTier{s.Options.User, tier.Name}
		all[key] = withSim(all[key], key, s)
		// The test of access.Caller.Owns: a sim from before ACLs were on may have a tenant's name as its user.
		if string(sim.TenantOf(s.ID)) == key.user {
			owned[key] = withSim(owned[key], key, s)
		}
	}
	rows := slices.Collect(maps.Values(all))
	users := Users{all: busiest(rows), rows: rows, byTenant: map[sim.Tenant][]api.UserQueue{}}
	for key, row := range owned {
		tenant := sim.Tenant(key.user)
		users.byTenant[tenant] = append(users.byTenant[tenant], row)
	}
	return users
}

// withSim returns a user's row with one more sim counted.
func withSim(row api.UserQueue, key userInTier, s schedule.SimSnapshot) api.UserQueue {
	row.User, row.Tier = key.user, key.tier
	row.BusySlots += len(s.Running)
	row.BacklogSeconds += s.Work()
	if s.State == sim.Queued {
		row.Waiting++
	} else {
		row.Running++
	}
	return row
}

// busiest sorts rows, and lists the first of them.
func busiest(rows []api.UserQueue) api.QueueUsers {
	slices.SortFunc(rows, func(a, b api.UserQueue) int {
		return cmp.Or(cmp.Compare(b.BusySlots, a.BusySlots), cmp.Compare(b.BacklogSeconds, a.BacklogSeconds),
			cmp.Compare(a.User, b.User), cmp.Compare(a.Tier, b.Tier))
	})
	return api.QueueUsers{Total: len(rows), Users: append([]api.UserQueue{}, rows[:min(len(rows), maxUsers)]...)}
}

// unservedWait leaves out the users who have a sim running. Their other sims may
// wait for their own limit on running sims, and no larger pool would help those.
func unservedWait(snap schedule.Snapshot) map[string]float64 {
	waits, served := map[userInTier]float64{}, map[userInTier]bool{}
	for _, s := range snap.Sims {
		tier, _ := snap.Settings.Tier(s.Options.Tier)
		if key := (userInTier{s.Options.User, tier.Name}); s.State == sim.Queued {
			waits[key] = max(waits[key], snap.Time.Sub(s.Submitted).Seconds())
		} else {
			served[key] = true
		}
	}
	longest := map[string]float64{}
	for key, wait := range waits {
		if !served[key] {
			longest[key.tier] = max(longest[key.tier], wait)
		}
	}
	return longest
}
