package target

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/simfleet/simfleet/autoscaler-plugin/cloud"
	"github.com/simfleet/simfleet/internal/domain/calendar"
)

const (
	mirrorInterval = time.Minute
	// mirrorHorizon is how long the floor follows the calendar without us.
	mirrorHorizon = 7 * 24 * time.Hour
)

// mirror copies a calendar into a group's own schedule.
type mirror struct {
	source *calendar.Source
	cloud  cloud.Mirror
	group  string
	log    hclog.Logger

	mu  sync.Mutex // held for a whole refresh
	due time.Time
}

// refresh does nothing if another one is at work, or the last is recent.
func (m *mirror) refresh(ctx context.Context, now time.Time) {
	if !m.mu.TryLock() {
		return
	}
	defer m.mu.Unlock()
	if now.Before(m.due) {
		return
	}
	m.due = now.Add(mirrorInterval)
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	if err := m.copy(ctx, now); err != nil {
		m.log.Error("could not mirror the calendar; trying again in a minute", "group", m.group, "error", err)
	}
}

func (m *mirror) copy(ctx context.Context, now time.Time) error {
	events, err := m.source.Calendar(ctx)
	if err != nil {
		return err // An unknown calendar is not an empty one: the floors stay.
	}
	var floors []cloud.Floor
	for _, step := range events.Steps(now, now.Add(mirrorHorizon)) {
		floors = append(floors, cloud.Floor{From: step.At, Nodes: step.Nodes})
	}
	return m.cloud.MirrorFloors(ctx, m.group, floors)
}
