package agents

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/simfleet/simfleet/nomad"
)

// NomadPorts are the ports of a Nomad server. A client has only an HTTP port.
type NomadPorts struct {
	HTTP int `json:"http"`
	RPC  int `json:"rpc"`
	Serf int `json:"serf"`
}

// Nomad is a Nomad agent: `nomad agent -dev`, or a client that joins one.
type Nomad struct {
	Process
	// Addr is the URL of the HTTP API.
	Addr string

	rpcPort int
}

// NewNomadDev describes a `nomad agent -dev` that lives in dir, an absolute
// path: the server, and one node of the default pool. It forgets everything
// when it ends, so each start first kills the tasks that it no longer knows.
func NewNomadDev(binary, dir string, ports NomadPorts) *Nomad {
	n := &Nomad{Addr: URL(ports.HTTP), rpcPort: ports.RPC}
	n.Process = Process{
		name: "stable", // as opposed to the spot nodes
		dir:  dir, binary: binary,
		ports: []int{ports.HTTP, ports.RPC, ports.Serf},
		prepare: func(context.Context) ([]string, []string, error) {
			if err := n.wipeStopped(); err != nil {
				return nil, nil, err
			}
			// No data_dir: with one, -dev keeps its state.
			overrides := fmt.Sprintf("ports {\n  http = %d\n  rpc = %d\n  serf = %d\n}\n", ports.HTTP, ports.RPC, ports.Serf)
			return n.configure([]string{"agent", "-dev"}, nomad.DevServer, overrides)
		},
		ready: func(ctx context.Context) error { return n.nodeReady(ctx, n.name) },
	}
	return n
}

// NewClient describes a spot node that joins n and lives in dir, an absolute path. Its
// Start returns once the agent answers, even if the server is down: use AwaitNode to
// wait until it has joined. Started again, it is the same node, and takes up the tasks
// that kept running.
func (n *Nomad) NewClient(name, dir string, httpPort int) *Nomad {
	return NewNomadClient(n.binary, name, dir, ClientConfig{HTTPPort: httpPort, ServerPort: n.rpcPort})
}

// RPCPort returns the port at which clients join the server n.
func (n *Nomad) RPCPort() int { return n.rpcPort }

// ClientConfig is what differs from one spot node to the next.
type ClientConfig struct {
	// HTTPPort is the port of this client's API.
	HTTPPort int
	// ServerPort is the RPC port of the server.
	ServerPort int
	// Meta becomes the node's meta.
	Meta map[string]string
}

// NewNomadClient is NewClient for a server that another program has started.
func NewNomadClient(binary, name, dir string, cfg ClientConfig) *Nomad {
	c := &Nomad{Addr: URL(cfg.HTTPPort)}
	c.Process = Process{
		name: name, dir: dir, binary: binary,
		ports: []int{cfg.HTTPPort},
		prepare: func(context.Context) ([]string, []string, error) {
			var meta strings.Builder
			for key, value := range cfg.Meta {
				fmt.Fprintf(&meta, "    %q = %q\n", key, value)
			}
			overrides := fmt.Sprintf("data_dir = %q\nports {\n  http = %d\n}\nclient {\n  servers = [%q]\n  meta {\n%s  }\n}\n",
				c.dataDir(), cfg.HTTPPort, hostPort(cfg.ServerPort), &meta)
			return c.configure([]string{"agent"}, nomad.SpotClient, overrides)
		},
		ready: func(ctx context.Context) error { return Probe(ctx, c.Addr+"/v1/agent/health?type=client", "") },
	}
	return c
}

// AwaitNode waits until the server n can place tasks on the named node.
func (n *Nomad) AwaitNode(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		notReady := n.nodeReady(ctx, name)
		if notReady == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("node %s has not joined: %w: %w", name, ctx.Err(), notReady)
		case <-time.After(pollInterval):
		}
	}
}

func (n *Nomad) nodeReady(ctx context.Context, name string) error {
	filter := fmt.Sprintf(`Name == %q and Status == "ready" and Drivers.raw_exec.Healthy == true`, name)
	return Probe(ctx, n.Addr+"/v1/nodes?filter="+url.QueryEscape(filter), `"ID"`)
}

// Close kills the agent with all its tasks, as the loss of its machine would,
// and frees what they held on the host.
func (n *Nomad) Close() error {
	if err := n.Process.Close(); err != nil {
		return err
	}
	return n.releaseHostResources()
}

// Wipe is Close, after which the agent starts as a node that has never run.
func (n *Nomad) Wipe() error {
	if err := n.Close(); err != nil {
		return err
	}
	return os.RemoveAll(n.dataDir())
}

// wipeStopped is Wipe for an agent that is known not to run.
func (n *Nomad) wipeStopped() error {
	procs, err := agentProcesses(n.dir)
	if err != nil {
		return err
	}
	if err := killAgentProcesses(n.dir, procs); err != nil {
		return err
	}
	return errors.Join(n.releaseHostResources(), os.RemoveAll(n.dataDir()))
}

func (n *Nomad) dataDir() string  { return filepath.Join(n.dir, "data") }
func (n *Nomad) allocDir() string { return filepath.Join(n.dataDir(), "alloc") }

// sharedNomadConfig keeps all files inside the agent's directory. Nomad calls
// Consul and Docker even when told not to use them, so both get the address of
// a socket of ours that never exists.
const sharedNomadConfig = `name = %[1]q
client {
  network_interface = %[2]q
  state_dir = %[3]q
  alloc_dir = %[4]q
  alloc_mounts_dir = %[5]q
}
consul {
  address = %[6]q
}
plugin "docker" {
  config {
    endpoint = %[6]q
  }
}
`

// configure writes the agent's configuration files, and returns its arguments and
// environment. role is the configuration of a server or a spot node, and overrides have
// this agent's own ports and paths.
func (n *Nomad) configure(command []string, role string, overrides ...string) (args, env []string, err error) {
	loopback, err := loopbackInterface()
	if err != nil {
		return nil, nil, err
	}
	sockets, err := n.socketDir()
	if err != nil {
		return nil, nil, err
	}
	shared := fmt.Sprintf(sharedNomadConfig, n.name, loopback, filepath.Join(n.dataDir(), "client"), n.allocDir(),
		filepath.Join(n.dataDir(), "mounts"), "unix://"+filepath.Join(sockets, "absent.sock"))
	configs, err := writeConfigs(n.dir, "-config", append([]string{nomad.Local, role, shared}, overrides...)...)
	return append(command, configs...), []string{"TMPDIR=" + sockets}, err
}

const socketDirPrefix = "simfleet-nomad-"

// socketDir returns the agent's temporary directory, where Nomad keeps the sockets of
// its executors. A socket's path may have only about 100 bytes, so this directory is
// in /tmp. A link in the agent's directory lets a later run find it.
func (n *Nomad) socketDir() (string, error) {
	if dir, ok := n.linkedSocketDir(); ok {
		if _, err := os.Stat(dir); err == nil {
			return dir, nil
		}
	}
	dir, err := os.MkdirTemp("/tmp", socketDirPrefix)
	if err != nil {
		return "", err
	}
	if err := os.RemoveAll(n.socketLink()); err != nil {
		return "", err
	}
	return dir, os.Symlink(dir, n.socketLink())
}

func (n *Nomad) socketLink() string { return filepath.Join(n.dir, "sockets") }

func (n *Nomad) linkedSocketDir() (string, bool) {
	dir, err := os.Readlink(n.socketLink())
	return dir, err == nil && strings.HasPrefix(filepath.Base(dir), socketDirPrefix)
}

// releaseHostResources frees what a killed agent leaves outside of its own files.
func (n *Nomad) releaseHostResources() error {
	allocations, _ := os.ReadDir(n.allocDir()) // Absent before the first run.
	for _, allocation := range allocations {
		removeMountsAndCgroups(filepath.Join(n.allocDir(), allocation.Name()))
	}
	if dir, ok := n.linkedSocketDir(); ok {
		return errors.Join(os.RemoveAll(dir), os.RemoveAll(n.socketLink()))
	}
	return nil
}

func loopbackInterface() (string, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(interfaces, func(i net.Interface) bool { return i.Flags&net.FlagLoopback != 0 })
	if i < 0 {
		return "", errors.New("this host has no loopback interface")
	}
	return interfaces[i].Name, nil
}
