package target

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	nomad "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/autoscaler-plugin/cloud"
	"github.com/simfleet/simfleet/autoscaler-plugin/target/plan"
	"github.com/simfleet/simfleet/internal/commands/policy"
	"github.com/simfleet/simfleet/internal/domain/calendar"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
)

const (
	// settleDelay is the pause before each step. It lets the Scale call that follows a
	// Status call arrive, and lets Nomad finish a placement that raced with the last
	// step.
	settleDelay = 250 * time.Millisecond
	// stepTimeout keeps a service that hangs from stopping the loop for good.
	stepTimeout = time.Minute
)

// pool is the loop of one policy. It has no timer and steps only when the agent
// calls, so it rests when the policy is off or the agent is gone.
type pool struct {
	cfg     policy.Target
	log     hclog.Logger
	open    Opener
	client  func() *nomad.Client
	wakeups chan struct{}

	// Only the loop's goroutine uses these fields.
	provider cloud.Provider
	mirror   *mirror
	details  map[string]nodeDetail
	// terminated are instances that we have terminated, and that a group may list a while longer.
	terminated map[string]bool
	// short has the groups whose shortage of capacity has been logged.
	short map[string]bool

	mu      sync.Mutex
	planner *plan.Planner
}

func newPool(cfg policy.Target, log hclog.Logger, open Opener, client func() *nomad.Client) *pool {
	return &pool{
		cfg: cfg, log: log, open: open, client: client, wakeups: make(chan struct{}, 1),
		details: map[string]nodeDetail{}, terminated: map[string]bool{}, short: map[string]bool{},
		planner: plan.New(plan.Timers{ScaleInDelay: cfg.ScaleInDelay, JoinTimeout: cfg.JoinTimeout}),
	}
}

func (p *pool) size() (int, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.planner.Size()
}

func (p *pool) setSize(size int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.planner.Ask(size, time.Now())
}

func (p *pool) plan(w plan.World) plan.Plan {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.planner.Plan(w, time.Now())
}

// wake asks the loop for a step, and never blocks.
func (p *pool) wake() {
	select {
	case p.wakeups <- struct{}{}:
	default:
	}
}

func (p *pool) run(ctx context.Context) {
	var mirroring sync.WaitGroup
	defer mirroring.Wait()
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.wakeups:
		}
		time.Sleep(settleDelay)
		select {
		case <-p.wakeups:
		default:
		}
		if err := p.step(ctx); err != nil && ctx.Err() == nil {
			if nomadclient.Denied(err) {
				err = fmt.Errorf("%w; run the agent with NOMAD_NAMESPACE=%s, and a NOMAD_TOKEN that has the policy simfleet-autoscaler", err, nomadclient.SystemNamespace)
			}
			p.log.Error("could not scale the pool; trying again at the next evaluation", "error", err)
		}
		// Mirror in the background, so that a slow calendar or cloud cannot delay a scale-out.
		if p.mirror != nil {
			mirroring.Go(func() { p.mirror.refresh(ctx, time.Now()) })
		}
	}
}

// step observes the pool, plans, records the leaving nodes and then acts.
func (p *pool) step(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	if err := p.connect(ctx); err != nil {
		return err
	}
	c := cluster{p.client(), p.cfg.NodePool}
	recorded, err := c.loadLeaving(ctx)
	if err != nil {
		return err
	}
	world, err := p.observe(ctx, c, recorded)
	if err != nil {
		return err
	}
	next := p.plan(world)
	if p.cfg.Dry() {
		for _, a := range next.Actions {
			p.log.Info("dry run: would "+string(a.Kind), logFields(a)...)
		}
		return nil
	}
	if !slices.Equal(recorded, next.Leaving) {
		if err = c.saveLeaving(ctx, next.Leaving); err != nil {
			// Retire no node without the record: it would look as if an operator had
			// made it ineligible, and would never be terminated.
			next.Actions = slices.DeleteFunc(next.Actions, func(a plan.Action) bool { return a.Kind == plan.Retire })
		}
	}
	for _, a := range next.Actions {
		p.log.Info(string(a.Kind), logFields(a)...)
		if failure := p.perform(ctx, c, a); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s %v: %w", a.Kind, logFields(a), failure))
		} else if a.Kind == plan.Restore {
			// Step again to take the node off the record. Until then, if an operator made
			// it ineligible, we would take it for a leaving node and terminate it.
			p.wake()
		}
	}
	return err
}

// connect opens the provider, unless an earlier step has.
func (p *pool) connect(ctx context.Context) error {
	if p.provider != nil {
		return nil
	}
	provider, err := p.open(ctx, p.cfg, p.log)
	if err != nil {
		return fmt.Errorf("open the provider %s: %w", p.cfg.Provider, err)
	}
	p.provider = provider
	if floors, ok := provider.(cloud.Mirror); ok && p.cfg.MirrorCalendar != "" && !p.cfg.Dry() {
		p.mirror = &mirror{source: calendar.Watch(p.cfg.MirrorCalendar, p.log), cloud: floors, group: p.cfg.Groups[0], log: p.log}
	}
	return nil
}

func (p *pool) perform(ctx context.Context, c cluster, a plan.Action) error {
	switch a.Kind {
	case plan.Restore, plan.Retire:
		return c.setEligible(ctx, a.Node.ID, a.Kind == plan.Restore)
	case plan.Resize:
		return p.provider.SetDesired(ctx, a.Group, a.Desired)
	case plan.Terminate:
		err := p.provider.Terminate(ctx, a.Group, a.Instance)
		p.terminated[a.Instance] = err == nil
		return err
	default:
		return c.purge(ctx, a.Node.ID)
	}
}

// logFields describes an action for the log.
func logFields(a plan.Action) []any {
	switch a.Kind {
	case plan.Resize:
		return []any{"group", a.Group, "desired", a.Desired, "reason", a.Reason}
	case plan.Terminate:
		return []any{"group", a.Group, "instance", a.Instance, "reason", a.Reason}
	default:
		return []any{"node", a.Node.Name, "instance", a.Node.Instance, "reason", a.Reason}
	}
}
