// Package devcluster runs a whole simfleet cluster on one machine, for
// `simfleet dev` and for tests.
//
// Consul and S3 hold the sims and their results, and keep them between runs.
// Nomad starts empty every time.
package devcluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/hashicorp/go-hclog"
	nomadapi "github.com/hashicorp/nomad/api"
	"golang.org/x/sync/errgroup"

	"github.com/simfleet/simfleet/internal/commands/install"
	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/nomad"
)

// Bucket is the S3 bucket of a local cluster.
const Bucket = "simfleet"

// taskGrace is how long Close lets a worker save its sets, and the leader give
// up its lock.
const taskGrace = 3 * time.Second

// Config describes a local cluster.
type Config struct {
	// Dir holds all of the cluster's files. It is created if need be.
	Dir string
	// Nodes is the number of spot nodes. With none, sims stay queued.
	Nodes int
	// AutoscaleTo, in place of Nodes, is the most that the Nomad Autoscaler may start.
	AutoscaleTo int
	// Calendar is the path of the autoscaler's calendar; "" is one without events.
	Calendar string
	// Threads is the size of each node's slot; 0 is all cores.
	Threads int
	// Simc is the engine; "" is what FindSimc finds.
	Simc string
	// Binary is the simfleet that the jobs run; "" is this program.
	Binary string
	// Log may be nil.
	Log hclog.Logger
	// OutsideS3, if set, takes the place of the embedded S3 server.
	OutsideS3 *agents.S3Access
}

// Cluster is a running local cluster. It starts again any service that ends,
// unless that service is held: see Hold.
type Cluster struct {
	// Server is `nomad agent -dev`, whose own node runs the dispatchers.
	Server *agents.Nomad
	// Nodes are the spot nodes: spot-1, spot-2, ... With Config.AutoscaleTo the
	// autoscaler starts their agents, so these values can only find and end the nodes'
	// processes.
	Nodes []*agents.Nomad
	// Autoscaler is nil without Config.AutoscaleTo.
	Autoscaler *agents.Autoscaler
	Consul     *agents.Consul
	// S3 is nil with Config.OutsideS3.
	S3 *agents.S3

	dir   clusterDir
	log   hclog.Logger
	lock  *flock.Flock
	jobs  install.Config
	nomad *nomadapi.Client
	// allNodes is Nodes plus the further nodes of an earlier, larger run, which may need cleaning up.
	allNodes []*agents.Nomad

	stopSupervisor func()
	close          func() error

	mu   sync.Mutex // held for each step of the supervisor
	held map[agents.Service]bool
	// registered is whether the present Nomad server has the jobs.
	registered bool
}

// Start brings up a cluster and returns once it accepts sims. It first ends
// whatever an earlier run left in cfg.Dir. ctx bounds the start alone: the
// cluster runs until Close. After an error nothing is left running.
func Start(ctx context.Context, cfg Config) (*Cluster, error) {
	if err := cfg.Complete(); err != nil {
		return nil, err
	}
	dir, lock, err := lockDir(cfg.Dir)
	if err != nil {
		return nil, err
	}
	c := &Cluster{dir: dir, log: cfg.Log, lock: lock, held: map[agents.Service]bool{}, stopSupervisor: func() {}}
	if err := c.createServices(ctx, cfg); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	c.close = sync.OnceValue(c.shutDown)
	if err := c.boot(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// createServices configures the cluster's services, but does not start them.
func (c *Cluster) createServices(ctx context.Context, cfg Config) error {
	nomadBinary, consulBinary, err := findAgents(ctx, cfg)
	if err != nil {
		return err
	}
	if err := c.dir.linkTools(cfg.Binary, nomadBinary, consulBinary); err != nil {
		return err
	}
	nodes := max(cfg.Nodes, cfg.AutoscaleTo)
	id, err := loadIdentity(c.dir.identity(), nodes)
	if err != nil {
		return err
	}
	c.Consul = agents.NewConsul(consulBinary, c.dir.service("consul"), id.Consul)
	c.Server = agents.NewNomadDev(nomadBinary, c.dir.service("stable"), id.Nomad)
	for i, port := range id.Nodes {
		name := fmt.Sprintf("spot-%d", i+1)
		c.allNodes = append(c.allNodes, c.Server.NewClient(name, c.dir.service(name), port))
	}
	c.Nodes = slices.Clone(c.allNodes[:nodes])
	s3 := cfg.OutsideS3
	if s3 == nil {
		c.S3 = agents.NewS3(c.dir.service("s3"), id.S3, id.AccessKey, id.SecretKey)
		s3 = &c.S3.S3Access
	}
	c.jobs = install.Config{
		NomadAddr: c.Server.Addr, ConsulAddr: c.Consul.Addr,
		S3Endpoint: s3.Endpoint, S3Region: agents.S3Region, Bucket: Bucket, AccessKey: s3.AccessKey, SecretKey: s3.SecretKey,
		Binary: cfg.Binary, Simc: cfg.Simc, Profiles: install.Profiles(cfg.Simc),
		Threads: cfg.Threads, SlotNetwork: nomad.SlotNetwork, Ports: id.Dispatchers,
	}
	if cfg.AutoscaleTo > 0 {
		if c.Autoscaler, err = c.newAutoscaler(cfg, nomadBinary, id); err != nil {
			return err
		}
	}
	// Not DefaultConfig: the user's NOMAD_* variables are for another cluster.
	c.nomad, err = nomadapi.NewClient(&nomadapi.Config{Address: c.Server.Addr})
	return err
}

func (c *Cluster) boot(ctx context.Context) error {
	if err := errors.Join(c.Consul.Close(), c.Server.Close(), c.wipeNodes()); err != nil {
		return fmt.Errorf("end what the last run left: %w", err)
	}
	if err := agents.AwaitPorts(c.jobs.Ports...); err != nil {
		return c.explainPorts(err)
	}
	if err := c.startServices(ctx); err != nil {
		return c.explainPorts(err)
	}
	registration, err := c.register(ctx)
	if err != nil {
		return err
	}
	if _, err := registration.Await(ctx); err != nil {
		return err
	}
	if c.Autoscaler != nil {
		if err := c.Autoscaler.Start(ctx); err != nil {
			return c.explainPorts(err)
		}
	}
	for _, node := range c.fixedNodes() {
		if err := c.Server.AwaitNode(ctx, node.Name()); err != nil {
			return fmt.Errorf("%w; see %s", err, node.LogPath())
		}
	}
	c.startSupervisor()
	return writeEnv(c.dir.env(), c.Env())
}

func (c *Cluster) explainPorts(err error) error {
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%w; end the program that has it, or delete %s to choose new ports", err, c.dir.identity())
	}
	return err
}

func (c *Cluster) startServices(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, store := range c.stores() {
		group.Go(func() error { return store.Start(ctx) })
	}
	group.Go(func() error {
		// A client that finds no server waits 15 s before it tries again.
		if err := c.Server.Start(ctx); err != nil {
			return err
		}
		for _, node := range c.fixedNodes() {
			group.Go(func() error { return node.Start(ctx) })
		}
		return nil
	})
	return group.Wait()
}

// fixedNodes returns the spot nodes that the cluster itself starts.
func (c *Cluster) fixedNodes() []*agents.Nomad {
	if c.Autoscaler != nil {
		return nil
	}
	return c.Nodes
}

// stores returns the services whose data outlives a run.
func (c *Cluster) stores() []agents.Service {
	if c.S3 == nil {
		return []agents.Service{c.Consul}
	}
	return []agents.Service{c.Consul, c.S3}
}

// Addr returns the URL of the dispatcher's first replica.
func (c *Cluster) Addr() string { return c.Addrs()[0] }

// Addrs returns the URLs of all of the dispatcher's replicas.
func (c *Cluster) Addrs() []string {
	var addrs []string
	for _, port := range c.jobs.Ports {
		addrs = append(addrs, agents.URL(port))
	}
	return addrs
}

// Env returns, as KEY=value, the variables that point simfleet, nomad, consul
// and S3 clients at this cluster.
func (c *Cluster) Env() []string {
	return []string{
		"SIMFLEET_ADDR=" + c.Addr(),
		"NOMAD_ADDR=" + c.jobs.NomadAddr,
		"CONSUL_HTTP_ADDR=" + c.jobs.ConsulAddr,
		"AWS_ENDPOINT_URL=" + c.jobs.S3Endpoint,
		"AWS_REGION=" + c.jobs.S3Region,
		"AWS_ACCESS_KEY_ID=" + c.jobs.AccessKey,
		"AWS_SECRET_ACCESS_KEY=" + c.jobs.SecretKey,
		"SIMFLEET_BUCKET=" + c.jobs.Bucket,
		"PATH=" + c.dir.tools() + string(filepath.ListSeparator) + os.Getenv("PATH"),
	}
}

// EnvFile returns the path of DIR/env, which has Env as shell commands and
// exists only once the cluster is ready.
func (c *Cluster) EnvFile() string { return c.dir.env() }

// Tasks lists the running tasks of a job on all nodes: for a parameterized job,
// those of its dispatches.
func (c *Cluster) Tasks(job string) ([]agents.Task, error) {
	var all []agents.Task
	for _, node := range append([]*agents.Nomad{c.Server}, c.Nodes...) {
		tasks, err := node.Tasks()
		if err != nil {
			return nil, err
		}
		all = append(all, tasks...)
	}
	return slices.DeleteFunc(all, func(task agents.Task) bool { return task.Job != job }), nil
}

// Close ends every process of the cluster and keeps its data. Further calls
// return the same result.
func (c *Cluster) Close() error { return c.close() }

func (c *Cluster) shutDown() error {
	c.stopSupervisor()
	// The autoscaler goes first, or it would start nodes again.
	err := errors.Join(os.RemoveAll(c.dir.env()), c.endAutoscaler())
	var nodes errgroup.Group
	for _, node := range append([]*agents.Nomad{c.Server}, c.Nodes...) {
		nodes.Go(func() error { return node.Shutdown(taskGrace) })
	}
	// Tasks write to the stores as they end, so those go last.
	err = errors.Join(err, nodes.Wait())
	for _, store := range c.stores() {
		err = errors.Join(err, store.Close())
	}
	c.nomad.Close()
	return errors.Join(err, c.lock.Close())
}
