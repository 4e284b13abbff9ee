//go:build drill

package e2e

import "testing"

func TestDrillEveryAlertFires(t *testing.T) {
	t.Parallel()
	causeFaults(t, alertFaults)
}
