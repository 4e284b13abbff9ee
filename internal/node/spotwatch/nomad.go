package spotwatch

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/hashicorp/go-hclog"
	nomad "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/internal/services/nomadclient"
)

// Connect prefers the task's API socket, which needs no address and no
// certificate. Without one it goes by the NOMAD_* variables. Either way the
// token is NOMAD_TOKEN.
func Connect(socket string, log hclog.Logger) (*nomad.Client, error) {
	cfg := nomad.DefaultConfig()
	if _, err := os.Stat(socket); err == nil {
		cfg.Address = "http://localhost"
		cfg.HttpClient = &http.Client{Transport: &http.Transport{
			DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
				return new(net.Dialer).DialContext(ctx, "unix", socket)
			},
		}}
	} else if socket != "" {
		log.Warn("Nomad made no task API socket, as happens when its data_dir is a long path; using NOMAD_ADDR", "addr", cfg.Address)
	}
	client, err := nomad.NewClient(cfg)
	if err != nil {
		return nil, fmt.Errorf("connect to Nomad: %w", err)
	}
	return client, nil
}

func (w *watcher) findNode(ctx context.Context) error {
	if _, _, err := w.Nomad.Nodes().Info(w.NodeID, new(nomad.QueryOptions).WithContext(ctx)); err != nil {
		return fmt.Errorf(`%w; with ACLs on, this job needs a policy with node { policy = "write" }`, err)
	}
	return nil
}

func (w *watcher) setMeta(ctx context.Context, key, value string) error {
	request := &nomad.NodeMetaApplyRequest{NodeID: w.NodeID, Meta: map[string]*string{key: &value}}
	_, err := w.Nomad.Nodes().Meta().Apply(request, new(nomad.QueryOptions).WithContext(ctx))
	return err
}

// drain stops new placements at once. Nomad leaves a batch job alone until the
// drain's own deadline, and then gives it SIGINT and its kill_timeout.
func (w *watcher) drain(ctx context.Context, deadline time.Time) error {
	_, err := w.Nomad.Nodes().UpdateDrainOpts(w.NodeID, &nomad.DrainOptions{
		DrainSpec: &nomad.DrainSpec{Deadline: timeToFinish(time.Until(deadline)), IgnoreSystemJobs: true},
		// The servers see a drain's meta at once, but node meta only some seconds later.
		Meta: map[string]string{nomadclient.MetaNotice: formatTime(deadline)},
	}, new(nomad.WriteOptions).WithContext(ctx))
	return err
}

// timeToFinish returns the drain's deadline: how long a chunk may keep running and still be saved, when the
// machine will be taken after left.
func timeToFinish(left time.Duration) time.Duration {
	const stopNow time.Duration = -1 // To Nomad, 0 means no deadline.
	if spare := left - saveTime - flushTime; spare > 0 {
		return spare
	}
	return stopNow
}
