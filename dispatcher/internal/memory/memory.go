// Package memory bounds the memory that users' inputs can make a dispatcher use.
// Work whose size depends on an input reserves its expected bytes first.
//
// There is a lane for each size of work, with a budget of its own, so small work
// never waits behind large work. The budgets belong to the process, as its memory does.
package memory

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// The most bytes that one piece of work may expect to use in each lane.
const (
	Small  = 2 << 20
	Medium = 24 << 20
	// Large is what the largest input that the default limits allow must make do with.
	Large = 128 << 20
)

var (
	smallLane  = semaphore.NewWeighted(16 * Small)
	mediumLane = semaphore.NewWeighted(2 * Medium)
	// largeLane runs one piece of work at a time, which also leaves the other cores to small work.
	largeLane = semaphore.NewWeighted(1)
)

// Reserve waits until there is room for work that will hold about that many bytes
// at its peak. Within a lane, work starts in the order of its arrival. The caller
// must call release, and until then must not reserve again: two callers could wait for each other.
func Reserve(ctx context.Context, bytes int64) (release func(), err error) {
	lane, weight := largeLane, int64(1)
	switch {
	case bytes <= Small:
		lane, weight = smallLane, max(bytes, 1)
	case bytes <= Medium:
		lane, weight = mediumLane, bytes
	}
	if err := lane.Acquire(ctx, weight); err != nil {
		return nil, err
	}
	return func() { lane.Release(weight) }, nil
}
