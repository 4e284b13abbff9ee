package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	nomadapi "github.com/hashicorp/nomad/api"
	"github.com/minio/minio-go/v7"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/commands/doctor"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
	"github.com/simfleet/simfleet/jobs"
)

// diagnosis is what one `simfleet doctor` found.
type diagnosis []doctor.Finding

// diagnose also holds what is true of every run: the exit code, and a fix for all that is not ok.
func diagnose(t *testing.T, shell harness.Shell, args ...string) (d diagnosis) {
	t.Helper()
	out := shell.Exec(t, "simfleet", append([]string{"doctor", "--json"}, args...)...)
	require.NoError(t, json.Unmarshal([]byte(out.Stdout), &d), out.Stderr)
	require.Equal(t, min(len(d.faulty()), 1), out.Code, out.Stderr)
	for _, f := range d {
		require.Equal(t, f.Verdict == doctor.OK, f.Fix == "", f)
	}
	return d
}

func (d diagnosis) faulty() (parts []doctor.Part) {
	for _, f := range d {
		if f.Verdict == doctor.Fault {
			parts = append(parts, f.Part)
		}
	}
	return slices.Compact(parts)
}

func (d diagnosis) has(part doctor.Part, verdict doctor.Verdict, detail, fix string) bool {
	return slices.ContainsFunc(d, func(f doctor.Finding) bool {
		return f.Part == part && f.Verdict == verdict && strings.Contains(f.Detail, detail) && strings.Contains(f.Fix, fix)
	})
}

func (d diagnosis) expect(t *testing.T, part doctor.Part, verdict doctor.Verdict, detail, fix string) {
	t.Helper()
	assert.True(t, d.has(part, verdict, detail, fix), "no %s of %s with %q and the fix %q in %+v", verdict, part, detail, fix, d)
}

// The subtests are steps in the life of one cluster.
func TestDoctor(t *testing.T) {
	t.Parallel()
	nomad, consul, s3 := testenv.Nomad(t), testenv.Consul(t), testenv.S3(t)
	shell := harness.Shell{Vars: []string{
		"SIMFLEET_ADDR=", "NOMAD_ADDR=" + nomad.Addr, "CONSUL_HTTP_ADDR=" + consul.Addr,
		"AWS_ENDPOINT_URL=" + s3.Endpoint, "AWS_ACCESS_KEY_ID=" + s3.AccessKey, "AWS_SECRET_ACCESS_KEY=" + s3.SecretKey,
	}}
	standIn, port := testenv.Binary(t, "simc-standin"), strconv.Itoa(testenv.Ports(t, 1)[0])
	install := func(t *testing.T, flags ...string) {
		// These undo what any subtest has changed.
		usual := []string{"install", "--driver", "raw_exec", "--memory", "2048", "--chunk-binary", ""}
		usual = append(usual, "--threads", "1", "--slot-network", "slot", "--simc", standIn, "--ports", port)
		shell.Must(t, "simfleet", append(usual, flags...)...)
	}

	t.Run("nothing is installed", func(t *testing.T) {
		d := diagnose(t, shell)
		assert.Equal(t, []doctor.Part{doctor.S3, doctor.Jobs, doctor.Dispatcher}, d.faulty())
		d.expect(t, doctor.S3, doctor.Fault, "bucket", "simfleet install")
		d.expect(t, doctor.Jobs, doctor.Fault, jobs.ChunkID+" is not registered", "simfleet install")
	})

	install(t)
	// A new leader is healthy before its first forecast. Doctor asks for the queue only once.
	harness.Until(t, "the dispatcher shows its queue", func() bool { return shell.Exec(t, "simfleet", "queue").Code == 0 })
	t.Run("an empty pool is no fault", func(t *testing.T) {
		d := diagnose(t, shell)
		assert.Empty(t, d.faulty())
		d.expect(t, doctor.Pool, doctor.Warning, "no ready node", "spot-client.hcl")
		d.expect(t, doctor.Engine, doctor.Skipped, "", "pool")
		d.expect(t, doctor.Nodes, doctor.Skipped, "", "pool")
	})

	testenv.SpotNode(t, nomad, "spot-1")
	harness.Until(t, "the dispatcher sees the node", func() bool { return strings.Contains(shell.Must(t, "simfleet", "queue"), "of 1 slot ") })
	t.Run("the stand-in is told from a real engine", func(t *testing.T) {
		d := diagnose(t, shell)
		assert.Empty(t, d.faulty())
		d.expect(t, doctor.Engine, doctor.Warning, "stand-in", "--simc")
		d.expect(t, doctor.Jobs, doctor.Warning, "raw_exec", "--driver")

		renamed := filepath.Join(t.TempDir(), "simc")
		script := fmt.Sprintf("#!/bin/sh\n'%s' \"$@\" && sed -i.old s/stand-in/1120-01/g report.json\n", standIn)
		require.NoError(t, os.WriteFile(renamed, []byte(script), 0o755))
		install(t, "--simc", renamed)
		defer install(t)
		assert.Regexp(t, `(?m)^ok +engine +a sim ran on SimulationCraft 1120-01 git`, shell.Must(t, "simfleet", "doctor"))
	})

	t.Run("an engine with no mage gets the trial of its own game", func(t *testing.T) {
		fellow := filepath.Join(t.TempDir(), "simc")
		script := fmt.Sprintf("#!/bin/sh\ngrep -qs '^mage=' \"$@\" && { echo 'Error: Nothing to sim!' >&2; exit 1; }\nexec '%s' \"$@\"\n", standIn)
		require.NoError(t, os.WriteFile(fellow, []byte(script), 0o755))
		install(t, "--simc", fellow)
		defer install(t)
		diagnose(t, shell).expect(t, doctor.Engine, doctor.Warning, "a sim ran", "")
		diagnose(t, shell, "--input", harness.File(t, "mage=Mine\n")).expect(t, doctor.Engine, doctor.Fault, "Nothing to sim", "simfleet logs")
	})

	t.Run("keys and inputs", func(t *testing.T) {
		d := diagnose(t, shell.With("AWS_ACCESS_KEY_ID=wrong", "CONSUL_HTTP_ADDR="), "--input", harness.File(t, harness.Input(0, "actions+=/no_such_spell")))
		d.expect(t, doctor.Consul, doctor.Skipped, "", "CONSUL_HTTP_ADDR")
		d.expect(t, doctor.S3, doctor.Fault, "", "AWS_ACCESS_KEY_ID")
		d.expect(t, doctor.Engine, doctor.Fault, "no_such_spell", "simfleet logs")
	})

	t.Run("a slow trial is cancelled", func(t *testing.T) {
		d := diagnose(t, shell, "--timeout", "1s", "--input", harness.File(t, harness.Input(0, "standin_iteration_time=1m")))
		d.expect(t, doctor.Engine, doctor.Fault, "after 1s", "--timeout")
		// A cancelled sim is listed until it has been archived.
		for _, status := range decoded[[]api.Status](t, shell.Must(t, "simfleet", "status", "--json")) {
			require.True(t, status.State.Ended(), "the sim %s is %s", status.ID, status.State)
		}
		harness.Until(t, "no sim is live", func() bool { return strings.Contains(shell.Must(t, "simfleet", "status"), "No sims") })
	})

	t.Run("each node is tried", func(t *testing.T) {
		// The breakable engine knows a node by its directory.
		second := nomad.NewClient("spot-2", filepath.Join(t.TempDir(), "spot-2"), testenv.Ports(t, 1)[0])
		t.Cleanup(func() { assert.NoError(t, second.Close()) })
		require.NoError(t, second.Start(t.Context()))
		harness.Until(t, "the dispatcher sees both nodes", func() bool { return strings.Contains(shell.Must(t, "simfleet", "queue"), "of 2 slots") })
		client, err := nomadapi.NewClient(&nomadapi.Config{Address: nomad.Addr})
		require.NoError(t, err)
		found, _, err := client.Nodes().List(&nomadapi.QueryOptions{Filter: `Name == "spot-2"`, Params: map[string]string{"resources": "true"}})
		require.NoError(t, err)
		defer shell.Must(t, "nomad", "node", "drain", "-enable", "-force", "-yes", found[0].ID)
		dir := t.TempDir()
		write := func(name, text string) string {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700))
			return filepath.Join(dir, name)
		}
		engine := write("simc", fmt.Sprintf(breakableEngine, dir, standIn))
		install(t, "--simc", engine, "--memory", "256")

		// One node runs a chunk meanwhile, and one has another build.
		write("spot-2", fmt.Sprintf(`'%s' "$@" && sed -i.old s/stand-in/1120-01/g report.json; exit`, standIn))
		occupy := func() (id, jobID string) {
			id = shell.Must(t, "simfleet", "submit", harness.File(t, harness.Input(0, "iterations=1", "deterministic=1", "standin_iteration_time=10m")))
			harness.Until(t, "the sim has a node", func() bool {
				chunks, _, err := client.Jobs().ListOptions(&nomadapi.JobListOptions{Fields: &nomadapi.JobListFields{Meta: true}}, nil)
				require.NoError(t, err)
				i := slices.IndexFunc(chunks, func(j *nomadapi.JobListStub) bool {
					return j.Status == "running" && strings.HasPrefix(j.Meta["attempt"], id)
				})
				if i >= 0 {
					jobID = chunks[i].ID
				}
				return i >= 0
			})
			return id, jobID
		}
		id, jobID := occupy()
		d := diagnose(t, shell)
		assert.Empty(t, d.faulty())
		d.expect(t, doctor.Nodes, doctor.OK, "spot-1: a sim ran on SimulationCraft stand-in", "")
		d.expect(t, doctor.Nodes, doctor.OK, "spot-2: a sim ran on SimulationCraft 1120-01", "")
		d.expect(t, doctor.Nodes, doctor.Warning, "2 different builds", "engine add")
		job, _, err := client.Jobs().Info(jobID, nil)
		require.NoError(t, err)
		assert.Equal(t, "running", *job.Status, "the sim's chunk")
		shell.Must(t, "simfleet", "cancel", id)

		write("spot-2", "echo 'simc: error while loading shared libraries: libcurl.so.4' >&2; exit 127")
		d = diagnose(t, shell)
		assert.Contains(t, d.faulty(), doctor.Nodes)
		d.expect(t, doctor.Nodes, doctor.OK, "spot-1: a sim ran", "")
		d.expect(t, doctor.Nodes, doctor.Fault, "spot-2: SimC does not start", "Repair")
		d.expect(t, doctor.Nodes, doctor.Fault, "libcurl.so.4", "")

		// A node that has memory for only one chunk cannot be tried while it runs one.
		write("spot-2", "")
		install(t, "--simc", engine, "--memory", strconv.FormatInt(found[0].NodeResources.Memory.MemoryMB*2/3, 10))
		id, _ = occupy()
		diagnose(t, shell, "--timeout", "1s").expect(t, doctor.Nodes, doctor.Warning, "not checked: busy", "--timeout")
		shell.Must(t, "simfleet", "cancel", id)
		install(t, "--memory", "2048")

		left, _, err := client.Jobs().PrefixList("simfleet-doctor")
		require.NoError(t, err)
		assert.Empty(t, left)
		for object := range testenv.S3Client(t, s3.S3Access).ListObjects(t.Context(), "simfleet", minio.ListObjectsOptions{Prefix: "uploads/", Recursive: true}) {
			assert.NoError(t, object.Err)
			assert.NotContains(t, object.Key, "doctor")
		}
	})

	t.Run("nodes that cannot run a chunk", func(t *testing.T) {
		install(t, "--driver", "exec", "--memory", "1000000", "--slot-network", "other")
		d := diagnose(t, shell)
		assert.Equal(t, []doctor.Part{doctor.Pool}, d.faulty())
		d.expect(t, doctor.Pool, doctor.Fault, "on spot-1, the exec driver", "--driver")
		d.expect(t, doctor.Pool, doctor.Fault, "1000000 MB", "--memory")
		d.expect(t, doctor.Pool, doctor.Fault, `"other"`, "--slot-network")
	})

	t.Run("programs that the nodes lack", func(t *testing.T) {
		install(t, "--chunk-binary", "/no/such/simfleet")
		diagnose(t, shell).expect(t, doctor.Engine, doctor.Fault, "/no/such/simfleet", "have simfleet")
		install(t, "--simc", "/no/such/simc")
		diagnose(t, shell).expect(t, doctor.Engine, doctor.Fault, "/no/such/simc", "--simc")
	})

	t.Run("a paused queue and a stopped job", func(t *testing.T) {
		shell.Must(t, "simfleet", "config", "set", "paused", "true")
		shell.Must(t, "nomad", "job", "stop", "-detach", "-yes", jobs.SubmitID)
		d := diagnose(t, shell)
		d.expect(t, doctor.Dispatcher, doctor.Warning, "paused", "config set paused false")
		d.expect(t, doctor.Jobs, doctor.Fault, "simfleet is stopped", "simfleet install")
	})

	t.Run("the services go down", func(t *testing.T) {
		require.NoError(t, consul.Close())
		harness.Until(t, "the dispatcher misses Consul", func() bool { return diagnose(t, shell).has(doctor.Dispatcher, doctor.Fault, "consul", "") })
		require.NoError(t, s3.Close())
		require.NoError(t, nomad.Close())
		d := diagnose(t, shell.With("SIMFLEET_ADDR=127.0.0.1:"+port))
		d.expect(t, doctor.Nomad, doctor.Fault, "refused", "NOMAD_ADDR")
		d.expect(t, doctor.Consul, doctor.Fault, "refused", "CONSUL_HTTP_ADDR")
		d.expect(t, doctor.S3, doctor.Fault, "refused", "AWS_ENDPOINT_URL")
		d.expect(t, doctor.Dispatcher, doctor.Fault, "refused", "SIMFLEET_ADDR")
	})
}

func TestDoctorWithACLsAndTLS(t *testing.T) {
	t.Parallel()
	c := harness.StartSecured(t)
	c.Admin.Must(t, "consul", "acl", "policy", "create", "-name", "dispatcher", "-rules", "@"+filepath.Join(testenv.Root(t), "nomad/consul/dispatcher-policy.hcl"))
	admin := c.Admin.With("CONSUL_HTTP_TOKEN=" + harness.Secret(t, c.Admin.Must(t, "consul", "acl", "token", "create", "-policy-name", "dispatcher")))
	port := strconv.Itoa(testenv.Ports(t, 1)[0])
	install := []string{
		"install", "--tls-cert", c.API.Cert, "--tls-key", c.API.Key, "--ports", port,
		"--slot-network", "slot", "--threads", "1", "--simc", testenv.Binary(t, "simc-standin"), "--tenant", "alice=public",
	}
	admin.Must(t, "simfleet", install...)
	holder := func(policy string) harness.Shell {
		return admin.With("NOMAD_TOKEN=" + harness.Secret(t, admin.Must(t, "nomad", "acl", "token", "create", "-policy", policy)))
	}
	operator := holder("simfleet-operator")
	harness.Until(t, "the dispatcher sees the node", func() bool { return strings.Contains(operator.Must(t, "simfleet", "queue"), "of 1 slot ") })

	d := diagnose(t, operator)
	assert.Empty(t, d.faulty())
	d.expect(t, doctor.Jobs, doctor.OK, "simfleet in simfleet-alice", "")
	d.expect(t, doctor.Pool, doctor.OK, "1 of the 1", "")
	d.expect(t, doctor.Engine, doctor.Warning, "stand-in", "")
	d.expect(t, doctor.Nodes, doctor.Skipped, "may not register a job", "management token")
	diagnose(t, admin).expect(t, doctor.Nodes, doctor.OK, "spot-1: a sim ran", "")

	// The sims of those checks are the user anonymous's, which only an operator may learn.
	metrics := func(shell harness.Shell) string {
		transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: x509.NewCertPool()}}
		require.True(t, transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(read(t, c.API.CA))))
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://127.0.0.1:"+port+"/metrics", nil)
		require.NoError(t, err)
		request.Header.Set("Authorization", "Bearer "+shell.Getenv("NOMAD_TOKEN"))
		answer, err := transport.RoundTrip(request)
		require.NoError(t, err)
		defer answer.Body.Close()
		text, err := io.ReadAll(answer.Body)
		require.NoError(t, err)
		return string(text)
	}
	harness.Until(t, "an operator's scrape has the user", func() bool { return strings.Contains(metrics(operator), `tenant="anonymous"`) })
	for _, stranger := range []harness.Shell{c.Stranger, holder("simfleet-user-alice")} {
		text := metrics(stranger)
		assert.Contains(t, text, "simfleet_certificate_expiry_timestamp_seconds")
		assert.NotContains(t, text, "simfleet_tenant_")
	}

	d = diagnose(t, admin.With("NOMAD_TOKEN=", "CONSUL_HTTP_TOKEN="))
	d.expect(t, doctor.Nomad, doctor.Fault, "token", "NOMAD_TOKEN")
	d.expect(t, doctor.Consul, doctor.Fault, "", "CONSUL_HTTP_TOKEN")
	d.expect(t, doctor.Dispatcher, doctor.Skipped, "", "nomad")
	diagnose(t, holder("simfleet-user-alice")).expect(t, doctor.Nomad, doctor.Fault, "token", "simfleet-operator")
	diagnose(t, operator.With("NOMAD_CACERT=")).expect(t, doctor.Nomad, doctor.Fault, "certificate", "NOMAD_CACERT")
	diagnose(t, operator.With("SIMFLEET_CACERT=")).expect(t, doctor.Dispatcher, doctor.Fault, "SIMFLEET_CACERT", "")

	admin.Must(t, "simfleet", append(install, "--chunk-binary", "/no/such/simfleet")...)
	diagnose(t, operator).expect(t, doctor.Engine, doctor.Fault, "/no/such/simfleet", "have simfleet")
}
