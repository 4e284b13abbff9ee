package install_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	nomadapi "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/commands/install"
	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/node/spotwatch"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
	"github.com/simfleet/simfleet/jobs"
)

const secretsPath = "nomad/jobs/simfleet-dispatcher"

func inspect(t *testing.T, client *nomadapi.Client) *install.Installed {
	t.Helper()
	installed, err := install.Inspect(t.Context(), client)
	require.NoError(t, err)
	return installed
}

func changes(t *testing.T, client *nomadapi.Client, named install.Config) []string {
	t.Helper()
	plan, err := inspect(t, client).Plan(t.Context(), named)
	require.NoError(t, err)
	return plan.Changes
}

// No task runs here: the only node is ineligible. The subtests build on each other.
func TestOnlyWhatIsNamedChanges(t *testing.T) {
	t.Parallel()
	server := testenv.Nomad(t)
	client, err := nomadapi.NewClient(&nomadapi.Config{Address: server.Addr})
	require.NoError(t, err)
	nodes, _, err := client.Nodes().List(nil)
	require.NoError(t, err)
	_, err = client.Nodes().ToggleEligibility(nodes[0].ID, false, nil)
	require.NoError(t, err)
	register := func(t *testing.T, named install.Config) install.Config {
		_, err := install.Register(t.Context(), client, named)
		require.NoError(t, err)
		return inspect(t, client).With(install.Config{})
	}
	download := "http://me:hunter2@127.0.0.1:5/%s?signature=hunter2&checksum=sha256:" + strings.Repeat("a", 64)
	want := install.Config{
		NomadAddr: "http://127.0.0.1:6", ConsulAddr: "127.0.0.1:1", S3Endpoint: "http://127.0.0.1:2", S3Region: "eu-west-1", Bucket: "sims",
		AccessKey: "hunter2-id", SecretKey: "hunter2-key", SessionToken: "hunter2-session", CA: "PEM\nPEM",
		Credentials: install.Credentials{"CONSUL_HTTP_TOKEN": "hunter2-token", "SIMFLEET_TLS_CERT": "hunter2-cert", "SIMFLEET_TLS_KEY": "hunter2-tls"},
		PublicURL:   "https://sims.example", AllowUnauthenticated: true, AllowHosts: []string{"a.example", "b.example"},
		NodePool: "cheap", SlotNetwork: "slot", EngineVolume: "engines", Driver: install.Docker, Image: "simc:1", ServiceDriver: install.Exec,
		Binary: "/opt/simfleet", ChunkBinary: fmt.Sprintf(download, "simfleet"), Simc: fmt.Sprintf(download, "simc"), Profiles: "/opt/profiles",
		Memory: 4000, DispatcherMemory: 500, Threads: 10, Ports: []int{7710, 7711, 7712},
		SpotWatch: spotwatch.Settings{
			Cloud: spotwatch.AWS, MetadataAddr: "http://127.0.0.1:3", AutoScalingEndpoint: "http://127.0.0.1:4", Hook: "/opt/hook", FlushHook: "/opt/flush",
		},
	}

	t.Run("a plan writes nothing and shows no secret", func(t *testing.T) {
		lines := changes(t, client, want)
		assert.Subset(t, lines, []string{"+ driver: docker", "+ secret AWS_SECRET_ACCESS_KEY", "+ node pool cheap", "+ job simfleet-chunk"})
		assert.NotContains(t, strings.Join(lines, "\n"), "hunter2")
		for _, path := range []string{"/v1/jobs", "/v1/vars", "/v1/node/pools?prefix=cheap"} {
			assert.JSONEq(t, "[]", get(t, server.Addr+path), path)
		}
	})

	t.Run("every setting is read back from the jobs", func(t *testing.T) {
		register(t, want)
		_, err := client.Variables().Delete("simfleet/install", nil)
		require.NoError(t, err)
		assert.Equal(t, want, inspect(t, client).With(install.Config{}))
		assert.Empty(t, changes(t, client, install.Config{}))
		assert.Empty(t, changes(t, client, want))
	})

	t.Run("a change and a reset", func(t *testing.T) {
		named := install.Config{Threads: 2, Reset: []string{"memory"}}
		assert.Equal(t, []string{"~ threads: 10 -> 2", "~ memory: 4000 -> 2048", "~ job simfleet-chunk: Config, Resources"}, changes(t, client, named))
		want.Threads, want.Memory = 2, 2048
		assert.Equal(t, want, register(t, named))
	})

	t.Run("a lost job comes back as it was", func(t *testing.T) {
		_, _, err := client.Jobs().Deregister(jobs.ChunkID, true, nil)
		require.NoError(t, err)
		assert.Equal(t, []string{"+ job simfleet-chunk"}, changes(t, client, install.Config{}))
		assert.Equal(t, want, register(t, install.Config{}))
	})

	t.Run("variables that were set by hand stay", func(t *testing.T) {
		job, err := client.Jobs().ParseHCLOpts(&nomadapi.JobsParseRequest{
			JobHCL: jobs.Submit, Variables: "memory = 99\nbinary = \"/elsewhere/simfleet\"\ndriver = \"raw_exec\"\n",
		})
		require.NoError(t, err)
		_, _, err = client.Jobs().Register(job, nil)
		require.NoError(t, err)
		assert.Empty(t, changes(t, client, install.Config{}))

		job.Constrain(nomadapi.NewConstraint("${attr.kernel.name}", "=", "linux"))
		_, _, err = client.Jobs().Register(job, nil)
		require.NoError(t, err)
		assert.Equal(t, []string{"~ job simfleet: Constraint"}, changes(t, client, install.Config{}), "any other edit is shown before it is lost")
	})

	t.Run("leaving docker drops the image", func(t *testing.T) {
		want.Driver, want.Image = install.Exec, ""
		assert.Equal(t, want, register(t, install.Config{Driver: install.Exec}))
	})

	t.Run("one way into S3 replaces another, and other secrets stay", func(t *testing.T) {
		items := func(named install.Config) nomadapi.VariableItems {
			register(t, named)
			items, _, err := client.Variables().GetVariableItems(secretsPath, nil)
			require.NoError(t, err)
			return items
		}
		assert.Equal(t, nomadapi.VariableItems{"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "key", "CONSUL_HTTP_TOKEN": "hunter2-token"},
			items(install.Config{AccessKey: "id", SecretKey: "key", Reset: []string{"tls-cert"}}))
		assert.Equal(t, nomadapi.VariableItems{"SIMFLEET_S3_INSTANCE_ROLE": "true", "CONSUL_HTTP_TOKEN": "hunter2-token"}, items(install.Config{InstanceRole: true}))
	})

	t.Run("a stopped watcher stays stopped, and a reset removes it", func(t *testing.T) {
		_, _, err := client.Jobs().Deregister(jobs.SpotWatchID, false, nil)
		require.NoError(t, err)
		assert.Empty(t, changes(t, client, install.Config{}))
		register(t, install.Config{Reset: []string{"cloud"}})
		assert.JSONEq(t, "[]", get(t, server.Addr+"/v1/jobs?prefix="+jobs.SpotWatchID))
	})
}

// stableNode joins a second node to the pool "default".
func stableNode(t *testing.T, server *agents.Nomad) {
	t.Helper()
	nomad := filepath.Join(t.TempDir(), "nomad")
	require.NoError(t, os.WriteFile(nomad, fmt.Appendf(nil, "#!/bin/sh\nexec %q \"$@\" -node-pool=default\n", testenv.Tool(t, "nomad")), 0o755))
	node := agents.NewNomadClient(nomad, "stable-2", t.TempDir(), agents.ClientConfig{HTTPPort: testenv.Ports(t, 1)[0], ServerPort: server.RPCPort()})
	t.Cleanup(func() { assert.NoError(t, node.Close()) })
	require.NoError(t, node.Start(t.Context()))
	require.NoError(t, server.AwaitNode(t.Context(), "stable-2"))
}

// The subtests build on each other.
func TestReplicasRestartOneAtATime(t *testing.T) {
	t.Parallel()
	server := testenv.Nomad(t)
	client, err := nomadapi.NewClient(&nomadapi.Config{Address: server.Addr})
	require.NoError(t, err)
	cfg := config(t, server)
	probe := cfg.Binary
	cfg.Binary = filepath.Join(t.TempDir(), "simfleet")
	release := func(name string) {
		require.NoError(t, os.WriteFile(cfg.Binary+".new", fmt.Appendf(nil, "#!/bin/sh\nRELEASE=%s exec %q \"$@\"\n", name, probe), 0o755))
		require.NoError(t, os.Rename(cfg.Binary+".new", cfg.Binary))
	}
	release("first")
	addrs, err := install.Run(t.Context(), cfg)
	require.NoError(t, err)

	// replicas returns the allocations that Nomad wants, in the order of the ports.
	replicas := func(t *testing.T) (ids, nodes []string) {
		allocs, _, err := client.Jobs().Allocations(jobs.DispatcherID, false, nil)
		require.NoError(t, err)
		slices.SortFunc(allocs, func(a, b *nomadapi.AllocationListStub) int { return strings.Compare(a.TaskGroup, b.TaskGroup) })
		for _, alloc := range allocs {
			if alloc.DesiredStatus == nomadapi.AllocDesiredStatusRun && alloc.NextAllocation == "" {
				ids, nodes = append(ids, alloc.ID), append(nodes, alloc.NodeName)
			}
		}
		require.Len(t, ids, 2)
		return ids, nodes
	}
	// roll checks that the first replica is back with the change before the second is touched.
	roll := func(t *testing.T, named install.Config, change string) {
		before, _ := replicas(t)
		plan, err := inspect(t, client).Plan(t.Context(), named)
		require.NoError(t, err)
		var between []string
		plan.Progress = func(line string) {
			if line == "Updating replica-2." {
				between, _ = replicas(t)
				assert.Contains(t, get(t, addrs[0]), change)
			}
		}
		_, err = plan.Apply(t.Context())
		require.NoError(t, err)
		require.NotEmpty(t, between)
		after, _ := replicas(t)
		assert.NotEqual(t, before[0], between[0])
		assert.Equal(t, before[1], between[1])
		assert.Equal(t, between[0], after[0])
		assert.Contains(t, get(t, addrs[1]), change)
		assert.Empty(t, changes(t, client, install.Config{}))
	}

	stableNode(t, server)
	t.Run("to spread over a new node", func(t *testing.T) {
		roll(t, install.Config{}, "RELEASE=first\n")
		_, nodes := replicas(t)
		assert.Equal(t, []string{"stable-2", "stable"}, nodes)
	})

	t.Run("for a new program at the same path, or a new secret", func(t *testing.T) {
		release("second")
		roll(t, install.Config{}, "RELEASE=second\n")
		roll(t, install.Config{AccessKey: "new", SecretKey: "newer"}, "AWS_SECRET_ACCESS_KEY=newer\n")
		_, nodes := replicas(t)
		assert.ElementsMatch(t, []string{"stable", "stable-2"}, nodes)
	})

	t.Run("a change that fails reaches one replica, and is undone", func(t *testing.T) {
		before, _ := replicas(t)
		_, err := install.Run(t.Context(), install.Config{NomadAddr: server.Addr, Binary: "/no/such/simfleet", AccessKey: "bad", SecretKey: "worse"})
		require.ErrorContains(t, err, "again as they were")
		after, _ := replicas(t)
		assert.Equal(t, before[1], after[1])
		assert.Contains(t, get(t, addrs[0]), "AWS_SECRET_ACCESS_KEY=newer\n")
		assert.Equal(t, cfg.Binary, inspect(t, client).With(install.Config{}).Binary)
	})

	// Nomad kills a task whose template runs out of retries only if the template could restart it.
	t.Run("no template can end its task", func(t *testing.T) {
		for _, id := range []string{jobs.DispatcherID, jobs.SubmitID} {
			job, _, err := client.Jobs().Info(id, nil)
			require.NoError(t, err)
			for _, template := range job.TaskGroups[0].Tasks[0].Templates {
				assert.Equal(t, "noop", *template.ChangeMode, *template.DestPath)
			}
		}
	})
}
