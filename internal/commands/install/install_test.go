package install_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	nomadapi "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/commands/install"
	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/node/spotwatch"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
	"github.com/simfleet/simfleet/jobs"
	"github.com/simfleet/simfleet/nomad"
)

const patience, tick = time.Minute, 50 * time.Millisecond

// The probe connects to neither Consul nor S3.
func config(t *testing.T, server *agents.Nomad) install.Config {
	return install.Config{
		NomadAddr: server.Addr, ConsulAddr: "http://127.0.0.1:1", S3Endpoint: "http://127.0.0.1:2", Bucket: "sims",
		AccessKey: "the-access-key", SecretKey: `se/cr+et "# $HOME \ <&>`, SessionToken: "the-session-token",
		Binary: testenv.Binary(t, "jobprobe"), Simc: "/opt/my simc/simc", Profiles: "/opt/my simc/profiles",
		Threads: 3, SlotNetwork: nomad.SlotNetwork, Ports: testenv.Ports(t, 2),
	}
}

func TestInstalledJobs(t *testing.T) {
	server := testenv.Nomad(t)
	client, err := nomadapi.NewClient(&nomadapi.Config{Address: server.Addr})
	require.NoError(t, err)
	cfg := config(t, server)
	addrs, err := install.Run(t.Context(), cfg)
	require.NoError(t, err)
	require.Equal(t, []string{agents.URL(cfg.Ports[0]), agents.URL(cfg.Ports[1])}, addrs)
	replicas, _, err := client.Jobs().Allocations(jobs.DispatcherID, false, nil)
	require.NoError(t, err)
	for _, replica := range replicas {
		require.Equal(t, nomadapi.AllocClientStatusRunning, replica.ClientStatus, "a doctor that follows at once must find it so")
	}

	t.Run("a dispatcher gets its settings, and keys that are not in the job", func(t *testing.T) {
		assert.Subset(t, strings.Split(get(t, addrs[1]), "\n"), []string{
			fmt.Sprintf("args: dispatcher --listen 127.0.0.1:%d --advertise %s --profiles /opt/my simc/profiles", cfg.Ports[1], addrs[1]),
			"NOMAD_ADDR=" + server.Addr, "CONSUL_HTTP_ADDR=" + cfg.ConsulAddr, "AWS_ENDPOINT_URL=" + cfg.S3Endpoint,
			"AWS_REGION=us-east-1", "SIMFLEET_BUCKET=sims",
			"AWS_ACCESS_KEY_ID=" + cfg.AccessKey, "AWS_SECRET_ACCESS_KEY=" + cfg.SecretKey, "AWS_SESSION_TOKEN=" + cfg.SessionToken,
		})
		assert.NotContains(t, get(t, server.Addr+"/v1/job/"+jobs.DispatcherID), cfg.AccessKey)
	})

	t.Run("installing again restarts nothing", func(t *testing.T) {
		before := pids(t, server)
		again, err := install.Run(t.Context(), cfg)
		require.NoError(t, err)
		assert.Equal(t, addrs, again)
		assert.ElementsMatch(t, before, pids(t, server))
	})

	t.Run("a killed dispatcher comes back", func(t *testing.T) {
		victim := pids(t, server)[0]
		require.NoError(t, syscall.Kill(victim, syscall.SIGKILL))
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			now := pids(t, server)
			assert.Len(c, now, 2)
			assert.NotContains(c, now, victim)
		}, patience, tick)
	})

	t.Run("a user's dispatch gets its input, its options and the replicas", func(t *testing.T) {
		_, err := install.Run(t.Context(), cfg)
		require.NoError(t, err)
		dispatch, _, err := client.Jobs().Dispatch(jobs.SubmitID, map[string]string{"id": "x", "target_error": "0.1"}, []byte("mage=M"), "", nil)
		require.NoError(t, err)
		out := stdout(t, client, dispatch.DispatchedJobID, "follow")
		assert.Contains(t, out, `--payload: "mage=M"`)
		assert.Contains(t, out, "NOMAD_META_target_error=0.1\n")
		assert.Contains(t, out, addrs[0]+`\n`)
		assert.Contains(t, out, addrs[1]+`\n`)
	})

	t.Run("each spot node runs one chunk at a time, with no keys", func(t *testing.T) {
		nodes := []*agents.Nomad{testenv.SpotNode(t, server, "spot-1"), testenv.SpotNode(t, server, "spot-2")}
		var dispatches []*nomadapi.JobDispatchResponse
		for i := range 3 {
			dispatch, _, err := client.Jobs().Dispatch(jobs.ChunkID, map[string]string{"attempt": "a"}, []byte("ticket"), "", nil)
			require.NoError(t, err)
			dispatches = append(dispatches, dispatch)
			if i < len(nodes) {
				out := stdout(t, client, dispatch.DispatchedJobID, "worker")
				assert.Regexp(t, `args: worker --ticket \S+/local/ticket.json --work-dir \S+/local --simc /opt/my simc/simc --threads 3 --node spot-\d\n`, out)
				assert.Contains(t, out, `--ticket: "ticket"`)
				assert.NotRegexp(t, `AWS_|TOKEN`, out)
			}
		}
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			eval, _, err := client.Evaluations().Info(dispatches[2].EvalID, nil)
			require.NoError(c, err)
			assert.NotEmpty(c, eval.BlockedEval, "%+v", eval)
		}, patience, tick)
		require.Len(t, pids(t, nodes[1]), 1)

		require.NoError(t, syscall.Kill(pids(t, nodes[0])[0], syscall.SIGKILL))
		assert.Contains(t, stdout(t, client, dispatches[2].DispatchedJobID, "worker"), "NOMAD_META_attempt=a\n")
	})

	t.Run("the watcher is registered only for a named cloud", func(t *testing.T) {
		found, _, err := client.Jobs().PrefixList(jobs.SpotWatchID)
		require.NoError(t, err)
		require.Empty(t, found)

		cfg.NodePool = "default"
		cfg.SpotWatch = spotwatch.Settings{
			Cloud: spotwatch.AWS, MetadataAddr: "http://127.0.0.1:3", AutoScalingEndpoint: "http://127.0.0.1:4", Hook: "/opt/my hook", FlushHook: "/opt/flush",
		}
		_, err = install.Run(t.Context(), cfg)
		require.NoError(t, err)
		out := stdout(t, client, jobs.SpotWatchID, "watch")
		assert.Regexp(t, `args: spot-watch --cloud aws --metadata-addr http://127.0.0.1:3 --node-id [0-9a-f-]{36} `, out)
		assert.Contains(t, out, " --autoscaling-endpoint http://127.0.0.1:4 --hook /opt/my hook --flush-hook /opt/flush\n")
		assert.Regexp(t, `NOMAD_TOKEN=\S`, out)
		assert.NotContains(t, out, cfg.AccessKey)
	})
}

func TestInstallSaysWhyTheDispatcherDoesNotRun(t *testing.T) {
	server := testenv.Nomad(t)
	cfg := config(t, server)
	probe := cfg.Binary

	cfg.Binary = filepath.Join(t.TempDir(), "simfleet")
	_, err := install.Run(t.Context(), cfg)
	assert.ErrorContains(t, err, cfg.Binary)

	cfg.Binary = filepath.Join(t.TempDir(), "simfleet")
	// It lives for a second, so the next installation mostly finds a replica that Nomad shows as running.
	require.NoError(t, os.WriteFile(cfg.Binary, []byte("#!/bin/sh\necho the bucket is not ours >&2\nsleep 1\nexit 1\n"), 0o755))
	_, err = install.Run(t.Context(), cfg)
	assert.ErrorContains(t, err, "the bucket is not ours")

	cfg.Binary = probe
	_, err = install.Run(t.Context(), cfg)
	require.NoError(t, err, "a mended installation")

	client, err := nomadapi.NewClient(&nomadapi.Config{Address: server.Addr})
	require.NoError(t, err)
	nodes, _, err := client.Nodes().List(nil)
	require.NoError(t, err)
	_, err = client.Nodes().ToggleEligibility(nodes[0].ID, false, nil)
	require.NoError(t, err)
	cfg.Ports = testenv.Ports(t, 3)
	_, err = install.Run(t.Context(), cfg)
	assert.ErrorContains(t, err, `fits on no node of the pool "default" (no node is ready and eligible)`)
}

func TestInstallRefusesWhatCannotWork(t *testing.T) {
	absent := agents.URL(testenv.Ports(t, 1)[0])
	for want, cfg := range map[string]install.Config{
		"-1 threads":       {S3Endpoint: absent, Threads: -1},
		"port 7700: each":  {S3Endpoint: absent, Ports: []int{7700, 7700}},
		"with no path":     {PublicURL: "https://sims.example/simfleet"},
		"the settings are": {Reset: []string{"thread"}},
		"contradicts":      {Reset: []string{"threads"}, Threads: 2},
		"check NOMAD_ADDR": {S3Endpoint: absent},
	} {
		cfg.NomadAddr = absent
		_, err := install.Run(t.Context(), cfg)
		assert.ErrorContains(t, err, want)
	}
	// These are wrong only if nothing that is installed completes them.
	for want, cfg := range map[string]install.Config{
		"no S3 endpoint": {},
		"no cloud":       {S3Endpoint: absent, SpotWatch: spotwatch.Settings{MetadataAddr: absent}},
		"no metadata":    {S3Endpoint: absent, SpotWatch: spotwatch.Settings{Cloud: spotwatch.AWS}},
	} {
		assert.ErrorContains(t, cfg.Validate(), want)
	}
}

func TestProfilesAreFoundBesideOrAboveSimc(t *testing.T) {
	for _, test := range []struct{ simc, file, want string }{
		{"a/b/simc", "a/b/profiles/CI.simc", "a/b/profiles"},
		{"a/engine/simc", "a/profiles/T1/Mage.simc", "a/profiles"},
		{"a/bin/simc", "a/profiles/passwords.txt", ""},
	} {
		top, err := filepath.EvalSymlinks(t.TempDir())
		require.NoError(t, err)
		for _, file := range []string{test.simc, test.file} {
			require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(top, file)), 0o755))
			require.NoError(t, os.WriteFile(filepath.Join(top, file), nil, 0o755))
		}
		link := filepath.Join(t.TempDir(), "simc")
		require.NoError(t, os.Symlink(filepath.Join(top, test.simc), link))
		assert.Equal(t, test.want, strings.TrimPrefix(install.Profiles(link), top+"/"))
	}
}

func get(t *testing.T, url string) string {
	t.Helper()
	resp, err := http.Get(url)
	require.NoError(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	return string(body)
}

func pids(t *testing.T, node *agents.Nomad) []int {
	tasks, err := node.Tasks()
	assert.NoError(t, err)
	var pids []int
	for _, task := range tasks {
		pids = append(pids, task.PID)
	}
	return pids
}

// stdout waits for the first output of a job's task.
func stdout(t *testing.T, client *nomadapi.Client, jobID, task string) string {
	t.Helper()
	var out []byte
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		allocs, _, err := client.Jobs().Allocations(jobID, false, nil)
		require.NoError(c, err)
		require.Len(c, allocs, 1)
		log, err := client.AllocFS().Cat(&nomadapi.Allocation{ID: allocs[0].ID, NodeID: allocs[0].NodeID}, "alloc/logs/"+task+".stdout.0", nil)
		require.NoError(c, err)
		defer log.Close()
		out, err = io.ReadAll(log)
		require.NoError(c, err)
		require.Regexp(c, "^args: ", string(out))
	}, patience, tick)
	return string(out)
}
