package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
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
	t.Run("an empty pool is no fault", func(t *testing.T) {
		d := diagnose(t, shell)
		assert.Empty(t, d.faulty())
		d.expect(t, doctor.Pool, doctor.Warning, "no ready node", "spot-client.hcl")
		d.expect(t, doctor.Engine, doctor.Skipped, "", "pool")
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
		assert.Contains(t, shell.Must(t, "simfleet", "status"), "No sims")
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
	install := []string{
		"install", "--tls-cert", c.API.Cert, "--tls-key", c.API.Key, "--ports", strconv.Itoa(testenv.Ports(t, 1)[0]),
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
