package aws

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"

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

// testUserData runs the script in a directory, with a systemctl that only takes notes.
func testUserData(t *testing.T, d downloads, encoded string) {
	script, err := base64.StdEncoding.DecodeString(encoded)
	require.NoError(t, err)
	assert.Less(t, len(script), 16<<10, "EC2's limit")
	if runtime.GOOS != "linux" {
		t.Skip("the script is for Linux")
	}
	boot := func() (root, output string, err error) {
		root = t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(root, "systemctl"), []byte("#!/bin/sh\necho \"$*\" >>\"$DESTDIR/systemctl.log\""), 0o755))
		cmd := exec.CommandContext(t.Context(), "bash", "-c", string(script))
		cmd.Env = []string{"DESTDIR=" + root, "PATH=" + root + ":" + os.Getenv("PATH")}
		out, err := cmd.CombinedOutput()
		return root, string(out), err
	}

	root, output, err := boot()
	require.NoError(t, err, output)
	read := func(path string) string {
		content, err := os.ReadFile(filepath.Join(root, path))
		require.NoError(t, err)
		return string(content)
	}
	for _, program := range []string{"nomad", "simfleet", "simc"} {
		out, err := exec.Command(filepath.Join(root, "usr/local/bin", program), program).Output()
		require.NoError(t, err)
		assert.Equal(t, program+"\n", string(out))
	}
	assert.Equal(t, nomad.EngineCache, read("etc/nomad.d/engine-cache.hcl"), "copy nomad/engine-cache.hcl into aws/pool.yaml")
	assert.Equal(t, nomad.SpotClient, read("etc/nomad.d/spot-client.hcl"), "copy nomad/spot-client.hcl into aws/pool.yaml")
	assert.Contains(t, read("etc/nomad.d/node.hcl"), `["127.0.0.1:4747"]`)
	assert.Contains(t, read("etc/systemd/system/nomad.service"), "nomad agent -config /etc/nomad.d\n")
	assert.Contains(t, read("systemctl.log"), "enable --now")
	// With local.hcl, the check needs no private address of this host.
	out, err := exec.Command(testenv.Tool(t, "nomad"), "config", "validate",
		filepath.Join(root, "etc/nomad.d"), filepath.Join(testenv.Root(t), "nomad/local.hcl")).CombinedOutput()
	assert.NoError(t, err, "%s", out)

	libraries := filepath.Join(root, "var/lib/simfleet/libraries")
	libc, err := exec.Command("find", libraries, "-type", "f", "-name", "libc.*").Output()
	require.NoError(t, err)
	assert.NotEmpty(t, libc, "the chroot has what a dynamic SimC needs")

	d.put(t, "Simc", "altered")
	root, output, err = boot()
	assert.Error(t, err)
	assert.Contains(t, output, "simc: FAILED")
	assert.NoFileExists(t, filepath.Join(root, "usr/local/bin/simc"))
	assert.NoFileExists(t, filepath.Join(root, "systemctl.log"))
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
