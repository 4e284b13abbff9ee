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
	// mirrorHorizon is how far ahead floors are scheduled, and so how long a group
	// follows the calendar while the autoscaler is down.
	mirrorHorizon = 7 * 24 * time.Hour
)

// mirror copies a calendar into a group's own schedule.
type mirror struct {
	source *calendar.Source
	cloud  cloud.Mirror
	group  string
	log    hclog.Logger

	mu          sync.Mutex // held for a whole refresh
	nextRefresh time.Time
}

// refresh copies the calendar, unless a copy is in progress or was made within mirrorInterval.
func (m *mirror) refresh(ctx context.Context, now time.Time) {
	if !m.mu.TryLock() {
		return
	}
	defer m.mu.Unlock()
	if now.Before(m.nextRefresh) {
		return
	}
	m.nextRefresh = now.Add(mirrorInterval)
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	if err := m.copyFloors(ctx, now); err != nil {
		m.log.Error("could not mirror the calendar; trying again in a minute", "group", m.group, "error", err)
	}
}

func (m *mirror) copyFloors(ctx context.Context, now time.Time) error {
	events, err := m.source.Calendar(ctx)
	if err != nil {
		return err // Keep the scheduled floors while the calendar cannot be read.
	}
	var floors []cloud.Floor
	for _, step := range events.Steps(now, now.Add(mirrorHorizon)) {
		floors = append(floors, cloud.Floor{From: step.At, Nodes: step.Nodes})
	}
	return m.cloud.MirrorFloors(ctx, m.group, floors)
}
