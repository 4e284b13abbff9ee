package devcluster

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/simfleet/simfleet/internal/local/agents"
)

// clusterDir is a cluster's --dir. The path is absolute and has no symbolic links,
// because each run finds the processes of earlier runs by it. The directory may hold
// the user's own files: we write only env and cluster/.
type clusterDir string

func (l clusterDir) env() string                { return filepath.Join(string(l), "env") }
func (l clusterDir) dataDir() string            { return filepath.Join(string(l), "cluster") }
func (l clusterDir) identity() string           { return filepath.Join(l.dataDir(), "identity.json") }
func (l clusterDir) calendar() string           { return filepath.Join(l.dataDir(), "calendar.hcl") }
func (l clusterDir) tools() string              { return filepath.Join(l.dataDir(), "bin") }
func (l clusterDir) service(name string) string { return filepath.Join(l.dataDir(), name) }

// lockDir locks dir for this run, and removes the env file of the last one.
func lockDir(dir string) (clusterDir, *flock.Flock, error) {
	if err := os.MkdirAll(clusterDir(dir).dataDir(), 0o700); err != nil {
		return "", nil, fmt.Errorf("create the cluster's directory: %w; choose another with --dir", err)
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", nil, err
	}
	l := clusterDir(dir)
	lock := flock.New(filepath.Join(l.dataDir(), "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return "", nil, fmt.Errorf("lock %s: %w", dir, err)
	} else if !locked {
		return "", nil, fmt.Errorf("a cluster is already running in %s: stop it, or choose another directory with --dir", dir)
	}
	if err := os.Remove(l.env()); err != nil && !errors.Is(err, os.ErrNotExist) {
		return "", nil, errors.Join(fmt.Errorf("%w; choose another directory with --dir", err), lock.Close())
	}
	return l, lock, nil
}

// linkTools gathers the cluster's programs in one directory, so that putting
// it on PATH hides no other program.
func (l clusterDir) linkTools(simfleet, nomad, consul string) error {
	if err := errors.Join(os.RemoveAll(l.tools()), os.Mkdir(l.tools(), 0o755)); err != nil {
		return err
	}
	return errors.Join(
		os.Symlink(simfleet, filepath.Join(l.tools(), "simfleet")),
		os.Symlink(nomad, filepath.Join(l.tools(), "nomad")),
		os.Symlink(consul, filepath.Join(l.tools(), "consul")),
	)
}

const identityFormat = 1

// identity is what stays the same from run to run, so that a shell that has
// read the env file, and a ticket that was handed out, stay valid.
type identity struct {
	Format      int                `json:"format"`
	Nomad       agents.NomadPorts  `json:"nomad"`
	Consul      agents.ConsulPorts `json:"consul"`
	S3          int                `json:"s3"`
	Dispatchers []int              `json:"dispatchers"`
	Autoscaler  int                `json:"autoscaler"`
	// Nodes has a port for every spot node that has ever run here.
	Nodes     []int  `json:"nodes"`
	AccessKey string `json:"access_key"`
	SecretKey string `json:"secret_key"`
}

// loadIdentity reads or makes up an identity with at least the given number of
// nodes. It is on disk before any of them starts.
func loadIdentity(path string, nodes int) (identity, error) {
	id, err := readIdentity(path)
	if errors.Is(err, os.ErrNotExist) {
		id, err = newIdentity()
	}
	if err != nil {
		return identity{}, err
	}
	for id.Autoscaler == 0 || len(id.Nodes) < nodes {
		port, err := agents.FreePorts(1)
		if err != nil {
			return identity{}, err
		}
		switch {
		case slices.Contains(id.ports(), port[0]): // The ports of an earlier run are free now, too.
		case id.Autoscaler == 0:
			id.Autoscaler = port[0]
		default:
			id.Nodes = append(id.Nodes, port[0])
		}
	}
	data, err := json.MarshalIndent(id, "", "  ")
	if err != nil {
		return identity{}, err
	}
	return id, writeAtomically(path, data)
}

func (id identity) ports() []int {
	fixed := []int{id.Nomad.HTTP, id.Nomad.RPC, id.Nomad.Serf, id.Consul.HTTP, id.Consul.RPC, id.Consul.Serf, id.S3, id.Autoscaler}
	return slices.Concat(fixed, id.Dispatchers, id.Nodes)
}

func readIdentity(path string) (identity, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return identity{}, err
	}
	var id identity
	if err := json.Unmarshal(data, &id); err != nil || id.Format != identityFormat || len(id.Dispatchers) == 0 {
		return identity{}, fmt.Errorf("%s is damaged or from another version: delete it to get new ports and keys", path)
	}
	return id, nil
}

func newIdentity() (identity, error) {
	p, err := agents.FreePorts(9)
	if err != nil {
		return identity{}, err
	}
	return identity{
		Format:      identityFormat,
		Nomad:       agents.NomadPorts{HTTP: p[0], RPC: p[1], Serf: p[2]},
		Consul:      agents.ConsulPorts{HTTP: p[3], RPC: p[4], Serf: p[5]},
		S3:          p[6],
		Dispatchers: p[7:],
		AccessKey:   rand.Text(),
		SecretKey:   rand.Text(),
	}, nil
}

var needsNoQuotes = regexp.MustCompile(`^[\w@%+:,./-]+$`)

// ShellWord quotes text for a POSIX shell, if need be.
func ShellWord(text string) string {
	if needsNoQuotes.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// writeEnv stores KEY=value entries as commands for a POSIX shell.
func writeEnv(path string, env []string) error {
	var script bytes.Buffer
	for _, entry := range env {
		key, value, _ := strings.Cut(entry, "=")
		fmt.Fprintf(&script, "export %s=%s\n", key, ShellWord(value))
	}
	return writeAtomically(path, script.Bytes())
}

// writeAtomically replaces a file with one that only its owner can read, because the
// env and identity files hold the keys for S3.
func writeAtomically(path string, data []byte) error {
	if err := os.WriteFile(path+".partial", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".partial", path)
}
