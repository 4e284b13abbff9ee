package schedule

import "github.com/simfleet/simfleet/internal/domain/sim"

// Task is I/O that the driver does for the Scheduler. Records in tasks are
// copies. A task that can never succeed is answered with Broke.
type Task interface{ task() }

// Order says what an attempt is to run.
type Order struct {
	Attempt sim.Attempt
	Secret  string
	Options sim.Options
	Input   sim.Input
	Engine  sim.Engine
	Round   sim.Round
	Work    sim.Work
	// Parallel runs one set on each thread. Threads, if set, is how many a
	// worker uses that would otherwise take all cores.
	Parallel bool
	Threads  int
	// Brief asks SimC for a report without details.
	Brief bool
}

// Dispatch hands an attempt to Nomad. Answer: Dispatched.
type Dispatch struct {
	Order
	// Urgent attempts belong to a sim that has nothing else in flight.
	Urgent bool
}

// Collect looks for an attempt's result, validates it and stores it under its
// hash. Answer: Collected.
type Collect struct{ Order }

// Locate asks Nomad on which node an attempt has failed. Answer: Located.
type Locate struct {
	Attempt sim.Attempt
	JobID   string
	// CutOff says that the attempt has not ended, but cannot reach S3.
	CutOff bool
}

// Purge removes a chunk job from Nomad, and stops it if it runs. Answer: Purged.
type Purge struct {
	JobID string
	// Patient lets a job that is about to end do so first. Nomad offers the slot
	// of a stopped job to new dispatches at once, but to pending ones only when the
	// task has exited. If jobs were purged at once, pending ones might never run.
	Patient bool
}

// Seal moves the record's journal entries to a page in S3. Answer: Sealed.
type Seal struct{ Record *sim.Record }

// Plan works out the next round from the journal. Answer: Planned.
type Plan struct{ Record *sim.Record }

// Merge writes the result files. Answer: Merged.
type Merge struct{ Record *sim.Record }

// Archive copies an ended sim's record to S3. Answer: Archived.
type Archive struct{ Record *sim.Record }

func (Dispatch) task() {}
func (Collect) task()  {}
func (Locate) task()   {}
func (Purge) task()    {}
func (Seal) task()     {}
func (Plan) task()     {}
func (Merge) task()    {}
func (Archive) task()  {}
