package forecast

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/settings"
)

// stream shows a gauge sims of 40 s that come and go between its snapshots.
type stream struct {
	gauge Gauge
	snap  schedule.Snapshot
}

func newStream() *stream {
	return &stream{snap: schedule.Snapshot{Time: start, Settings: settings.Default()}}
}

// run returns the demand after the given sims have come every 10 s for a while.
func (tr *stream) run(sims int, lasting time.Duration) (nodes int) {
	for range lasting / (10 * time.Second) {
		tr.snap.Time = tr.snap.Time.Add(10 * time.Second)
		tr.snap.Counters.Admitted += sims
		tr.snap.Counters.Done += sims
		tr.snap.Counters.DoneSeconds += 40 * float64(sims)
		nodes = tr.gauge.Nodes(tr.snap)
	}
	return nodes
}

func TestAStreamOfSimsKeepsItsNodesWhileNoneIsLive(t *testing.T) {
	require.InDelta(t, 1.05*2*40, newStream().run(20, time.Hour), 1)
}

func TestANewLeaderKnowsTheStreamAfterAMinute(t *testing.T) {
	require.InDelta(t, 1.05*2*40, newStream().run(20, 90*time.Second), 1)
}

func TestAFewSimsAreNoStream(t *testing.T) {
	require.Zero(t, newStream().run(1, time.Minute))
}

func TestDemandSitsOutADipAndFollowsAFall(t *testing.T) {
	tr := newStream()
	before := tr.run(20, time.Hour)
	require.Equal(t, before, tr.run(19, time.Hour))
	require.InDelta(t, before/2, tr.run(10, time.Hour), 4)
	require.Zero(t, tr.run(0, 10*time.Minute))
}

func TestAPausedQueueExpectsNoStream(t *testing.T) {
	tr := newStream()
	tr.run(20, time.Hour)
	tr.snap.Settings.Paused = true
	require.Zero(t, tr.run(20, time.Minute))
}

func TestOneSlowSimDoesNotSetTheSizeOfThoseToCome(t *testing.T) {
	usual := newStream().run(5, 70*time.Second)
	tr := newStream()
	tr.run(5, time.Minute)
	tr.snap.Counters.Done++
	tr.snap.Counters.DoneSeconds += 900
	require.InDelta(t, usual, tr.run(5, 10*time.Second), 1)
}
