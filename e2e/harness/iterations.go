package harness

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/simc/standin"
)

// Iterations sums those of all runs that have ended so far, with their baselines. At least one must have begun.
func (tr Trace) Iterations(t testing.TB) (sum int) {
	t.Helper()
	events, err := standin.ReadTrace(string(tr))
	require.NoError(t, err)
	for _, e := range events {
		if e.Kind == standin.ProcessEnd {
			sum += e.Iterations
		}
	}
	return sum
}
