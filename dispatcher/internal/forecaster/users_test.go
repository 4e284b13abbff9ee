package forecaster

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

func TestUsersAreBoundedAndATenantSeesOnlyItself(t *testing.T) {
	t.Parallel()
	snap := schedule.Snapshot{Settings: settings.Default()}
	add := func(id, user string, state sim.State, running map[int]float64) {
		record := &sim.Record{ID: id, State: state, Options: sim.Options{User: user, Tier: "public"}}
		snap.Sims = append(snap.Sims, schedule.SimSnapshot{Record: record, Running: running})
	}
	for i := range 1000 {
		user := fmt.Sprintf("user-%03d", i)
		add(user+".gear", user, sim.Queued, nil)
	}
	add("zoe.gear", "zoe", sim.Running, map[int]float64{1: 5, 2: 5})
	add("zoe.talents", "zoe", sim.Queued, nil)
	add("before-acls", "zoe", sim.Queued, nil)
	users := usersOf(snap)

	require.Len(t, users.All().Users, maxUsers)
	assert.Equal(t, 1001, users.All().Total)
	assert.Equal(t, api.UserQueue{User: "zoe", Tier: "public", Waiting: 2, Running: 1, BusySlots: 2}, users.All().Users[0])

	only := func(row api.UserQueue) api.QueueUsers { return api.QueueUsers{Total: 1, Users: []api.UserQueue{row}} }
	assert.Equal(t, only(api.UserQueue{User: "zoe", Tier: "public", Waiting: 1, Running: 1, BusySlots: 2}), users.Of([]sim.Tenant{"zoe"}))
	assert.Equal(t, only(api.UserQueue{User: "user-999", Tier: "public", Waiting: 1}), users.Of([]sim.Tenant{"user-999"}), "not among the busiest")
	assert.Equal(t, api.QueueUsers{Users: []api.UserQueue{}}, users.Of([]sim.Tenant{"idle"}))
}

func TestAWaitBehindOnesOwnSimsIsNoUnservedWait(t *testing.T) {
	t.Parallel()
	snap := schedule.Snapshot{Time: time.Now(), Settings: settings.Default()}
	add := func(user string, state sim.State, age time.Duration) {
		record := &sim.Record{State: state, Submitted: snap.Time.Add(-age), Options: sim.Options{User: user, Tier: "public"}}
		snap.Sims = append(snap.Sims, schedule.SimSnapshot{Record: record})
	}
	add("bulk", sim.Queued, time.Hour)
	add("bulk", sim.Running, time.Hour)
	assert.Empty(t, unservedWait(snap))
	add("zoe", sim.Queued, time.Minute)
	add("zoe", sim.Queued, time.Second)
	assert.Equal(t, map[string]float64{"public": 60}, unservedWait(snap))
}
