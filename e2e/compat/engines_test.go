package compat

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
)

// It knows nothing of engines, and would run the sim on the node's own SimC.
func TestTheReleasedWorkerRefusesAPinnedTicket(t *testing.T) {
	t.Parallel()
	ticket, err := json.Marshal(api.Ticket{Format: api.PinnedTicketFormat, Attempt: "sim.1.1", Engine: &api.TicketEngine{}})
	require.NoError(t, err)
	out := harness.Shell{}.Exec(t, released(t).binary, "worker", "--ticket", harness.File(t, string(ticket)))
	assert.NotZero(t, out.Code)
	assert.Contains(t, out.Stderr, "upgrade simfleet")
}
