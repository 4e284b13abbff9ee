package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-version"
)

// Where things are on a host.
const (
	hostConfigDir = "/etc/simfleet"
	hostBinDir    = "/usr/local/bin"
	hostStateDir  = "/var/lib/simfleet"
	hostUnitDir   = "/etc/systemd/system"
)

// SetUpHost makes this machine a host of the archive's role, or brings it up to date. It
// takes the programs from the directory programs. It restarts an agent only if that
// agent's files have changed, and then waits until it is back.
func SetUpHost(ctx context.Context, archive io.Reader, programs string, out io.Writer, log hclog.Logger) error {
	f, made, err := readArchive(archive, hostConfigDir)
	if err != nil {
		return err
	}
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		return errors.New("this sets up the machine that it runs on, which needs root on Linux")
	}
	var present secrets
	if err := readJSON(f.path(secretsFile), &present); err == nil {
		if err := f.secrets.mayReplace(present); err != nil {
			return err
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var facts hostFacts
	if facts.Address, facts.Interface, err = ownAddress(f.secrets.Role, f.settings.Servers); err != nil {
		return err
	}
	// It must be open to all: a chunk's user reaches the engines through it.
	if err := os.MkdirAll(hostStateDir, 0o755); err != nil {
		return err
	}
	_, autoscaled := made[policyFile]
	if err := installPrograms(ctx, programs, f.secrets.Role, autoscaled, log); err != nil {
		return err
	}
	if f.secrets.Role == serverRole {
		made[envFile] = f.envScript()
		facts.ConsulVersion, err = consulVersion(ctx)
	} else {
		err = prepareForChunks(ctx)
	}
	if err != nil {
		return err
	}
	configs, err := f.agentFiles(facts)
	if err != nil {
		return err
	}
	maps.Copy(made, configs)
	maps.Copy(made, f.tlsFiles())
	if err := errors.Join(made.write(f.dir), f.removeOthers(made)); err != nil {
		return err
	}
	return f.startUnits(ctx, made, func(news string) { fmt.Fprintf(out, "%s: %s\n", facts.Address, news) })
}

// mayReplace refuses to take a host out of its cluster or its role, or back to older secrets.
func (s secrets) mayReplace(present secrets) error {
	const startOver = "To start over, stop its services and delete /etc/simfleet, /var/lib/nomad and /var/lib/consul"
	switch {
	case s.Cluster != present.Cluster:
		return errors.New("this host belongs to a cluster from another folder. " + startOver)
	case s.Role != present.Role:
		return fmt.Errorf("this host has the role %s, not %s. %s", present.Role, s.Role, startOver)
	case s.Generation < present.Generation:
		return errors.New("this host has newer secrets than the archive: take the archive from the folder in which they were rotated")
	}
	return nil
}

// ownAddress finds the host's address in the cluster's network, and its interface.
func ownAddress(r role, servers []string) (address, interfaceName string, err error) {
	candidates := servers
	if r == spotRole {
		// This sends nothing. It only has the kernel choose the route.
		conn, err := net.Dial("udp", net.JoinHostPort(servers[0], nomadPort))
		if err != nil {
			return "", "", fmt.Errorf("find the way to the servers: %w", err)
		}
		defer conn.Close()
		candidates = []string{conn.LocalAddr().(*net.UDPAddr).IP.String()}
	}
	interfaces, err := net.Interfaces()
	if err != nil {
		return "", "", err
	}
	for _, candidate := range interfaces {
		addrs, err := candidate.Addrs()
		if err != nil {
			return "", "", err
		}
		for _, addr := range addrs {
			if ip, _, _ := strings.Cut(addr.String(), "/"); slices.Contains(candidates, ip) {
				return ip, candidate.Name, nil
			}
		}
	}
	return "", "", fmt.Errorf("this host has none of the addresses %s: --servers takes those of the servers' own interfaces", strings.Join(candidates, ", "))
}

func consulVersion(ctx context.Context) (*version.Version, error) {
	text, err := output(ctx, filepath.Join(hostBinDir, "consul"), "version")
	if err != nil {
		return nil, err
	}
	var number string
	if _, err := fmt.Sscanf(text, "Consul v%s", &number); err != nil {
		return nil, fmt.Errorf("`consul version` says %q: %w", text, err)
	}
	return version.NewVersion(number)
}

// removeOthers deletes the operator's files that an earlier archive had, and this one has not.
func (f *Folder) removeOthers(made files) error {
	return fs.WalkDir(os.DirFS(f.dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if _, kept := made[name]; err == nil && !kept && archiveEntry.MatchString(name) {
			return os.Remove(f.path(name))
		}
		return err
	})
}

// output runs a program. If it fails, the error has what it printed.
func output(ctx context.Context, program string, args ...string) (string, error) {
	text, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, text)
	}
	return string(text), nil
}
