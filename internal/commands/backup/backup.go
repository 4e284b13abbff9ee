// Package backup is the work behind `simfleet backup` (save.go) and `simfleet restore` (walk.go, restore.go,
// restoresim.go). file.go has the format. Both talk to Consul and S3 directly, and need no dispatcher.
package backup

import (
	"context"

	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/support/retry"
)

const (
	// parallelObjects are transferred at once. Each waits in a temporary file, unless it is small.
	parallelObjects = 8
	// maxTries is how often a call of S3 is made before the command gives up.
	maxTries = 6
)

// Cluster is where a cluster keeps its state.
type Cluster struct {
	Consul *consulstore.Store
	Store  *s3store.Store
	// Notice is told of each thing that is left out, and why.
	Notice func(string)
}

// Counts are what was copied.
type Counts struct {
	Live, Ended int
	// Keys are Consul's, without the sims' records.
	Keys    int
	Objects int
	Bytes   int64
}

func (c *Counts) addSim(s simStart) {
	if s.Live != nil {
		c.Live++
	} else {
		c.Ended++
	}
}

// try repeats a call of S3 that fails, so that one hiccup does not end hours of copying.
func try(ctx context.Context, call func() error) error {
	tries := 0
	return retry.Do(ctx, func() error {
		err := call()
		if tries++; err != nil && (tries == maxTries || s3store.Lost(err)) {
			return retry.Permanent(err)
		}
		return err
	}, nil)
}
