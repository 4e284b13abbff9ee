// Package local is the provider whose instances are Nomad clients on this host.
// `simfleet dev --autoscale` uses it.
//
// It is not meant for other programs, and stays importable only because a release exported it.
package local

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	nomad "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/autoscaler-plugin/cloud"
	"github.com/simfleet/simfleet/internal/local/agents"
)

// metaInstance is the node meta that names a node's instance. The node's name
// will not do, since the next instance takes it over.
const metaInstance = "simfleet.local_instance"

// Config describes the host.
type Config struct {
	// Dir, an absolute path, gets a directory for each node and the list of instances.
	Dir string
	// Nomad is the program, and ServerPort the RPC port of a server on loopback.
	Nomad      string
	ServerPort int
	// Ports are the HTTP ports of spot-1, spot-2, ... They are the host's
	// capacity: every group may have that many instances, and is short when
	// others have taken them.
	Ports  []int
	Groups []string
}

// Provider runs the nodes' agents as child processes. The agents end with this
// process, but their tasks keep running. The next Provider in the same Dir restarts
// the agents, which take up those tasks again.
type Provider struct {
	cfg Config
	log hclog.Logger

	mu       sync.Mutex
	state    state
	machines map[string]*machine
}

// New starts the instances that an earlier Provider has left in cfg.Dir.
func New(cfg Config, log hclog.Logger) (*Provider, error) {
	s, err := loadState(cfg.Dir)
	if err != nil {
		return nil, err
	}
	p := &Provider{cfg: cfg, log: log, state: s, machines: map[string]*machine{}}
	for _, i := range s.Instances {
		p.startInstance(i)
	}
	return p, nil
}

// Describe returns a group as it is now.
func (p *Provider) Describe(_ context.Context, group string) (cloud.Group, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	g := cloud.Group{Desired: p.state.Desired[group], Max: len(p.cfg.Ports)}
	for _, i := range p.state.members(group) {
		g.Instances = append(g.Instances, cloud.Instance{ID: i.ID, Launched: i.Launched})
	}
	g.Short = len(g.Instances) < g.Desired
	return g, p.checkGroup(group)
}

// SetDesired launches as many instances as there are free ports. The rest start when
// ports become free.
func (p *Provider) SetDesired(_ context.Context, group string, desired int) error {
	if err := p.checkGroup(group); err != nil {
		return err
	}
	if desired < 0 || desired > len(p.cfg.Ports) {
		return fmt.Errorf("the group %s can have from 0 to %d instances, not %d", group, len(p.cfg.Ports), desired)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	next := p.state.clone()
	next.Desired[group] = desired
	return p.commit(next)
}

// Terminate kills a node with all its tasks, and removes its data.
func (p *Provider) Terminate(_ context.Context, group, id string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := slices.IndexFunc(p.state.Instances, func(i instance) bool { return i.ID == id && i.Group == group })
	if at < 0 {
		return p.checkGroup(group)
	}
	if err := p.machines[id].destroy(); err != nil {
		return err
	}
	next := p.state.clone()
	next.Instances = slices.Delete(next.Instances, at, at+1)
	next.Desired[group] = max(next.Desired[group]-1, 0)
	if err := p.commit(next); err != nil {
		return err
	}
	delete(p.machines, id)
	return nil
}

// Alive returns those of the instances that have not been terminated.
func (p *Provider) Alive(_ context.Context, instances []string) ([]string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(instances), func(id string) bool { return p.machines[id] == nil }), nil
}

// InstanceOf returns the instance that a node runs on, or "".
func (p *Provider) InstanceOf(node *nomad.Node) string { return node.Meta[metaInstance] }

func (p *Provider) checkGroup(group string) error {
	if !slices.Contains(p.cfg.Groups, group) {
		return fmt.Errorf("there is no local group %s, only %s", group, strings.Join(p.cfg.Groups, ", "))
	}
	return nil
}

// commit adds an instance on each free port for the groups that lack some, saves the
// state, and starts the new instances. Saving comes first, so that a crash leaves no
// instance unrecorded.
func (p *Provider) commit(next state) error {
	known := len(next.Instances)
	for n, port := range p.cfg.Ports {
		lacking := slices.IndexFunc(p.cfg.Groups, func(group string) bool { return len(next.members(group)) < next.Desired[group] })
		name := fmt.Sprintf("spot-%d", n+1)
		if lacking >= 0 && !slices.ContainsFunc(next.Instances, func(i instance) bool { return i.Name == name }) {
			next.Instances = append(next.Instances, instance{
				ID: "local-" + strings.ToLower(rand.Text()[:12]), Group: p.cfg.Groups[lacking], Name: name, Port: port, Launched: time.Now(),
			})
		}
	}
	if err := next.save(p.cfg.Dir); err != nil {
		return err
	}
	p.state = next
	for _, i := range next.Instances[known:] {
		p.startInstance(i)
	}
	return nil
}

func (p *Provider) startInstance(i instance) {
	node := agents.NewNomadClient(p.cfg.Nomad, i.Name, filepath.Join(p.cfg.Dir, i.Name), agents.ClientConfig{
		HTTPPort: i.Port, ServerPort: p.cfg.ServerPort, Meta: map[string]string{metaInstance: i.ID},
	})
	p.machines[i.ID] = startMachine(node, p.log)
}
