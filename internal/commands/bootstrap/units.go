package bootstrap

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	shutdownUnit = "simfleet-shutdown"
	// agentTimeout bounds the wait for an agent that has been started.
	agentTimeout = 3 * time.Minute
	probeTimeout = 3 * time.Second
)

// startUnits installs the host's systemd units, and restarts each agent whose files have changed. made has all of the host's files.
func (f *Folder) startUnits(ctx context.Context, made files, report func(string)) error {
	agents, units := []service{consulService, nomadService}, []string{"consul", "nomad"}
	if f.secrets.Role == spotRole {
		agents, units = []service{nomadService}, []string{"nomad", shutdownUnit}
	}
	for _, unit := range units {
		text, err := shipped.ReadFile("files/" + unit + ".service")
		if err != nil {
			return err
		}
		path := filepath.Join(hostUnitDir, unit+".service")
		if err := errors.Join(writeFile(path, text), os.Chmod(path, 0o644)); err != nil {
			return err
		}
	}
	if err := errors.Join(systemctl(ctx, "daemon-reload"), systemctl(ctx, append([]string{"enable"}, units...)...)); err != nil {
		return err
	}
	for _, agent := range agents {
		if err := f.startAgent(ctx, agent, made, report); err != nil {
			return err
		}
	}
	if f.secrets.Role == spotRole {
		return systemctl(ctx, "start", shutdownUnit) // A restart would interrupt the running chunk.
	}
	return nil
}

// startAgent restarts an agent unless it has been started with these very files. It
// notes that only once the agent is back, so an interrupted run leaves the restart to the next.
func (f *Folder) startAgent(ctx context.Context, agent service, made files, report func(string)) error {
	want, err := fingerprint(agent, made)
	if err != nil {
		return err
	}
	notePath := startedNote(agent)
	started, _ := os.ReadFile(notePath) // Without a note, the agent is restarted.
	verb, status := "restart", "restarted"
	if started == nil {
		status = "started"
	} else if bytes.Equal(started, want) {
		verb, status = "start", "is up to date"
	}
	// In a cluster that has a leader, the agent must find it before the next server may go
	// down. In a new or a broken one, no leader can come until the other servers are set up.
	mustJoin := f.secrets.Role == serverRole && slices.ContainsFunc(f.settings.Servers, func(server string) bool {
		return f.askForLeader(ctx, agent, server) == nil
	})
	// The note is cleared first, so that a failed restart is repeated even if the old files are put back.
	if verb == "restart" {
		if err := writeFile(notePath, nil); err != nil {
			return err
		}
	}
	if err := systemctl(ctx, verb, string(agent)); err != nil {
		return err
	}
	err = await(ctx, agentTimeout, func(ctx context.Context) error {
		if mustJoin {
			return f.askForLeader(ctx, agent, loopback)
		}
		port := map[service]string{nomadService: nomadPort, consulService: consulPort}[agent]
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(loopback, port))
		if err != nil {
			return err
		}
		return conn.Close()
	})
	if err != nil {
		return fmt.Errorf("%s has not come up; see `journalctl -u %[1]s`: %w", agent, err)
	}
	report(string(agent) + " " + status)
	return writeFile(notePath, want)
}

// startedNote has the fingerprint with which an agent came up. It is missing or empty if the agent has not.
func startedNote(agent service) string { return filepath.Join(hostStateDir, string(agent)+".started") }

// fingerprint stands for all that an agent reads when it starts. That leaves out its gossip key, which it reads only once.
func fingerprint(agent service, made files) ([]byte, error) {
	name := string(agent)
	program, programErr := os.Stat(filepath.Join(hostBinDir, name))
	unit, unitErr := shipped.ReadFile("files/" + name + ".service")
	if err := errors.Join(programErr, unitErr); err != nil {
		return nil, err
	}
	hash := sha256.New()
	fmt.Fprintln(hash, program.Size(), program.ModTime().UnixNano(), string(unit))
	for _, path := range made.names() {
		loaded := strings.HasPrefix(path, name+".d/") || strings.HasPrefix(path, "tls/"+name+"-")
		if loaded && path != nomadGossipFile && path != consulGossipFile {
			fmt.Fprintln(hash, path, string(made[path]))
		}
	}
	return fmt.Appendf(nil, "%x\n", hash.Sum(nil)), nil
}

// askForLeader fails unless the agent on a server knows its leader.
func (f *Folder) askForLeader(ctx context.Context, agent service, host string) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var leader string
	if agent == nomadService {
		client, err := f.nomad(host, "")
		if err != nil {
			return err
		}
		defer client.Close()
		if _, err := client.Raw().Query("/v1/status/leader", &leader, nomadQuery(ctx)); err != nil {
			return err
		}
	} else {
		client, err := f.consul(host, "")
		if err != nil {
			return err
		}
		if leader, err = client.Status().LeaderWithQueryOptions(consulQuery(ctx)); err != nil {
			return err
		}
	}
	if leader == "" {
		return errors.New("it knows no leader")
	}
	return nil
}

func systemctl(ctx context.Context, args ...string) error {
	_, err := output(ctx, "systemctl", args...)
	return err
}

// await repeats try until it succeeds. After the timeout it returns try's last error.
func await(ctx context.Context, timeout time.Duration, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var last error
	for {
		err := try(ctx)
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return last
		case <-time.After(250 * time.Millisecond):
		}
	}
}
