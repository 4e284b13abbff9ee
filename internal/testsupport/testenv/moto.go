package testenv

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/simfleet/simfleet/internal/local/agents"
)

// MotoServer answers like AWS, and keeps its state in memory.
type MotoServer struct {
	*agents.Process
	// Addr is the endpoint of every AWS API.
	Addr string
}

// Moto starts a moto server that ends with the test.
//
// Moto fetches some URLs that requests name, and has an AWS client of its own.
// All such traffic goes to a proxy that fails the test, and the client asks no
// metadata service for keys.
func Moto(t testing.TB) *MotoServer {
	t.Helper()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("moto tried to reach %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(proxy.Close)

	dir, port := t.TempDir(), Ports(t, 1)[0]
	addr := agents.URL(port)
	process := agents.NewProcess(agents.Program{
		Name: "moto", Dir: dir, Binary: Tool(t, "moto_server"), Ports: []int{port},
		Args: []string{"--host", "127.0.0.1", "--port", strconv.Itoa(port)},
		Env: []string{
			"http_proxy=" + proxy.URL,
			"https_proxy=" + proxy.URL,
			"AWS_EC2_METADATA_DISABLED=true",
			"AWS_CONFIG_FILE=" + dir + "/absent",
			"AWS_SHARED_CREDENTIALS_FILE=" + dir + "/absent",
			"DOCKER_HOST=unix://" + dir + "/absent.sock",
		},
		Ready: func(ctx context.Context) error { return agents.Probe(ctx, addr+"/moto-api/data.json", "") },
	})
	return start(t, &MotoServer{Process: process, Addr: addr})
}

// AWSKeys replaces the developer's AWS settings with made-up keys until the
// test ends, which therefore cannot be parallel.
func AWSKeys(t testing.TB) {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	absent := filepath.Join(t.TempDir(), "absent")
	t.Setenv("AWS_CONFIG_FILE", absent)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", absent)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_ACCESS_KEY_ID", "test-access-key")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "test-secret-key")
}
