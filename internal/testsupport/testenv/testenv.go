// Package testenv gives a test real services of its own, and the project's
// binaries. A missing tool fails the test: a skip would pass for a success.
package testenv

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/local/agents"
)

// Consul starts a Consul server that ends with the test.
func Consul(t testing.TB) *agents.Consul {
	t.Helper()
	ports := Ports(t, 3)
	return start(t, agents.NewConsul(Tool(t, "consul"), t.TempDir(), agents.ConsulPorts{HTTP: ports[0], RPC: ports[1], Serf: ports[2]}))
}

// Nomad starts a `nomad agent -dev` that ends, with its tasks, with the test.
// Its one node is in the default pool.
func Nomad(t testing.TB) *agents.Nomad {
	t.Helper()
	ports := Ports(t, 3)
	return start(t, agents.NewNomadDev(Tool(t, "nomad"), t.TempDir(), agents.NomadPorts{HTTP: ports[0], RPC: ports[1], Serf: ports[2]}))
}

// SpotNode joins a node of the pool "spot" to server, until the test ends.
func SpotNode(t testing.TB, server *agents.Nomad, name string) *agents.Nomad {
	t.Helper()
	node := start(t, server.NewClient(name, t.TempDir(), Ports(t, 1)[0]))
	require.NoError(t, server.AwaitNode(t.Context(), name))
	return node
}

// S3 starts the embedded S3 server of `simfleet dev`, with no buckets, until
// the test ends.
func S3(t testing.TB) *agents.S3 {
	t.Helper()
	return start(t, agents.NewS3(t.TempDir(), Ports(t, 1)[0], "test-access-key", "test-secret-key"))
}

// S3Client connects to a server from S3 or SeaweedFS.
func S3Client(t testing.TB, access agents.S3Access) *minio.Client {
	t.Helper()
	client, err := minio.New(strings.TrimPrefix(access.Endpoint, "http://"), &minio.Options{
		Creds:  credentials.NewStaticV4(access.AccessKey, access.SecretKey, ""),
		Region: agents.S3Region,
	})
	require.NoError(t, err)
	return client
}

func start[S agents.Service](t testing.TB, service S) S {
	t.Helper()
	t.Cleanup(func() { assert.NoError(t, service.Close()) })
	require.NoError(t, service.Start(t.Context()))
	return service
}

// Ports returns n free loopback ports.
func Ports(t testing.TB, n int) []int {
	t.Helper()
	ports, err := agents.FreePorts(n)
	require.NoError(t, err)
	return ports
}

var root = sync.OnceValues(func() (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(goMod))), err
})

// Root returns the project's top directory.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := root()
	require.NoError(t, err)
	return dir
}

// Tool returns the path of a program in the project's bin/ or on PATH.
func Tool(t testing.TB, name string) string {
	t.Helper()
	if path, err := exec.LookPath(filepath.Join(Root(t), "bin", name)); err == nil {
		return path
	}
	path, err := exec.LookPath(name)
	require.NoError(t, err, "%s is neither in bin/ nor on PATH: run `make test-tools`", name)
	return path
}

var binaries = map[string]func() (string, error){
	"simfleet":     sync.OnceValues(func() (string, error) { return build("simfleet", ".") }),
	"simc-standin": sync.OnceValues(func() (string, error) { return build("simc-standin", "./cmd/simc-standin") }),
	"jobprobe":     sync.OnceValues(func() (string, error) { return build("jobprobe", "./internal/testsupport/testenv/jobprobe") }),
}

// Binary returns the path of "simfleet", "simc-standin" or "jobprobe", built
// from the present source once for each test process. All are in one directory,
// beside links to the Nomad and Consul of bin/, which `simfleet dev` finds there.
func Binary(t testing.TB, name string) string {
	t.Helper()
	require.Contains(t, binaries, name)
	path, err := binaries[name]()
	require.NoError(t, err)
	return path
}

// build writes to bin/test, which all test processes share, so that only the
// first of them has to link.
func build(name, pkg string) (string, error) {
	top, err := root()
	if err != nil {
		return "", err
	}
	path := filepath.Join(top, "bin", "test", name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()

	for _, tool := range []string{"nomad", "consul"} {
		err := os.Symlink(filepath.Join("..", tool), filepath.Join(filepath.Dir(path), tool))
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return "", err
		}
	}
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", path, pkg)
	cmd.Dir = top
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", name, err, out)
	}
	return path, nil
}
