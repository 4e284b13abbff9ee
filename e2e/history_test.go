package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/local/devcluster"
)

// historyOf returns what `simfleet list --json` prints.
func historyOf(t *testing.T, s harness.Shell, flags ...string) []api.Status {
	t.Helper()
	return decoded[[]api.Status](t, s.Must(t, "simfleet", append([]string{"list", "--json"}, flags...)...))
}

// listed returns the IDs in the history.
func listed(t *testing.T, s harness.Shell, flags ...string) (ids []string) {
	t.Helper()
	for _, status := range historyOf(t, s, flags...) {
		ids = append(ids, status.ID)
	}
	return ids
}

func codeOf(t *testing.T, link string) int {
	t.Helper()
	code, _ := answerTo(t, http.DefaultClient, http.MethodGet, link)
	return code
}

// The subtests build on each other.
func TestTheHistory(t *testing.T) {
	t.Parallel()
	const user = "../Änn & Co?"
	c := harness.Start(t, devcluster.Config{Nodes: 1})
	c.Must(t, "simfleet", "submit", harness.File(t, exact(2, "profileset.Best=gear_intellect=2000")), "--id", "gear", "--user", user, "--label", "Raid NIGHT/ü")
	c.Must(t, "simfleet", "wait", "gear")
	c.Must(t, "simfleet", "submit", harness.File(t, harness.Input(0, "iterations=50", "calculate_scale_factors=1", "scale_only=crit")), "--id", "weights")
	c.Must(t, "simfleet", "wait", "weights")
	c.Must(t, "simfleet", "config", "set", "paused", "true")
	c.Must(t, "simfleet", "submit", harness.File(t, exact(1)), "--id", "waits", "--user", user)

	t.Run("live and ended sims are listed together", func(t *testing.T) {
		sims := historyOf(t, c.Shell)
		require.Len(t, sims, 3)
		weights, gear, best := sims[1], sims[2], c.Status(t, "gear").Result.Top[0]
		assert.Equal(t, "stat weights", weights.Kind)
		assert.Nil(t, weights.Winner)
		assert.Equal(t, "sets", gear.Kind)
		assert.Equal(t, &api.Winner{Name: "Best", Gain: &best.Gain, GainError: &best.GainError}, gear.Winner)
		assert.Nil(t, gear.Result)

		between := weights.Submitted.Format(time.RFC3339Nano)
		assert.Equal(t, []string{"waits", "gear"}, listed(t, c.Shell, "--user", user, "--since", "1d"))
		assert.Equal(t, []string{"gear"}, listed(t, c.Shell, "--label", "night/Ü"))
		assert.Equal(t, []string{"weights"}, listed(t, c.Shell, "--state", "done", "--since", between))
		assert.Equal(t, []string{"gear"}, listed(t, c.Shell, "--until", between))
		assert.Equal(t, []string{"waits"}, listed(t, c.Shell, "--state", "live"))
		assert.Contains(t, c.Exec(t, "simfleet", "list", "--limit", "2").Stderr, "--limit 0 shows all")
	})

	t.Run("the link to the next page keeps the filter", func(t *testing.T) {
		var ids []string
		for path := "/v1/sims?state=ended&limit=1"; path != ""; {
			response, err := http.Get(c.Addr() + path)
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			for _, status := range decoded[[]api.Status](t, download(t, c.Addr()+path)) {
				ids = append(ids, status.ID)
			}
			path = nextLink.ReplaceAllString(response.Header.Get("Link"), "$1")
		}
		assert.Equal(t, []string{"weights", "gear"}, ids)
		for _, query := range []string{"state=over", "since=7d", "user=&limit=0", "label=&after=1./"} {
			assert.Equal(t, http.StatusBadRequest, codeOf(t, c.Addr()+"/v1/sims?"+query), query)
		}
	})

	t.Run("a revoked link stays revoked", func(t *testing.T) {
		var links []string
		for range 2 {
			links = append(links, c.Must(t, "simfleet", "share", "gear"))
			require.Equal(t, http.StatusOK, codeOf(t, links[len(links)-1]))
			c.Must(t, "simfleet", "share", "--revoke", "gear")
			for _, link := range links {
				assert.Equal(t, http.StatusNotFound, codeOf(t, link))
			}
		}
	})

	t.Run("a deleted sim leaves no files, and frees its ID", func(t *testing.T) {
		link := c.Must(t, "simfleet", "share", "gear")
		out := c.Exec(t, "simfleet", "delete", "waits", "none", "gear")
		assert.Equal(t, 2, out.Code)
		assert.Equal(t, "Sim gear is deleted.\n", out.Stdout)
		assert.Regexp(t, `(?s)waits is \w+: cancel it first.*no sim "none"`, out.Stderr)
		assert.Equal(t, http.StatusNotFound, codeOf(t, link))

		_, err := c.API.Cancel(t.Context(), "waits")
		require.NoError(t, err)
		require.NoError(t, c.API.Delete(t.Context(), "waits"))
		assert.Equal(t, []string{"weights"}, listed(t, c.Shell))

		c.Must(t, "simfleet", "config", "set", "paused", "false")
		c.Must(t, "simfleet", "submit", harness.File(t, exact(1)), "--id", "gear")
		assert.Len(t, c.Fetch(t, "gear").Sets(t), 1)
		assert.Equal(t, http.StatusNotFound, codeOf(t, link))
		c.Must(t, "simfleet", "delete", "gear", "weights")
		for key, err := range harness.Bucket(t, c.S3.S3Access).Keys(t.Context(), "") {
			require.NoError(t, err)
			// On a slow machine a chunk may get a backup, whose worker uploads whenever it is stopped.
			if !strings.Contains(key, "/drops/") {
				assert.NotRegexp(t, `^(sims|history/\w+)/`, key)
			}
		}
	})
}

// checkSecuredHistory is one of the securedChecks.
func checkSecuredHistory(t *testing.T, c securedCluster) {
	file := harness.File(t, exact(1))
	finish := func(s harness.Shell, id string, flags ...string) {
		s.Must(t, "simfleet", append([]string{"submit", file, "--id", id, "--label", "diary"}, flags...)...)
		s.Must(t, "simfleet", "wait", id)
	}
	finish(c.alice.Shell, "monday")
	finish(c.bob.Shell, "tuesday")
	// These two are not Alice's, whatever their ID or their user says. The second is from before she was a tenant.
	finish(c.operator.Shell, "alice.of-carol", "--user", "carol")
	bucket := harness.Bucket(t, agents.S3Access{
		Endpoint: c.Admin.Getenv("AWS_ENDPOINT_URL"), AccessKey: c.Admin.Getenv("AWS_ACCESS_KEY_ID"), SecretKey: c.Admin.Getenv("AWS_SECRET_ACCESS_KEY"),
	})
	require.NoError(t, bucket.Archive(t.Context(), &sim.Record{
		Format: sim.RecordFormat, ID: "for-alice", State: sim.Cancelled, Options: sim.Options{User: "alice", Label: "diary"}, Submitted: time.Now(), Ended: time.Now(),
	}))
	both := c.Stranger.With("NOMAD_NAMESPACE=simfleet-alice", "NOMAD_TOKEN="+
		harness.Secret(t, c.Admin.Must(t, "nomad", "acl", "token", "create", "-policy", "simfleet-user-alice", "-policy", "simfleet-user-bob")))

	assert.Equal(t, []string{"alice.monday"}, listed(t, c.alice.Shell, "--label", "diary"))
	assert.Empty(t, listed(t, c.bob.Shell, "--user", "alice"))
	assert.Equal(t, []string{"bob.tuesday", "alice.monday"}, listed(t, both, "--label", "diary"))
	assert.Equal(t, []string{"bob.tuesday"}, listed(t, both, "--label", "diary", "--user", "bob"))
	assert.Equal(t, []string{"for-alice", "alice.monday"}, listed(t, c.operator.Shell, "--label", "diary", "--user", "alice"))
	for _, status := range historyOf(t, c.bob.Shell) {
		assert.Equal(t, sim.Tenant("bob"), sim.TenantOf(status.ID))
	}

	link := c.alice.Must(t, "simfleet", "share", "monday")
	for token, ids := range map[string]string{c.bob.token: "monday alice.monday", c.alice.token: "for-alice of-carol alice.of-carol bob.tuesday"} {
		for id := range strings.FieldsSeq(ids) {
			for _, path := range []string{id, id + "/share"} {
				code, body := answerTo(t, c.web, http.MethodDelete, c.addrs[0]+"/v1/sims/"+path, "X-Nomad-Token", token)
				assert.Equal(t, http.StatusNotFound, code, "%s: %s", path, body)
			}
		}
	}
	code, _ := answerTo(t, c.web, http.MethodGet, link)
	assert.Equal(t, http.StatusOK, code)
	assert.Len(t, listed(t, c.operator.Shell, "--label", "diary"), 4)

	c.alice.Must(t, "simfleet", "share", "--revoke", "monday")
	code, _ = answerTo(t, c.web, http.MethodGet, link)
	assert.Equal(t, http.StatusNotFound, code)
	c.alice.Must(t, "simfleet", "delete", "monday")
	c.operator.Must(t, "simfleet", "delete", "bob.tuesday", "alice.of-carol")
	assert.Equal(t, []string{"for-alice"}, listed(t, c.operator.Shell, "--label", "diary"))
}
