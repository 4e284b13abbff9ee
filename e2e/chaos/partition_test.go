//go:build chaos

package chaos

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/simfleet/simfleet/e2e/harness"
)

func TestPartitions(t *testing.T) {
	const limit = 45 * time.Second
	for _, variable := range []string{"NOMAD_ADDR", "AWS_ENDPOINT_URL"} {
		t.Run(variable, func(t *testing.T) {
			t.Parallel()
			took := harness.CutOffLeader(t, variable)
			t.Logf("a leader that was cut off from %s was replaced in %.1f s (limit %s)", variable, took.Seconds(), limit)
			assert.Less(t, took, limit)
		})
	}
}
