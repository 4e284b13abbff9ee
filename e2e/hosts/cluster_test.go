//go:build hosts

package hosts

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// The hosts, as the README names them.
var (
	servers   = []string{"10.0.0.5", "10.0.0.6", "10.0.0.7"}
	spotNodes = []string{"10.0.0.11", "10.0.0.12"}
)

const s3Host = "10.0.0.20"

// oneThread is for `bootstrap up`. With it, a sim has the numbers of a bare run, whatever cores this machine has.
const oneThread = "-- --threads=1"

// realEngine, if set, is FellowSimc, which then runs the first sim in place of the stand-in.
var realEngine = os.Getenv("SIMFLEET_TEST_SIMC")

// What the hosts need because they share a few overloaded cores, and a small file system.
const (
	smallHost = `client {
  cpu_total_compute        = 4000
  gc_disk_usage_threshold  = 100
  gc_inode_usage_threshold = 100
}
`
	patientNomad = `server {
  raft_multiplier = 3
  heartbeat_grace = "30s"
  num_schedulers  = 1
}
`
)

// newBareHosts starts an S3 server and hosts that have nothing but Nomad. The operator
// has a release archive, SimC as ~/simc, and the keys for S3.
func newBareHosts(t *testing.T, hosts ...string) *network {
	n := newNetwork(t)
	n.vars = append(n.vars, "AWS_ACCESS_KEY_ID=first", "AWS_SECRET_ACCESS_KEY=first-secret")
	n.boot(t, s3Host, "weed")
	n.on(t, s3Host, `mkdir /var/lib/s3; cd /var/lib/s3
setsid weed -logtostderr server -s3 -dir=. -ip=`+s3Host+` -ip.bind=`+s3Host+` -master.telemetry=false -s3.port.iceberg=0 \
  -master.volumeSizeLimitMB=256 -volume.max=100 -volume.minFreeSpace=0 </dev/null >/run/s3.log 2>&1 &`)
	for _, host := range hosts {
		n.boot(t, host, "nomad")
	}

	engine, example := testenv.Binary(t, "simc-standin"), "gear.simc"
	if realEngine != "" {
		engine, example = realEngine, "fellowship.simc"
	}
	require.NoError(t, os.Symlink(engine, filepath.Join(n.home, "simc")))
	// With Consul in its bin/, that comes over ssh. The hosts could not download it.
	writeRelease(t, filepath.Join(n.home, "simfleet_test_linux_amd64.tar.gz"), map[string]string{
		"bin/simfleet":       testenv.Binary(t, "simfleet"),
		"bin/consul":         testenv.Tool(t, "consul"),
		"examples/gear.simc": filepath.Join(testenv.Root(t), "examples", example),
	})
	n.write(t, "cluster/custom/server/nomad.d/test.hcl", smallHost+patientNomad)
	n.write(t, "cluster/custom/spot/nomad.d/test.hcl", smallHost)
	n.until(t, ": </dev/tcp/"+s3Host+"/8333")
	n.configureS3(t, "first", s3Rights)
	return n
}

// configureS3 adds or deletes the user whose access key is key, and whose secret key is KEY-secret.
func (n *network) configureS3(t *testing.T, key, flags string) {
	n.weedShell(t, fmt.Sprintf("s3.configure -user=%s -access_key=%[1]s -secret_key=%[1]s-secret %s -apply", key, flags))
}

// weedShell gives the S3 server one of its administrator's commands.
func (n *network) weedShell(t *testing.T, command string) {
	n.until(t, ssh(s3Host, "echo "+command+" | weed shell -master="+s3Host+":9333 -filer="+s3Host+":8888"))
}

const s3Rights = "-actions=Admin,Read,Write,List"

// writeRelease writes an archive with the layout of `make dist`, and the given files by their names in it.
func writeRelease(t *testing.T, path string, sources map[string]string) {
	file, err := os.Create(path)
	require.NoError(t, err)
	zipper, err := gzip.NewWriterLevel(file, gzip.NoCompression)
	require.NoError(t, err)
	writer := tar.NewWriter(zipper)
	for name, source := range sources {
		content, err := os.ReadFile(source)
		require.NoError(t, err)
		require.NoError(t, writer.WriteHeader(&tar.Header{Name: "simfleet_test_linux_amd64/" + name, Mode: 0o755, Size: int64(len(content))}))
		_, err = writer.Write(content)
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())
	require.NoError(t, zipper.Close())
	require.NoError(t, file.Close())
}

// readmeCommands returns the lines of the README's block that deploys a cluster.
func readmeCommands(t *testing.T) []string {
	readme, err := os.ReadFile(filepath.Join(testenv.Root(t), "README.md"))
	require.NoError(t, err)
	for _, block := range strings.Split(string(readme), "```sh\n")[1:] {
		if block, _, _ = strings.Cut(block, "\n```"); strings.Contains(block, "simfleet bootstrap init") {
			return strings.Split(strings.ReplaceAll(block, "\\\n", ""), "\n")
		}
	}
	require.FailNow(t, "the README has no block with `simfleet bootstrap init`")
	return nil
}

// simfleet returns the script for one command, with the operator's variables as they are when it runs.
func simfleet(args string) string { return ". cluster/env; bin/simfleet " + args }

// slowInput takes about half a second for each set, and gives the same numbers however it is cut.
func slowInput(sets int) string {
	return harness.Input(sets, "deterministic=1", "iterations=50", "standin_iteration_time=10ms")
}

// submit starts a sim of slowInput.
func (n *network) submit(t *testing.T, id string, sets, chunkSize int) {
	n.write(t, id+".simc", slowInput(sets))
	n.must(t, simfleet(fmt.Sprintf("submit %s.simc --id %[1]s --chunk-size %d", id, chunkSize)))
}

func (n *network) status(t *testing.T, id string) (status api.Status) {
	require.NoError(t, json.Unmarshal([]byte(n.must(t, simfleet("status --json "+id))), &status))
	return status
}

// requireWhole waits for a sim from submit, and compares its result with that of one bare run.
func (n *network) requireWhole(t *testing.T, id string, sets int) {
	n.must(t, simfleet("fetch "+id+" --out "+id))
	whole := harness.Whole(t, strings.Replace(slowInput(sets), "standin_iteration_time=10ms", "", 1))
	harness.RequireEqual(t, whole, harness.ReadReport(t, filepath.Join(n.home, id, "data.json")))
}
