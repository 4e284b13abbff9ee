package metrics

import (
	"maps"
	"sync"
	"time"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	// maxTenants is how many tenants have series of their own at one time.
	maxTenants = 100
	// tenantLinger is how long a tenant keeps its series after its last sim.
	tenantLinger = time.Hour
)

// tenants counts the sims of each tenant or, without ACLs, each user. It is safe for concurrent use.
type tenants struct {
	mu sync.Mutex
	// byName has at most maxTenants tenants, and one more entry for all the rest.
	byName map[string]*tenantCounts
}

type tenantCounts struct {
	lastActive time.Time
	ended      map[sim.State]int
	usage      sim.Usage
}

func newTenantCounts() *tenantCounts {
	return &tenantCounts{ended: map[sim.State]int{sim.Done: 0, sim.Failed: 0, sim.Cancelled: 0}}
}

func newTenants() *tenants {
	return &tenants{byName: map[string]*tenantCounts{other: newTenantCounts()}}
}

// labelFor notes that a tenant is active, and returns the label under which it counts. The caller must hold mu.
func (t *tenants) labelFor(name string, now time.Time) string {
	if t.byName[name] == nil {
		if name == "" || len(t.byName) > maxTenants {
			return other
		}
		t.byName[name] = newTenantCounts()
	}
	t.byName[name].lastActive = now
	return name
}

func (t *tenants) simEnded(r *sim.Record, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	counts := t.byName[t.labelFor(r.Options.User, now)]
	counts.ended[r.State]++
	counts.usage = counts.usage.Plus(r.Usage.Total())
}

// tenantRow is all that one scrape shows under one label.
type tenantRow struct {
	tenantCounts
	queue api.UserQueue
}

// rows joins the counts with the queue. That has the busiest users first, so they get the labels that are free.
func (t *tenants) rows(queue []api.UserQueue, now time.Time) map[string]tenantRow {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, user := range queue {
		if counts := t.byName[user.User]; counts != nil {
			counts.lastActive = now
		}
	}
	maps.DeleteFunc(t.byName, func(name string, counts *tenantCounts) bool {
		return name != other && now.Sub(counts.lastActive) > tenantLinger
	})
	sums := map[string]api.UserQueue{}
	for _, user := range queue {
		label := t.labelFor(user.User, now)
		sum := sums[label]
		sum.Waiting += user.Waiting
		sum.Running += user.Running
		sum.BusySlots += user.BusySlots
		sum.BacklogSeconds += user.BacklogSeconds
		sums[label] = sum
	}
	rows := make(map[string]tenantRow, len(t.byName))
	for label, counts := range t.byName {
		rows[label] = tenantRow{tenantCounts{ended: maps.Clone(counts.ended), usage: counts.usage}, sums[label]}
	}
	return rows
}

func (t *tenants) collect(all samples, queue []api.UserQueue, now time.Time) {
	for label, row := range t.rows(queue, now) {
		of := all.with("tenant", label)
		of.gauge("tenant_sims_waiting", "The tenant's sims that have not started.", float64(row.queue.Waiting))
		of.gauge("tenant_sims_running", "The tenant's sims that have started and not ended.", float64(row.queue.Running))
		of.gauge("tenant_busy_slots", "Slots that run the tenant's chunks.", float64(row.queue.BusySlots))
		of.gauge("tenant_backlog_seconds", "The tenant's work left, in seconds of one slot.", row.queue.BacklogSeconds)
		of.counter("tenant_node_seconds_total", "Slot time of the tenant's sims that have ended.", row.usage.NodeSeconds)
		for state, count := range row.ended {
			of.with("state", string(state)).counter("tenant_sims_ended_total", "The tenant's sims that have ended.", float64(count))
		}
	}
}
