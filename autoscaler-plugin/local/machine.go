package local

import (
	"context"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/simfleet/simfleet/internal/local/agents"
)

const restartInterval = time.Second

// machine keeps a node's agent running, as an instance's init system would.
type machine struct {
	node            *agents.Nomad
	stopSupervising func()
}

func startMachine(node *agents.Nomad, log hclog.Logger) *machine {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ctx.Err() == nil {
			if !node.Running() {
				if err := node.Start(ctx); err != nil && ctx.Err() == nil {
					log.Error("could not start a node; trying again", "node", node.Name(), "error", err)
				}
			}
			select {
			case <-ctx.Done():
			case <-time.After(restartInterval):
			}
		}
	}()
	return &machine{node: node, stopSupervising: func() { cancel(); <-done }}
}

func (m *machine) destroy() error {
	m.stopSupervising()
	return m.node.Wipe()
}
