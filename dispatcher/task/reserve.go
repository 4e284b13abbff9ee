package task

import (
	"context"
	"errors"
	"math"

	"github.com/simfleet/simfleet/dispatcher/internal/memory"
	"github.com/simfleet/simfleet/internal/simc/report"
)

// What tasks are expected to hold in memory, in bytes.
const (
	// bufferBytes covers the buffers of a task that streams files.
	bufferBytes = 256 << 10
	// fetchBytes covers those of the bundles that are fetched at once.
	fetchBytes = readers * bufferBytes
	// A bundle's share is what is kept of it while it is read: the sets of its
	// report, its run and its verdict. The actors' details are never kept.
	bundleBytes, bundleBytesPerPiece = 512 << 10, 1 << 10
	// chunkBytesPerPiece covers a piece's description, its input and its outcome.
	chunkBytesPerPiece = 512

	// usualPieces is the most that a chunk has, unless its sim cannot be split.
	usualPieces = 4096
	// maxBundleBytes is the largest share that a worker's upload may need.
	maxBundleBytes = 48 << 20
	// anyBundleBytes is for pinned bundles, since a release pinned them without that limit.
	anyBundleBytes = math.MaxInt64
)

// errBundleMemory means that a bundle needs more than its share of memory.
var errBundleMemory = report.ErrTooLarge

// needs is the memory of a task that reads bundles, one at a time.
type needs struct {
	// own is what the task holds apart from a bundle.
	own int64
	// pieces is how many a bundle is expected to have.
	pieces int
	// maxShare is the most that a bundle may take.
	maxShare int64
}

// run reserves memory and calls work with the share that one bundle may take. That
// shows only as a bundle is read. So the share starts at the usual size, and work is
// called again with a larger one, perhaps in another lane, if it returns errBundleMemory.
func (n needs) run(ctx context.Context, work func(share int64) error) error {
	const growth = 4
	for share := bundleBytes + int64(n.pieces)*bundleBytesPerPiece; n.own+share <= memory.Medium; share *= growth {
		if err := withMemory(ctx, n.own+share, func() error { return work(share) }); !errors.Is(err, errBundleMemory) {
			return err
		}
	}
	return withMemory(ctx, memory.Large, func() error { return work(n.maxShare) })
}

// withMemory runs work under a reservation. Work must not reserve again, so it must not load an input or a round's pieces.
func withMemory(ctx context.Context, bytes int64, work func() error) error {
	release, err := memory.Reserve(ctx, bytes)
	if err != nil {
		return err
	}
	defer release()
	return work()
}
