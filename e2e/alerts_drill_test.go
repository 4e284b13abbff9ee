//go:build drill

package e2e

import "testing"

func TestEveryAlertFires(t *testing.T) {
	t.Parallel()
	causeFaults(t, alertFaults)
}
