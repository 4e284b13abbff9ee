package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	consul "github.com/hashicorp/consul/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/testsupport/cloudtest"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// member is a shell with a Nomad token.
type member struct {
	harness.Shell
	token string
}

// refused requires a command to fail for the given reason.
func refused(t *testing.T, s harness.Shell, reason, program string, args ...string) {
	t.Helper()
	out := s.Exec(t, program, args...)
	assert.NotZero(t, out.Code, "%s %v", program, args)
	assert.Contains(t, out.Stdout+out.Stderr, reason, "%s %v", program, args)
}

// answerTo sends a request with pairs of header and value.
func answerTo(t *testing.T, client *http.Client, method, target string, headers ...string) (code int, body string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, target, nil)
	require.NoError(t, err)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	response, err := client.Do(req)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(text)
}

// securedCluster is what a check needs of the cluster of TestASecuredCluster. Alice's tier is premium and Bob's public.
type securedCluster struct {
	harness.Secured
	alice, bob, operator member
	// web trusts the certificate of the replicas at addrs.
	web   *http.Client
	addrs []string
}

// securedChecks are the checks of other files, which saves each a cluster of its own. They run one after another
// while sims can run. Each uses IDs of its own, and leaves no live sim or changed setting.
var securedChecks = []struct {
	name string
	run  func(*testing.T, securedCluster)
}{
	{"a tenant's history is its own", checkSecuredHistory},
	{"a tenant's usage is its own", checkSecuredUsage},
	{"a tenant's samples are its own", checkSecuredReuse},
}

// The commands are those of docs/security.md. The subtests build on each other.
func TestASecuredCluster(t *testing.T) {
	t.Parallel()
	c, cloud, ports := harness.StartSecured(t), cloudtest.NewEC2(t), testenv.Ports(t, 2)
	c.Admin.Must(t, "consul", "acl", "policy", "create", "-name", "simfleet-dispatcher",
		"-rules", "@"+filepath.Join(testenv.Root(t), "nomad", "consul", "dispatcher-policy.hcl"))
	consulToken := harness.Secret(t, c.Admin.Must(t, "consul", "acl", "token", "create", "-policy-name", "simfleet-dispatcher"))
	installer := c.Admin.With("CONSUL_HTTP_TOKEN=" + consulToken)
	install := []string{
		"install", "--tls-cert", c.API.Cert, "--tls-key", c.API.Key, "--ports", fmt.Sprintf("%d,%d", ports[0], ports[1]),
		"--slot-network", "slot", "--threads", "1", "--simc", testenv.Binary(t, "simc-standin"),
		"--cloud", "aws", "--metadata-addr", cloud.MetadataAddr, "--autoscaling-endpoint", cloud.AutoScalingAddr,
	}
	refused(t, c.Admin, "has rights over Consul's ACLs", "simfleet", install...)
	refused(t, installer.With("NOMAD_TOKEN="), "management token", "simfleet", install...)
	refused(t, installer, `there is no tier "gold"`, "simfleet", append(install, "--tenant", "alice=premium", "--tenant", "bob=gold")...)
	_, list, _ := strings.Cut(installer.Must(t, "simfleet", append(install, "--tenant", "bob=public")...), "=")
	addrs := strings.Split(list, ",")

	// Nobody is told where the dispatcher is.
	newMember := func(policy, namespace string) member {
		token := harness.Secret(t, c.Admin.Must(t, "nomad", "acl", "token", "create", "-policy", policy))
		return member{c.Stranger.With("NOMAD_TOKEN="+token, "NOMAD_NAMESPACE="+namespace), token}
	}
	alice, bob := newMember("simfleet-user-alice", "simfleet-alice"), newMember("simfleet-user-bob", "simfleet-bob")
	operator, autoscaler := newMember("simfleet-operator", "simfleet"), newMember("simfleet-autoscaler", "simfleet")
	trust, err := consul.SetupTLSConfig(&consul.TLSConfig{CAFile: c.API.CA})
	require.NoError(t, err)
	web := &http.Client{Transport: &http.Transport{TLSClientConfig: trust}}
	input := exact(6)
	file, other := harness.File(t, input), harness.File(t, exact(2))

	job := alice.Dispatch(t, file, "id=gear", "chunk_size=3")
	t.Run("a dispatch is its tenant's sim", func(t *testing.T) {
		harness.RequireEqual(t, harness.Whole(t, input), alice.Fetch(t, "gear"))
		for _, status := range []sim.Options{alice.Status(t, job).Options, operator.Status(t, job).Options, operator.Status(t, "alice.gear").Options} {
			assert.Equal(t, sim.Options{ChunkSize: 3, User: "alice", Tier: "premium"}, status)
		}
		harness.Until(t, "the job's log has the ranking", func() bool {
			return strings.Contains(alice.Exec(t, "nomad", "alloc", "logs", "-job", job).Stdout, "Set 6")
		})
	})

	t.Run("no tier or user can be claimed", func(t *testing.T) {
		refused(t, bob.Shell, "unpermitted metadata keys", "nomad", "job", "dispatch", "-meta", "tier=premium", "simfleet", file)
		refused(t, bob.Shell, "unpermitted metadata keys", "nomad", "job", "dispatch", "-meta", "user=alice", "simfleet", file)
		refused(t, bob.Shell, "403", "nomad", "job", "dispatch", "-namespace", "simfleet-alice", "simfleet", file)
		refused(t, bob.Shell, `does not grant the tier "premium"`, "simfleet", "submit", file, "--tier", "premium")
		refused(t, bob.Shell, `does not grant the user "alice"`, "simfleet", "submit", file, "--user", "alice")
		refused(t, bob.Shell, "403", "nomad", "namespace", "apply", "simfleet-bob")
	})

	t.Run("another tenant's sim does not exist", func(t *testing.T) {
		for _, id := range []string{"gear", "alice.gear", job} {
			for _, route := range []string{
				"GET ", "GET /files/input.txt", "GET /chunks/1/input.simc", "GET /log", "GET /leaders", "GET /tail", "POST /cancel", "POST /retry", "POST /share",
			} {
				method, path, _ := strings.Cut(route, " ")
				code, body := answerTo(t, web, method, addrs[0]+"/v1/sims/"+url.PathEscape(id)+path, "X-Nomad-Token", bob.token)
				assert.Equal(t, http.StatusNotFound, code, "%s of %s", route, id)
				assert.Contains(t, body, "check the ID")
			}
		}
		for _, id := range []string{`simfleet/a"b`, `simfleet/a\`, "simfleet/a\x00\xff"} {
			code, body := answerTo(t, web, http.MethodGet, addrs[0]+"/v1/sims/"+url.PathEscape(id), "X-Nomad-Token", operator.token)
			assert.Equal(t, http.StatusNotFound, code, body)
		}
		assert.Equal(t, "bob.gear", bob.Must(t, "simfleet", "submit", other, "--id", "gear"))
		assert.Len(t, bob.Fetch(t, "gear").Sets(t), 2)
	})

	t.Run("an upload is its tenant's", func(t *testing.T) {
		key := alice.Must(t, "simfleet", "upload", other)
		code, body := answerTo(t, web, http.MethodPost, addrs[0]+"/v1/sims?input="+key, "X-Nomad-Token", bob.token)
		assert.Equal(t, http.StatusUnprocessableEntity, code, body)
		assert.Len(t, alice.Fetch(t, alice.Dispatch(t, "", "input="+key)).Sets(t), 2)
	})

	t.Run("a running sim is out of others' reach, and stops with its job", func(t *testing.T) {
		hung := alice.Dispatch(t, harness.File(t, harness.Input(1, `profileset."Set 1"+=standin_fault=hang`)), "id=hung")
		harness.Until(t, "a worker reports over TLS", func() bool {
			attempts := alice.Status(t, "hung").Attempts
			return len(attempts) > 0 && attempts[0].Node == "spot-1"
		})
		chunks := operator.Must(t, "nomad", "operator", "api", "/v1/jobs?namespace=simfleet&prefix=simfleet-chunk/")
		chunk, _, _ := strings.Cut(chunks[strings.Index(chunks, "simfleet-chunk/"):], `"`)
		assert.Contains(t, alice.Must(t, "nomad", "operator", "api", "/v1/job/"+chunk+"?namespace=simfleet"), "Permission denied")
		refused(t, alice.Shell, "403", "nomad", "job", "dispatch", "-namespace", "simfleet", "-meta", "attempt=x.1.1", "simfleet-chunk", file)
		refused(t, alice.Shell, "403", "nomad", "job", "run", filepath.Join(testenv.Root(t), "jobs", "simfleet-chunk.nomad.hcl"))
		assert.Contains(t, autoscaler.Must(t, "nomad", "operator", "api", "/v1/allocations?namespace=*"), "simfleet-chunk/")

		for _, id := range []string{"alice.hung", "alice.none"} {
			response, err := web.Post(addrs[0]+"/v1/attempts/"+id+".1.1/progress", "application/json", strings.NewReader(`{"renew": true}`))
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			assert.Equal(t, http.StatusForbidden, response.StatusCode, "progress must not tell whether %s is live", id)
		}
		assert.NotContains(t, bob.Must(t, "simfleet", "status"), "hung")
		assert.Contains(t, alice.Must(t, "simfleet", "status"), "alice.hung")
		assert.Contains(t, operator.Must(t, "simfleet", "status"), "alice.hung")
		refused(t, bob.Shell, "there is no sim", "simfleet", "cancel", "alice.hung")
		refused(t, bob.Shell, "403", "nomad", "job", "stop", "-namespace", "simfleet-alice", hung)
		refused(t, alice.Shell, "has no result", "simfleet", "share", "hung")
		alice.Must(t, "nomad", "job", "stop", "-detach", hung)
		refused(t, alice.Shell, "its Nomad job was stopped", "simfleet", "wait", "hung")
	})

	t.Run("every replica asks for a token", func(t *testing.T) {
		// It sees every tenant's namespace, and is of none.
		c.Admin.Must(t, "nomad", "acl", "policy", "apply", "onlooker", harness.File(t, `namespace "*" { policy = "read" }`))
		onlooker := newMember("onlooker", "")
		for _, addr := range addrs {
			for token, want := range map[string]int{
				"": 401, "no-token": 401, "5e8f3c1a-0000-4000-8000-000000000000": 401, onlooker.token: 403, autoscaler.token: 403, alice.token: 200,
			} {
				code, body := answerTo(t, web, http.MethodGet, addr+"/v1/sims/alice.gear", "Authorization", "Bearer "+token)
				assert.Equal(t, want, code, body)
			}
			for _, path := range []string{"/v1/health", "/v1/queue", "/metrics", "/"} {
				code, _ := answerTo(t, web, http.MethodGet, addr+path)
				assert.Equal(t, http.StatusOK, code, path)
			}
		}
		refused(t, c.Stranger, "set NOMAD_TOKEN", "simfleet", "status", "--addr", list)
		refused(t, alice.With("SIMFLEET_CACERT="), "SIMFLEET_CACERT", "simfleet", "status")
	})

	t.Run("a link opens one report without a token", func(t *testing.T) {
		link := alice.Must(t, "simfleet", "share", "gear")
		for _, target := range []string{link, strings.Replace(link, "index.html", "data.csv", 1)} {
			code, body := answerTo(t, web, http.MethodGet, target)
			assert.Equal(t, http.StatusOK, code)
			assert.Contains(t, body, "Set 6")
		}
		for _, target := range []string{strings.Replace(link, "alice.gear", "bob.gear", 1), strings.Replace(link, "/index", "0/index", 1)} {
			code, _ := answerTo(t, web, http.MethodGet, target)
			assert.Equal(t, http.StatusNotFound, code)
		}
	})

	t.Run("only an operator changes engines", func(t *testing.T) { testOnlyAnOperatorChangesEngines(t, operator.Shell, alice.Shell) })

	t.Run("only an operator changes settings", func(t *testing.T) {
		refused(t, alice.Shell, "only an operator", "simfleet", "config", "set", "paused", "true")
		refused(t, alice.Shell, "only an operator", "simfleet", "config", "set", "--file", harness.File(t, "paused = true"))
		operator.Must(t, "simfleet", "config", "set", "overcommit", "50")
		assert.Equal(t, "50", alice.Must(t, "simfleet", "config", "get", "overcommit"))
	})

	for _, check := range securedChecks {
		t.Run(check.name, func(t *testing.T) { check.run(t, securedCluster{c, alice, bob, operator, web, addrs}) })
	}

	t.Run("no job shows a secret", func(t *testing.T) {
		key, err := os.ReadFile(c.API.Key)
		require.NoError(t, err)
		jobs := alice.Must(t, "nomad", "job", "inspect", "simfleet") + operator.Must(t, "nomad", "job", "inspect", "simfleet-dispatcher")
		variable := c.Admin.Must(t, "nomad", "var", "get", "-namespace", "simfleet", "nomad/jobs/simfleet-dispatcher")
		for _, secret := range []string{consulToken, "test-secret-key", strings.Split(string(key), "\n")[1][:20]} {
			assert.Contains(t, variable, secret)
			assert.NotContains(t, jobs, secret)
		}
		assert.NotContains(t, variable, "NOMAD_TOKEN")
		for _, m := range []member{alice, operator, autoscaler} {
			assert.Contains(t, m.Must(t, "nomad", "operator", "api", "/v1/var/nomad/jobs/simfleet-dispatcher?namespace=simfleet"), "Permission denied")
		}
	})

	t.Run("the autoscaler and the watcher can do their work", func(t *testing.T) {
		node := autoscaler.Must(t, "nomad", "node", "status", "-quiet", "-filter", `Name == "spot-1"`)
		autoscaler.Must(t, "nomad", "node", "eligibility", "-disable", node)
		autoscaler.Must(t, "nomad", "var", "put", "simfleet/autoscaler/spot", "leaving="+node)
		cloud.Notify(time.Now().Add(2 * time.Minute))
		harness.Until(t, "the node is drained", func() bool {
			return strings.Contains(operator.Must(t, "nomad", "node", "status", "-t", "{{ .LastDrain }}", node), "simfleet.notice")
		})
	})

	get := func(path, token string) string {
		_, body := answerTo(t, web, http.MethodGet, addrs[0]+path, "X-Nomad-Token", token)
		return body
	}

	t.Run("everyone is told of a lost chunk job, and a bare install mends it", func(t *testing.T) {
		const alarm = "simfleet-chunk is missing"
		alice.Must(t, "simfleet", "submit", harness.File(t, endless()), "--id", "waits")
		c.Admin.Must(t, "nomad", "job", "stop", "-detach", "-purge", "-namespace", "simfleet", "simfleet-chunk")
		// A change in the pool wakes the leader's watch.
		node := autoscaler.Must(t, "nomad", "node", "status", "-quiet", "-filter", `Name == "spot-1"`)
		c.Admin.Must(t, "nomad", "node", "meta", "apply", "-node-id", node, "woken=1")
		for _, path := range []string{"/v1/health", "/v1/sims/alice.waits", "/v1/queue"} {
			harness.Until(t, path+" has the alarm", func() bool { return strings.Contains(get(path, alice.token), alarm) })
		}
		assert.Contains(t, alice.Must(t, "simfleet", "queue"), alarm)

		// This shell has Consul's management token, and does not know the API's authority.
		out := c.Admin.With("SIMFLEET_CACERT=", "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=").Exec(t, "simfleet", "install")
		require.Zero(t, out.Code, out.Stderr)
		assert.Equal(t, []string{"+ job simfleet-chunk"}, regexp.MustCompile(`(?m)^[-+~] .*`).FindAllString(out.Stderr, -1))
		assert.Contains(t, c.Admin.Must(t, "nomad", "job", "inspect", "-namespace", "simfleet", "simfleet-chunk"), testenv.Binary(t, "simc-standin"))
	})

	t.Run("only an operator reads a service's error", func(t *testing.T) {
		const cause, name = "Permission denied", "nomad: a call has failed"
		c.Admin.Must(t, "nomad", "acl", "policy", "delete", "simfleet-dispatcher")
		for _, path := range []string{"/v1/health", "/v1/sims/alice.waits", "/v1/sims"} {
			harness.Until(t, path+" has the error", func() bool { return strings.Contains(get(path, operator.token), cause) })
			assert.Contains(t, get(path, alice.token), name)
			assert.NotContains(t, get(path, alice.token), cause)
		}
		assert.Contains(t, get("/v1/health", ""), name)
	})
}
