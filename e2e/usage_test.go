package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/local/devcluster"
)

func TestUsageAndBudget(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, devcluster.Config{Nodes: 1})
	usageOf := func(user string) api.UsageReport {
		return decoded[api.UsageReport](t, c.Must(t, "simfleet", "usage", "--user", user, "--json"))
	}
	c.Must(t, "simfleet", "config", "set", "tier.public.daily_node_seconds", "1")
	// The baseline and five sets take a quarter of a second each.
	input := harness.File(t, exact(5, "standin_iteration_time=5ms"))
	first := c.Exec(t, "simfleet", "run", input, "--id", "first", "--user", "ann", "--chunk-size", "5")
	require.Zero(t, first.Code, first.Stderr)
	require.NotContains(t, first.Stderr, "earlier")
	status := c.Status(t, "first")
	require.EqualValues(t, 6*50, status.Usage.Iterations)
	require.GreaterOrEqual(t, status.Usage.NodeSeconds, 1.4)
	require.Less(t, status.Usage.NodeSeconds, status.Ended.Sub(status.Submitted).Seconds(), "one node cannot have given more")

	t.Log("the next leader knows what was used")
	c.ReplaceLeader(t)
	report := usageOf("ann")
	require.Len(t, report.Users, 1)
	require.Equal(t, 1, report.Users[0].Sims)
	require.InDelta(t, status.Usage.NodeSeconds, report.Users[0].NodeSeconds, 0.002)
	require.Empty(t, usageOf("bob").Days)

	t.Log("the known ID is the earlier sim, which costs nothing")
	again := c.Exec(t, "simfleet", "run", input, "--id", "first", "--user", "ann", "--chunk-size", "5")
	require.Zero(t, again.Code, again.Stderr)
	require.Contains(t, again.Stderr, "first is the earlier sim of that ID, from "+status.Submitted.Local().Format("2006-01-02 15:04"))

	t.Log("a new sim is refused, unless the budget has just renewed")
	refused := c.Exec(t, "simfleet", "submit", input, "--user", "ann")
	if today := usageOf("ann").Until; today == sim.DayOf(status.Submitted) {
		require.NotZero(t, refused.Code)
		require.Contains(t, refused.Stderr, "the budget renews at "+(today+1).String()+" 00:00 UTC")
	}
	c.Must(t, "simfleet", "submit", input, "--user", "bob")
}

// checkSecuredUsage relies on the sims that both tenants have run before it.
func checkSecuredUsage(t *testing.T, c securedCluster) {
	usersSeenBy := func(m member) (users []string) {
		for _, u := range decoded[api.UsageReport](t, m.Must(t, "simfleet", "usage", "--json")).Users {
			users = append(users, u.User)
		}
		return users
	}
	require.Subset(t, usersSeenBy(c.operator), []string{"alice", "bob"})
	require.NotContains(t, usersSeenBy(c.alice), "bob")
	require.Contains(t, usersSeenBy(c.alice), "alice")
	require.Contains(t, c.alice.Exec(t, "simfleet", "usage", "--user", "bob").Stderr, `does not grant the user "bob"`)
}
