package agents

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/simfleet/simfleet/nomad"
)

// ConsulPorts are the ports of a Consul server.
type ConsulPorts struct {
	HTTP int `json:"http"`
	RPC  int `json:"rpc"`
	Serf int `json:"serf"`
}

// Consul is a single Consul server whose data survives any kind of end.
type Consul struct {
	Process
	// Addr is the URL of the HTTP API.
	Addr string
}

// NewConsul describes a server that lives in dir, an absolute path.
func NewConsul(binary, dir string, ports ConsulPorts) *Consul {
	c := &Consul{Addr: URL(ports.HTTP)}
	c.Process = Process{
		name: "consul", dir: dir, binary: binary,
		ports: []int{ports.HTTP, ports.RPC, ports.Serf},
		prepare: func(ctx context.Context) ([]string, []string, error) {
			overrides, err := consulPortsConfig(ctx, binary, ports)
			if err != nil {
				return nil, nil, err
			}
			data := filepath.Join(dir, "data")
			if err := forgetLastSeen(data); err != nil {
				return nil, nil, err
			}
			configs, err := writeConfigs(dir, "-config-file", nomad.LocalConsul, overrides)
			return append([]string{"agent", "-data-dir", data}, configs...), nil, err
		},
		// A session needs a leader, and the node's health check in the catalog.
		ready: func(ctx context.Context) error {
			return Probe(ctx, c.Addr+"/v1/health/node/simfleet?consistent", `"passing"`)
		},
	}
	return c
}

// forgetLastSeen lets a server start however long it has been down. Current versions note the time in a file, and
// refuse to start once that is older than server_rejoin_age_max, to protect the other servers. There are none here. Raising
// the limit would not do for all versions, because the older ones reject the key.
func forgetLastSeen(dataDir string) error {
	return os.RemoveAll(filepath.Join(dataDir, "server_metadata.json"))
}

func consulPortsConfig(ctx context.Context, binary string, ports ConsulPorts) (string, error) {
	out, err := exec.CommandContext(ctx, binary, "version").Output()
	if err != nil {
		return "", fmt.Errorf("%s version: %w", binary, err)
	}
	var major, minor int
	if _, err := fmt.Sscanf(string(out), "Consul v%d.%d", &major, &minor); err != nil {
		return "", fmt.Errorf("%s does not seem to be Consul: its version is %.80q", binary, out)
	}
	config := fmt.Sprintf("ports {\n  http = %d\n  server = %d\n  serf_lan = %d\n", ports.HTTP, ports.RPC, ports.Serf)
	// Since 1.14 a server opens a gRPC TLS port by default. Older versions refuse the key.
	if major > 1 || minor >= 14 {
		config += "  grpc_tls = -1\n"
	}
	return config + "}\n", nil
}
