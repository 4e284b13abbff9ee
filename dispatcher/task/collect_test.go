package task

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/node/bundle"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

func TestAWorkersComplaintCannotOutgrowTheRecord(t *testing.T) {
	w := watch(t, 1, "")
	attempt := sim.Attempt{Sim: w.record.ID, Chunk: 1, Number: 1}
	packed, err := bundle.Pack(bundle.Run{Node: "spot-1", Broken: strings.Repeat("x", 1<<20)})
	require.NoError(t, err)
	require.NoError(t, w.runner.store.Put(t.Context(), s3store.Sim(attempt.Sim).Drop(attempt), packed))
	outcome, err := w.runner.Collect(t.Context(), schedule.Collect{Order: schedule.Order{Attempt: attempt, Input: w.record.Input}})
	require.NoError(t, err)
	require.Equal(t, schedule.Broken, outcome.Ending)
	require.Equal(t, ("node spot-1: " + strings.Repeat("x", maxMessage))[:maxMessage]+"...", outcome.Message)
}
