// Package reuse lets a sim count the samples of earlier sims again.
//
// A sim that is done leaves a file of the samples that it took itself (leave.go), and offers it to its
// family. A sim that reuses reads the newest of those files once, and copies what it has a use for (gather.go,
// pin.go). So each sample is in one file only, however often it was reused, and a sim depends on no other.
package reuse

import (
	"fmt"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/input"
)

// version is part of a family's name. Raise it if the files change, or if the same input comes to give other samples.
const version = 1

// family names the sims that may share samples: those of one tenant, engine and base. The base has the fight and the metrics.
func family(record *sim.Record, in *input.Input) string {
	// An operator can give a sim any ID. It is the tenant's only if the user agrees, as for access to it.
	tenant := sim.TenantOf(record.ID)
	if string(tenant) != record.Options.User {
		tenant = ""
	}
	return s3store.Hash(fmt.Appendf(nil, "%d %q %q %x %t", version, tenant, record.Engine.Hash, in.BaseKey(), in.RunsBaselineAsSet()))
}

// covers reports whether a run to one precision is at least as long as a run to another.
func covers(p, other input.Precision) bool {
	return p.Iterations >= other.Iterations && p.TargetError <= other.TargetError
}
