package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

func TestACancelledSimSaysSoOnce(t *testing.T) {
	status := api.Status{ID: "gear", State: sim.Cancelled, Reason: "cancelled on request"}
	assert.Equal(t, "cancelled on request", statusLine(status, time.Now()))
	assert.ErrorContains(t, notDoneError(status), "sim gear was cancelled on request\n")
	status.Reason = "its Nomad job was stopped"
	assert.Equal(t, "cancelled, its Nomad job was stopped", statusLine(status, time.Now()))
	assert.ErrorContains(t, notDoneError(status), "sim gear was cancelled: its Nomad job was stopped\n")
}

func TestOnlyASimThatCanGoOnIsAdvisedToRetry(t *testing.T) {
	assert.ErrorContains(t, notDoneError(api.Status{ID: "gear", State: sim.Failed}), "simfleet retry gear")
	assert.NotContains(t, notDoneError(api.Status{ID: "gear", State: sim.Failed, Rejected: true}).Error(), "retry")
}

func TestTheQueueCountsInTheSingular(t *testing.T) {
	var out strings.Builder
	printQueue(&out, api.Queue{Slots: 1, BusySlots: 1, PendingChunks: 1, NodesNeeded: 1})
	assert.Contains(t, out.String(), "1 of 1 slot is busy and 1 chunk is pending.\nThe tiers' goals need 1 node.\n")
}
