package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// Secured is Nomad, with one spot node, and Consul, both with ACLs and mutual
// TLS, and an S3 server. Nothing of simfleet is installed.
type Secured struct {
	// Admin has the management tokens of both, and the keys for S3.
	Admin Shell
	// Stranger can reach Nomad and trusts API, but has no token.
	Stranger Shell
	// API is a certificate for the dispatcher.
	API agents.Certificate
	// Spot is the spot node.
	Spot *agents.Nomad
}

// StartSecured runs a Secured that ends with the test. Nomad, Consul and the API each
// have a certificate authority of their own.
func StartSecured(t testing.TB) Secured {
	t.Helper()
	// The path of t.TempDir is too long for the Unix socket of Nomad's task API.
	dir, err := os.MkdirTemp("/tmp", "simfleet-")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	for _, args := range [][]string{
		{"nomad", "ca", "create"}, {"nomad", "cert", "create", "-server"}, {"nomad", "cert", "create", "-client"}, {"nomad", "cert", "create", "-cli"},
		{"consul", "ca", "create"}, {"consul", "cert", "create", "-server"}, {"consul", "cert", "create", "-cli"},
		{"nomad", "ca", "create", "-name-constraint", "-domain", "simfleet"}, {"nomad", "cert", "create", "-server", "-domain", "simfleet"},
	} {
		cmd := exec.CommandContext(t.Context(), testenv.Tool(t, args[0]), append([]string{"tls"}, args[1:]...)...)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%v\n%s", args, out)
	}
	certificate := func(domain, name string) agents.Certificate {
		return agents.Certificate{CA: filepath.Join(dir, domain+"-agent-ca.pem"), Cert: filepath.Join(dir, name+".pem"), Key: filepath.Join(dir, name+"-key.pem")}
	}

	p := testenv.Ports(t, 7)
	consul := agents.NewConsul(testenv.Tool(t, "consul"), filepath.Join(dir, "consul"), agents.ConsulPorts{HTTP: p[0], RPC: p[1], Serf: p[2]})
	server := agents.NewNomadDev(testenv.Tool(t, "nomad"), filepath.Join(dir, "stable"), agents.NomadPorts{HTTP: p[3], RPC: p[4], Serf: p[5]})
	spot := server.NewClient("spot-1", filepath.Join(dir, "spot-1"), p[6])
	consul.Secure(certificate("consul", "dc1-server-consul-0"))
	server.Secure(certificate("nomad", "global-server-nomad"))
	spot.Secure(certificate("nomad", "global-client-nomad"))
	for _, agent := range []agents.Service{consul, server, spot} {
		t.Cleanup(func() { assert.NoError(t, agent.Close()) })
		require.NoError(t, agent.Start(t.Context()))
	}

	s := Secured{API: certificate("simfleet", "global-server-simfleet"), Spot: spot}
	variables := func(service string, c agents.Certificate) []string {
		return []string{service + "_CACERT=" + c.CA, service + "_CLIENT_CERT=" + c.Cert, service + "_CLIENT_KEY=" + c.Key}
	}
	s.Stranger = Shell{Vars: variables("NOMAD", certificate("nomad", "global-cli-nomad"))}.
		With("NOMAD_ADDR="+server.Addr, "NOMAD_TOKEN=", "NOMAD_NAMESPACE=", "SIMFLEET_ADDR=", "SIMFLEET_CACERT="+s.API.CA)
	s3 := testenv.S3(t)
	s.Admin = s.Stranger.With(variables("CONSUL", certificate("consul", "dc1-cli-consul-0"))...).
		With("CONSUL_HTTP_ADDR="+consul.Addr, "AWS_ENDPOINT_URL="+s3.Endpoint, "AWS_ACCESS_KEY_ID="+s3.AccessKey, "AWS_SECRET_ACCESS_KEY="+s3.SecretKey)
	for tool, variable := range map[string]string{"nomad": "NOMAD_TOKEN", "consul": "CONSUL_HTTP_TOKEN"} {
		var out Output
		Until(t, tool+" has ACLs", func() bool {
			out = s.Admin.Exec(t, tool, "acl", "bootstrap")
			return out.Code == 0
		})
		s.Admin = s.Admin.With(variable + "=" + Secret(t, out.Stdout))
	}
	Until(t, "both nodes are ready", func() bool { return strings.Count(s.Admin.Must(t, "nomad", "node", "status"), " ready") == 2 })
	return s
}

// With returns a shell that has further variables.
func (s Shell) With(vars ...string) Shell { return Shell{Vars: slices.Concat(s.Vars, vars)} }

// Getenv returns the value that the shell gives a variable, or "".
func (s Shell) Getenv(key string) string {
	for _, entry := range slices.Backward(s.Vars) {
		if value, ok := strings.CutPrefix(entry, key+"="); ok {
			return value
		}
	}
	return ""
}

var secretID = regexp.MustCompile(`Secret ?ID[\s:=]+([0-9a-f-]{36})`)

// Secret finds the token in what Nomad or Consul prints on creating one.
func Secret(t testing.TB, output string) string {
	t.Helper()
	match := secretID.FindStringSubmatch(output)
	require.NotNil(t, match, output)
	return match[1]
}
