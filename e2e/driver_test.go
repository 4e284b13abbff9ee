package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/commands/doctor"
	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
	"github.com/simfleet/simfleet/jobs"
)

// nodeFiles are the programs of a spot node, and a server from which to download them.
type nodeFiles struct{ root, bin, server string }

func newNodeFiles(t *testing.T) nodeFiles {
	root := t.TempDir()
	f := nodeFiles{root: root, bin: filepath.Join(root, "usr/local/bin")}
	require.NoError(t, os.MkdirAll(f.bin, 0o755))
	for name, built := range map[string]string{"simfleet": "simfleet", "simc": "simc-standin"} {
		harness.Shell{}.Must(t, "cp", testenv.Binary(t, built), filepath.Join(f.bin, name))
	}
	server := httptest.NewServer(http.FileServer(http.Dir(f.bin)))
	t.Cleanup(server.Close)
	f.server = server.URL
	return f
}

// url names one program, with the checksum of another or the same.
func (f nodeFiles) url(t *testing.T, name, summed string) string {
	program, err := os.ReadFile(filepath.Join(f.bin, summed))
	require.NoError(t, err)
	return fmt.Sprintf("%s/%s?checksum=sha256:%x", f.server, name, sha256.Sum256(program))
}

func (f nodeFiles) engineCache() string { return filepath.Join(f.root, "var/lib/simfleet/engines") }

// hog is an engine that only fills 512 MB.
const hog = "#!/bin/sh\nexec /bin/dd if=/dev/zero of=/dev/null bs=512M count=1\n"

// join starts a node that has only the exec driver, with the hog as /hog in its chroot.
func (f nodeFiles) join(t *testing.T, server *agents.Nomad) {
	libraries := filepath.Join(f.root, "var/lib/simfleet/libraries")
	require.NoError(t, os.MkdirAll(libraries, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(libraries, "hog"), []byte(hog), 0o755))
	harness.Shell{}.Must(t, "sh", "-c", `cp -L --parents /bin/sh /bin/dd $(ldd "$1"/* /bin/sh /bin/dd | grep -o '/[^ ]* (0x' | cut -d' ' -f1 | sort -u) "$0"`, libraries, f.bin)

	harness.Shell{}.Must(t, "install", "-d", "-o", "nobody", "-m", "700", f.engineCache())

	node := server.NewExecClient("spot-1", t.TempDir(), f.root, testenv.Ports(t, 1)[0])
	t.Cleanup(func() { assert.NoError(t, node.Close()) })
	require.NoError(t, node.Start(t.Context()))
}

func TestDrivers(t *testing.T) {
	t.Parallel()
	nomad, consul, s3, files := testenv.Nomad(t), testenv.Consul(t), testenv.S3(t), newNodeFiles(t)
	shell := harness.Shell{Vars: []string{
		"SIMFLEET_ADDR=", "NOMAD_ADDR=" + nomad.Addr, "CONSUL_HTTP_ADDR=" + consul.Addr,
		"AWS_ENDPOINT_URL=" + s3.Endpoint, "AWS_ACCESS_KEY_ID=" + s3.AccessKey, "AWS_SECRET_ACCESS_KEY=" + s3.SecretKey,
	}}
	simfleetURL, simcURL, wrongURL := files.url(t, "simfleet", "simfleet"), files.url(t, "simc", "simc"), files.url(t, "simc", "simfleet")
	install := []string{"install", "--binary", simfleetURL, "--threads", "1", "--slot-network", "slot", "--ports", strconv.Itoa(testenv.Ports(t, 1)[0])}
	byHand := func(t *testing.T, verb string, variables ...string) harness.Output {
		args := strings.Fields(verb)
		for _, variable := range variables {
			args = append(args, "-var", variable)
		}
		return shell.Exec(t, "nomad", append(args, filepath.Join(testenv.Root(t), "jobs", jobs.ChunkID+".nomad.hcl"))...)
	}

	t.Run("a URL needs its own checksum", func(t *testing.T) {
		for simc, want := range map[string]string{files.server + "/simc": "checksum=sha256:", wrongURL: "correct the checksum"} {
			out := shell.Exec(t, "simfleet", slices.Concat(install, []string{"--simc", simc})...)
			assert.Equal(t, 2, out.Code)
			assert.Contains(t, out.Stderr, want)
		}
		out := byHand(t, "job validate", "simc="+files.server+"/simc")
		assert.Equal(t, 1, out.Code)
		assert.Contains(t, out.Stderr, "checksum=sha256:")
	})

	shell.Must(t, "simfleet", slices.Concat(install, []string{"--driver", "docker", "--image", "simc:1", "--simc", simcURL})...)

	t.Run("docker", func(t *testing.T) {
		assert.Contains(t, shell.Must(t, "nomad", "job", "inspect", jobs.ChunkID), `"image": "simc:1"`)
		for _, programs := range [][]string{nil, {"binary=" + simfleetURL, "simc=" + simcURL}} {
			out := byHand(t, "job validate", append(programs, "driver=docker", "image=simc:1")...)
			assert.Zero(t, out.Code, out.Stderr)
		}
		out := shell.Exec(t, "simfleet", slices.Concat(install, []string{"--driver", "docker", "--reset", "image"})...)
		assert.Equal(t, 2, out.Code)
		assert.Contains(t, out.Stderr, "needs an image")
	})

	t.Run("exec", func(t *testing.T) {
		if runtime.GOOS != "linux" || os.Geteuid() != 0 {
			t.Skip("NOT TESTED: Nomad's exec driver needs root on Linux. To test it: sudo -E go test ./e2e -run TestDrivers")
		}
		files.join(t, nomad)
		input := exact(4)
		for id, programs := range map[string][]string{
			"downloaded":  {"--simc", simcURL, "--reset", "chunk-binary"},
			"on-the-node": {"--chunk-binary", "/usr/local/bin/simfleet", "--simc", "/usr/local/bin/simc"},
		} {
			shell.Must(t, "simfleet", slices.Concat(install, programs, []string{"--driver", "exec"})...)
			shell.Must(t, "simfleet", "submit", harness.File(t, input), "--id", id, "--chunk-size", "2")
			harness.RequireEqual(t, harness.Whole(t, input), shell.Fetch(t, id))
		}

		// The node has no SimC. Without a volume each chunk fetches the engine, and with one the node keeps it.
		noSimc := slices.Concat(install, []string{"--driver", "exec", "--chunk-binary", "/usr/local/bin/simfleet", "--simc", "/none"})
		shell.Must(t, "simfleet", noSimc...)
		shell.Must(t, "simfleet", "engine", "add", "nightly", filepath.Join(files.bin, "simc"), "--default")
		diagnose(t, shell).expect(t, doctor.Engine, doctor.Warning, "each chunk fetches", "--engine-volume")
		shell.Must(t, "simfleet", append(noSimc, "--engine-volume", "engines")...)
		shell.Must(t, "simfleet", "submit", harness.File(t, input), "--id", "pinned", "--chunk-size", "2")
		harness.RequireEqual(t, harness.Whole(t, input), shell.Fetch(t, "pinned"))
		assert.FileExists(t, filepath.Join(files.engineCache(), shell.Status(t, "pinned").Engine.Hash, "simc"))
		d := diagnose(t, shell)
		d.expect(t, doctor.Pool, doctor.OK, "1 of the 1 nodes", "")
		d.expect(t, doctor.Nodes, doctor.OK, "spot-1: a sim ran", "")
		shell.Must(t, "simfleet", "engine", "default", "--none")
		shell.Must(t, "simfleet", slices.Concat(install, []string{"--driver", "exec", "--chunk-binary", "/usr/local/bin/simfleet", "--simc", "/usr/local/bin/simc"})...)

		// The one node with this driver is a spot node, so the other jobs move there.
		shell.Must(t, "nomad", "job", "stop", "-purge", jobs.DispatcherID)
		for source, variables := range map[string][]string{
			jobs.Submit: nil,
			jobs.Dispatcher: {
				"-var=binary=" + simfleetURL, fmt.Sprint("-var=ports=", testenv.Ports(t, 1)),
				"-var=nomad_addr=" + nomad.Addr, "-var=consul_addr=" + consul.Addr, "-var=s3_endpoint=" + s3.Endpoint,
			},
		} {
			moved := harness.File(t, strings.Replace(source, `node_pool = "default"`, `node_pool = "spot"`, 1))
			shell.Must(t, "nomad", slices.Concat([]string{"job", "run", "-detach", "-var=driver=exec"}, variables, []string{moved})...)
		}
		shell.Dispatch(t, harness.File(t, input), "id=all-in-chroots")
		harness.Until(t, "the sim is accepted", func() bool { return shell.Exec(t, "simfleet", "status", "all-in-chroots").Code == 0 })
		harness.RequireEqual(t, harness.Whole(t, input), shell.Fetch(t, "all-in-chroots"))

		shell.Must(t, "simfleet", slices.Concat(install, []string{"--driver", "exec", "--chunk-binary", "/usr/local/bin/simfleet", "--simc", "/hog", "--memory", "128"},
			[]string{"--service-driver", "raw_exec"})...)
		out := shell.Exec(t, "simfleet", "run", harness.File(t, exact(0)), "--out", t.TempDir())
		assert.Equal(t, 1, out.Code)
		assert.Contains(t, out.Stderr, "lack of memory")

		// A file may change after `simfleet install` has checked it, so Nomad must check too.
		require.Zero(t, byHand(t, "job run", "driver=exec", "slot_network=slot", "simc="+wrongURL).Code)
		diagnose(t, shell).expect(t, doctor.Engine, doctor.Fault, "Checksums did not match", "checksum")
	})
}
