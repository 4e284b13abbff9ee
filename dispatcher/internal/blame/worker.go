package blame

import (
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// WorkerFailure is a way in which a worker fails on a node that stays up. Its
// value is the penalty points that it costs the chunk. A lost node is no worker
// failure, and costs nothing.
type WorkerFailure int

// The ways in which a worker fails.
const (
	// WorkerDied left no result.
	WorkerDied WorkerFailure = 1
	// SimCNotStarted is a worker that reported that it could not run SimC.
	SimCNotStarted WorkerFailure = 4
)

const (
	// maxPoints fails the sim: 20 workers that died, or 5 that could not start SimC.
	maxPoints = 20
	// freePoints are tolerated before the sim backs off.
	freePoints      = 2
	backoffPerPoint = 250 * time.Millisecond
)

// Penalty is what a WorkerFailure means for the sim.
type Penalty struct {
	// FailSim holds only if no other node is left to try. Otherwise Backoff applies.
	FailSim bool
	// Backoff is how long the sim must dispatch nothing. It grows with each
	// failure, so that a bad node cannot cause a flood of dispatches.
	Backoff time.Duration
}

// Exhausted reports whether a chunk has enough points to fail its sim.
func Exhausted(c *sim.Chunk) bool { return c.Mishaps >= maxPoints }

// Charge adds the failure's points to a chunk. othersRun says that the sim has live attempts
// of chunks that are not Exhausted. It is then not failed, since they may show that workers can run it.
func (f WorkerFailure) Charge(c *sim.Chunk, othersRun bool) Penalty {
	c.Mishaps += int(f)
	if c.Mishaps <= freePoints {
		return Penalty{}
	}
	return Penalty{
		FailSim: Exhausted(c) && !othersRun,
		Backoff: time.Duration(min(c.Mishaps, maxPoints)) * backoffPerPoint,
	}
}
