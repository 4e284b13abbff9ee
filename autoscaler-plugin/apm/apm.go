// Package apm is the Nomad Autoscaler's metrics source (an "APM" plugin). It reports
// how many nodes the queue and the calendar need.
//
// It is not meant for other programs, and stays importable only because a release exported it.
package apm

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	sdkapm "github.com/hashicorp/nomad-autoscaler/plugins/apm"
	"github.com/hashicorp/nomad-autoscaler/plugins/base"
	"github.com/hashicorp/nomad-autoscaler/sdk"

	"github.com/simfleet/simfleet/internal/commands/policy"
	"github.com/simfleet/simfleet/internal/domain/calendar"
)

// driver is the program's name. The agent refuses a plugin that calls itself anything else.
const driver = "simfleet-autoscaler"

// unknownDemand is the answer to a query whose source cannot be read. An error would
// abort the whole evaluation, including the policy's other checks, and any number
// could resize the pool. NaN is neither above nor below the pool's size, so the
// pass-through strategy asks for no change. That blocks another check's scale-in, but
// not its scale-out.
var unknownDemand = math.NaN()

type plugin struct {
	log hclog.Logger
	// sources is replaced as a whole when the agent reloads, while queries run.
	sources atomic.Pointer[sources]
}

// sources are where the answers come from. One that is not configured is nil.
type sources struct {
	queue        *queue
	calendar     *calendar.Source
	calendarPath string
}

// New returns the APM.
func New(log hclog.Logger) sdkapm.APM {
	p := &plugin{log: log}
	p.sources.Store(&sources{})
	return p
}

func (*plugin) PluginInfo() (*base.PluginInfo, error) {
	return &base.PluginInfo{Name: driver, PluginType: sdk.PluginTypeAPM}, nil
}

// SetConfig stores where the sources are. It contacts neither of them, because an
// error here would stop the agent.
func (p *plugin) SetConfig(config map[string]string) error {
	find, err := newReplicaFinder(config)
	if err != nil {
		return err
	}
	next := &sources{calendarPath: config["calendar"]}
	if find != nil {
		next.queue = &queue{log: p.log, find: find}
	}
	if old := p.sources.Load(); next.calendarPath == old.calendarPath {
		next.calendar = old.calendar // keeps its last good copy
	} else if next.calendarPath != "" {
		next.calendar = calendar.Watch(next.calendarPath, p.log)
	}
	p.sources.Store(next)
	return nil
}

// Query returns the nodes needed at the end of the time range. It fails only for a
// mistake in the policy or in the agent's configuration.
func (p *plugin) Query(query string, r sdk.TimeRange) (sdk.TimestampedMetrics, error) {
	nodes, err := p.sources.Load().nodes(context.Background(), query, r.To)
	if err != nil {
		return nil, err
	}
	return sdk.TimestampedMetrics{{Timestamp: r.To, Value: nodes}}, nil
}

func (p *plugin) QueryMultiple(query string, r sdk.TimeRange) ([]sdk.TimestampedMetrics, error) {
	metrics, err := p.Query(query, r)
	if err != nil {
		return nil, err
	}
	return []sdk.TimestampedMetrics{metrics}, nil
}

func (s *sources) nodes(ctx context.Context, query string, at time.Time) (float64, error) {
	switch query {
	case policy.QueryQueue:
		if s.queue == nil {
			return 0, errors.New(`the query "queue" needs the dispatcher: set address in the config of the agent's apm block, or remove nomad_config_inherit there`)
		}
		if nodes, known := s.queue.demand(ctx); known {
			return float64(nodes), nil
		}
	case policy.QueryCalendar:
		if s.calendar == nil {
			return 0, errors.New(`the query "calendar" needs a file: set calendar in the config of the agent's apm block`)
		}
		// calendar.Source logs its own errors.
		if events, err := s.calendar.Calendar(ctx); err == nil {
			return float64(events.Nodes(at)), nil
		}
	default:
		return 0, fmt.Errorf("there is no query %q: use %q or %q", query, policy.QueryQueue, policy.QueryCalendar)
	}
	return unknownDemand, nil
}
