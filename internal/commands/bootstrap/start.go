package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	consulapi "github.com/hashicorp/consul/api"
	nomadapi "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/jobs"
)

// startLockKey is in Consul, outside the dispatcher's keys.
const startLockKey = "simfleet-bootstrap/start"

// StartOptions say how far Start goes.
type StartOptions struct {
	// Wait bounds the wait for Nomad and Consul to elect their leaders.
	Wait time.Duration
	// NoJobs stops after the ACLs. OnlyIfNew leaves alone the jobs that the cluster has.
	NoJobs, OnlyIfNew bool
	// InstallArgs are further flags for `simfleet install`.
	InstallArgs []string
}

// Start runs on a server. It gives Nomad and Consul their tokens, and installs the jobs.
// Several servers may run it at once.
func Start(ctx context.Context, opts StartOptions, out io.Writer) error {
	f, err := readFolder(hostConfigDir)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && f.secrets.Role != serverRole) {
		return errors.New("this host is no server: run this on one, after `simfleet bootstrap host server.tar.gz`")
	} else if err != nil {
		return err
	}
	client, err := f.nomad(loopback, f.secrets.Tokens.NomadManagement)
	if err != nil {
		return err
	}
	defer client.Close()
	var lock *consulapi.Lock
	err = await(ctx, opts.Wait, func(ctx context.Context) (err error) {
		if err := errors.Join(f.ensureNomadToken(ctx, client), f.ensureConsulTokens(ctx, f.secrets.Tokens.ConsulManagement)); err != nil {
			return err
		}
		if err := f.checkRoomForReplicas(ctx, client); err != nil {
			return err
		}
		lock, err = f.takeTurn(ctx)
		return err
	})
	if err != nil {
		return fmt.Errorf("the servers are not ready after %s; check that each is set up and reaches the others: %w", opts.Wait, err)
	}
	defer func() { _ = lock.Unlock() }() // Failing that, its session expires.
	fmt.Fprintln(out, "Nomad and Consul have leaders, and their ACLs are on.")
	if opts.NoJobs {
		return nil
	}
	return f.installJobs(ctx, client, opts, out)
}

// takeTurn waits until no other server is installing the jobs.
func (f *Folder) takeTurn(ctx context.Context) (*consulapi.Lock, error) {
	client, err := f.consul(loopback, f.secrets.Tokens.ConsulManagement)
	if err != nil {
		return nil, err
	}
	lock, err := client.LockOpts(&consulapi.LockOptions{Key: startLockKey})
	if err != nil {
		return nil, err
	}
	if held, err := lock.Lock(ctx.Done()); err != nil {
		return nil, err
	} else if held == nil {
		return nil, errors.New("another server is still installing the jobs")
	}
	return lock, nil
}

func (f *Folder) installJobs(ctx context.Context, client *nomadapi.Client, opts StartOptions, out io.Writer) error {
	installed, dispatcherErr := hasJob(ctx, client, jobs.DispatcherID)
	autoscaled, autoscalerErr := hasJob(ctx, client, autoscalerJob)
	if err := errors.Join(dispatcherErr, autoscalerErr); err != nil {
		return fmt.Errorf("list Nomad's jobs: %w", err)
	}
	if !opts.OnlyIfNew || !installed {
		install := exec.CommandContext(ctx, filepath.Join(hostBinDir, "simfleet"), append(f.installArgs(installed), opts.InstallArgs...)...)
		install.Env, install.Stdout, install.Stderr = f.Environ(), out, out
		if err := install.Run(); err != nil {
			return fmt.Errorf("simfleet install: %w", err)
		}
	}
	if opts.OnlyIfNew && autoscaled {
		return nil
	}
	return f.runAutoscaler(ctx, client, out)
}

// Environ is this process's environment, with Env in place of all that it has for any cluster.
func (f *Folder) Environ() []string {
	others := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		prefix, _, _ := strings.Cut(variable, "_")
		return slices.Contains([]string{"NOMAD", "CONSUL", "AWS", "SIMFLEET"}, prefix)
	})
	return append(others, f.Env()...)
}

// checkRoomForReplicas fails until each replica of the dispatcher can have a node of its own.
func (f *Folder) checkRoomForReplicas(ctx context.Context, client *nomadapi.Client) error {
	nodes, _, err := client.Nodes().List(nomadQuery(ctx))
	if err != nil {
		return err
	}
	ready := slices.DeleteFunc(nodes, func(node *nomadapi.NodeListStub) bool {
		return node.NodePool != nomadapi.NodePoolDefault || node.Status != nomadapi.NodeStatusReady
	})
	if len(ready) < min(len(apiPorts), len(f.settings.Servers)) {
		return fmt.Errorf("%d of the servers are ready for jobs", len(ready))
	}
	return nil
}

func hasJob(ctx context.Context, client *nomadapi.Client, id string) (bool, error) {
	query := &nomadapi.QueryOptions{Namespace: nomadclient.SystemNamespace, Prefix: id}
	found, _, err := client.Jobs().List(query.WithContext(ctx))
	return slices.ContainsFunc(found, func(job *nomadapi.JobListStub) bool { return job.ID == id }), err
}
