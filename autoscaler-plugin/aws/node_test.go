package aws

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/testsupport/testenv"
	"github.com/simfleet/simfleet/nomad"
)

// downloads serves the programs of a node, each of which prints its name when given it.
type downloads struct{ dir, addr string }

func newDownloads(t *testing.T) downloads {
	d := downloads{dir: t.TempDir()}
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	file, err := w.Create("nomad")
	require.NoError(t, err)
	fmt.Fprint(file, "#!/bin/sh\necho nomad")
	require.NoError(t, w.Close())
	d.put(t, "Nomad", archive.String())
	d.put(t, "Simfleet", "#!/bin/sh\necho simfleet")
	dynamic, err := os.ReadFile("/bin/echo")
	require.NoError(t, err)
	d.put(t, "Simc", string(dynamic))
	server := httptest.NewServer(http.FileServer(http.Dir(d.dir)))
	t.Cleanup(server.Close)
	d.addr = server.URL
	return d
}

func (d downloads) put(t *testing.T, name, content string) {
	require.NoError(t, os.WriteFile(filepath.Join(d.dir, name), []byte(content), 0o600))
}

// url has a query that a shell would not leave alone.
func (d downloads) url(name string) string { return d.addr + "/" + name + "?a=$(false)&b=[1]" }

func (d downloads) sum(t *testing.T, name string) string {
	content, err := os.ReadFile(filepath.Join(d.dir, name))
	require.NoError(t, err)
	return fmt.Sprintf("%x", sha256.Sum256(content))
}

// boot runs user data with DESTDIR set to a new directory. There, the file "calls" lists
// the calls of programs that would change this machine. Each of those then runs its
// script in standIns, if it has one.
func boot(t *testing.T, script string, standIns map[string]string) (root, output string, err error) {
	root = t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(root, "etc/sysconfig"), 0o700))
	for _, program := range []string{"systemctl", "dnf", "aws", "sleep"} {
		standIn := fmt.Sprintf("#!/bin/sh\necho \"%s $*\" >>\"$DESTDIR/calls\"\n%s", program, standIns[program])
		require.NoError(t, os.WriteFile(filepath.Join(root, program), []byte(standIn), 0o755))
	}
	// A script that never succeeds would try for ever.
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", "-c", script)
	cmd.Env = []string{"DESTDIR=" + root, "PATH=" + root + ":" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	return root, string(out), err
}

func readIn(t *testing.T, root, path string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(root, path))
	require.NoError(t, err)
	return string(content)
}

func assertHasLibrary(t *testing.T, root, pattern string) {
	t.Helper()
	found, err := exec.Command("find", filepath.Join(root, "var/lib/simfleet/libraries"), "-type", "f", "-name", pattern).Output()
	require.NoError(t, err)
	assert.NotEmpty(t, found, "the chroot has what a dynamic SimC needs")
}

// testUserData runs the script of aws/pool.yaml.
func testUserData(t *testing.T, d downloads, script string) {
	root, output, err := boot(t, script, nil)
	require.NoError(t, err, output)
	read := func(path string) string { return readIn(t, root, path) }
	for _, program := range []string{"nomad", "simfleet", "simc"} {
		out, err := exec.Command(filepath.Join(root, "usr/local/bin", program), program).Output()
		require.NoError(t, err)
		assert.Equal(t, program+"\n", string(out))
	}
	assert.Equal(t, nomad.EngineCache, read("etc/nomad.d/engine-cache.hcl"), "copy nomad/engine-cache.hcl into aws/pool.yaml")
	assert.Equal(t, nomad.SpotClient, read("etc/nomad.d/spot-client.hcl"), "copy nomad/spot-client.hcl into aws/pool.yaml")
	assert.Contains(t, read("etc/nomad.d/node.hcl"), `["127.0.0.1:4747"]`)
	assert.Contains(t, read("etc/systemd/system/nomad.service"), "nomad agent -config /etc/nomad.d\n")
	assert.Contains(t, read("calls"), "enable --now")
	// With local.hcl, the check needs no private address of this host.
	out, err := exec.Command(testenv.Tool(t, "nomad"), "config", "validate",
		filepath.Join(root, "etc/nomad.d"), filepath.Join(testenv.Root(t), "nomad/local.hcl")).CombinedOutput()
	assert.NoError(t, err, "%s", out)

	assertHasLibrary(t, root, "libc.*")

	d.put(t, "Simc", "altered")
	root, output, err = boot(t, script, nil)
	assert.Error(t, err)
	assert.Contains(t, output, "simc: FAILED")
	assert.NoFileExists(t, filepath.Join(root, "usr/local/bin/simc"))
	assert.NoFileExists(t, filepath.Join(root, "calls"))
}

func TestTheNodesIAMPolicyAllowsExactlyTheWatchersCalls(t *testing.T) {
	find := func(pattern, path string) (names []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(shipped(t, path), -1) {
			names = append(names, match[1])
		}
		require.NotEmpty(t, names, path)
		return names
	}
	assert.ElementsMatch(t, find(`autoscaling\.(\w+)Input\b`, "internal/node/spotwatch/ec2.go"), find(`"autoscaling:(\w+)"`, "aws/node-policy.json"))
}
