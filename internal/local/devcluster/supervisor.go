package devcluster

import (
	"cmp"
	"context"
	"errors"
	"time"

	consulapi "github.com/hashicorp/consul/api"

	"github.com/simfleet/simfleet/autoscaler-plugin/local"
	"github.com/simfleet/simfleet/internal/commands/install"
	"github.com/simfleet/simfleet/internal/local/agents"
)

const (
	superviseInterval = 250 * time.Millisecond
	// retryInterval keeps a service that cannot start from flooding the log.
	retryInterval = 2 * time.Second
	// registerTimeout keeps a paused server from stalling the supervisor.
	registerTimeout = 10 * time.Second
	// endSessionsTimeout is short, because a lock that is not freed expires by itself.
	endSessionsTimeout = 2 * time.Second
)

// Hold keeps the cluster from starting a service again, until Release. It does
// not end the service: call its Kill or Close afterwards.
func (c *Cluster) Hold(service agents.Service) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held[service] = true
}

// Release undoes Hold, and returns once the service is up. Nodes stay down for
// as long as the server is.
func (c *Cluster) Release(ctx context.Context, service agents.Service) error {
	c.mu.Lock()
	delete(c.held, service)
	c.mu.Unlock()
	return c.repair(ctx)
}

func (c *Cluster) startSupervisor() {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	c.stopSupervisor = func() { cancel(); <-done }
	go func() {
		defer close(done)
		for pause := superviseInterval; ; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
			pause = superviseInterval
			if err := c.repair(ctx); err != nil && ctx.Err() == nil {
				c.log.Error("could not repair the cluster; trying again", "error", err)
				pause = retryInterval
			}
		}
	}()
}

// repair starts whatever is down and not held.
func (c *Cluster) repair(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var err error
	for _, store := range c.stores() {
		err = errors.Join(err, c.startIfDown(ctx, store))
	}
	if c.needsStart(c.Server) {
		// A new server's index starts from zero, so a client that knew the old server
		// would ignore its updates as stale. Wipe the clients.
		if wipeErr := c.wipeNodes(); wipeErr != nil {
			return errors.Join(err, wipeErr)
		}
		c.registered = false
		err = errors.Join(err, c.restart(ctx, c.Server))
	}
	if !c.Server.Running() {
		return err
	}
	if !c.registered {
		_, registerErr := c.register(ctx)
		err = errors.Join(err, registerErr)
	}
	for _, node := range c.fixedNodes() {
		err = errors.Join(err, c.startIfDown(ctx, node))
	}
	if c.Autoscaler != nil {
		err = errors.Join(err, c.startIfDown(ctx, c.Autoscaler))
	}
	return err
}

func (c *Cluster) needsStart(service agents.Service) bool {
	return !c.held[service] && !service.Running()
}

func (c *Cluster) startIfDown(ctx context.Context, service agents.Service) error {
	if !c.needsStart(service) {
		return nil
	}
	return c.restart(ctx, service)
}

func (c *Cluster) restart(ctx context.Context, service agents.Service) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c.log.Warn("a service is down; starting it again", "service", service.Name())
	return service.Start(ctx)
}

func (c *Cluster) wipeNodes() error {
	err := c.endAutoscaler()
	for _, node := range c.allNodes {
		err = errors.Join(err, node.Wipe())
	}
	return errors.Join(err, local.Forget(c.dir.dataDir()))
}

// endAutoscaler stops the autoscaler. If this run has none, it stops any that an
// earlier run left behind.
func (c *Cluster) endAutoscaler() error {
	return cmp.Or(c.Autoscaler, agents.NewAutoscaler("", c.dir.service("autoscaler"), agents.AutoscalerConfig{})).Close()
}

// register gives the jobs to a server that has just started.
func (c *Cluster) register(ctx context.Context) (*install.Registration, error) {
	ctx, cancel := context.WithTimeout(ctx, registerTimeout)
	defer cancel()
	if err := c.endSessions(ctx); err != nil {
		c.log.Debug("the last leader's lock is left to run out", "error", err)
	}
	registration, err := install.Register(ctx, c.nomad, c.jobs)
	c.registered = err == nil
	return registration, err
}

// endSessions destroys all Consul sessions. That frees the lock of a killed leader,
// which would otherwise take 20 s to expire. It is safe because starting the Nomad
// server has ended all dispatchers.
func (c *Cluster) endSessions(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, endSessionsTimeout)
	defer cancel()
	client, err := consulapi.NewClient(&consulapi.Config{Address: c.Consul.Addr})
	if err != nil {
		return err
	}
	sessions, _, err := client.Session().List(new(consulapi.QueryOptions).WithContext(ctx))
	for _, session := range sessions {
		_, destroyErr := client.Session().Destroy(session.ID, new(consulapi.WriteOptions).WithContext(ctx))
		err = errors.Join(err, destroyErr)
	}
	return err
}
