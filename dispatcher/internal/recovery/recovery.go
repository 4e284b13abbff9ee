// Package recovery mends what Consul has lost, as it does when it is restored from a snapshot or comes back empty.
//
// A leader cannot tell from Consul alone whether that has happened, so every term compares it with S3. The
// sims in Consul start suspended, and each goes on once it is settled: compared with its ended records and its
// live copies (settle.go). That runs in the background, and at once for a sim that someone asks about. The
// copies of long sims are renewed (checkpoint.go), and the settings and the engines have copies too (keys.go).
package recovery

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/simfleet/simfleet/dispatcher/internal/leader"
	"github.com/simfleet/simfleet/dispatcher/internal/panics"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/support/retry"
)

const (
	// parallelSims are settled at once, because each takes a few round trips to S3.
	parallelSims = 16
	// maxFailures end a pass. More than a few mean that S3 is away.
	maxFailures = 64
	// livePatience is how long a question about a live sim waits for S3, before Consul's record answers it.
	livePatience = time.Second
	// The copies are listed again soon, for one that the last leader was still writing, and from then on rarely.
	firstRescan, laterRescans = 30 * time.Second, 10 * time.Minute
)

// Leader is what a Recovery needs of the leader's loop. leader.Leader implements it, and describes the methods.
type Leader interface {
	Find(ctx context.Context, id string) (leader.Sim, error)
	LockID(id string) (unlock func())
	LiveRecords(yield func(*sim.Record) bool)
	Stored(id string) (*sim.Record, error)
	Resume(ctx context.Context, id string, lastChunk int) error
	Forget(ctx context.Context, id string) error
	Recover(ctx context.Context, record *sim.Record, lastChunk int) error
}

// Config is all that a Recovery works with.
type Config struct {
	Store  *s3store.Store
	Leader Leader
	// Prepare must succeed before any sim is settled.
	Prepare func(context.Context) error
	// FinishEnding stores all that is due when a sim has ended, and deletes its live copy. It is safe to repeat.
	FinishEnding func(context.Context, *sim.Record) error
	// CheckLock fails unless this dispatcher still leads.
	CheckLock func(context.Context) error
	Log       hclog.Logger
}

// Recovery lasts for one term. Only one goroutine may call Run, and any may call the rest.
type Recovery struct {
	cfg Config
	// tried is closed after the first try at listing the copies, and done once all sims are settled.
	tried, done chan struct{}
	endFirstTry func()
	rescanAfter time.Duration

	mu sync.Mutex
	// listErr is nil once the copies are listed. Only from then on does unsettled have anything, by the sims' IDs.
	listErr   error
	unsettled map[string]*unsettled
	// checkpointed has the number of results in each copy that a checkpoint has written.
	checkpointed map[s3store.LiveCopy]int
}

// unsettled is an ID that had a record in Consul, or a live copy, when the term began.
type unsettled struct {
	copies []s3store.LiveCopy
	// turn is held while the sim is being settled, and guards settled.
	turn    *semaphore.Weighted
	settled bool
}

// New returns a Recovery for a Leader whose sims are all suspended.
func New(cfg Config) *Recovery {
	r := &Recovery{cfg: cfg, tried: make(chan struct{}), done: make(chan struct{}), rescanAfter: firstRescan}
	r.endFirstTry = sync.OnceFunc(func() { close(r.tried) })
	r.listErr = errors.New("the leader has only just started, and is still looking for sims in S3")
	return r
}

// Find is the Leader's Find, for a sim that is settled. So a forgotten sim is never taken for a missing one, by a
// caller, by a submission with its ID, or by expiry.
func (r *Recovery) Find(ctx context.Context, id string) (leader.Sim, error) {
	select {
	case <-r.done:
		return r.cfg.Leader.Find(ctx, id)
	default:
	}
	if stored, _ := r.cfg.Leader.Stored(id); stored != nil {
		brief, cancel := context.WithTimeout(ctx, livePatience)
		defer cancel()
		_ = r.settleOnce(brief, id) // The status of a live sim is shown also while S3 is away.
		if stored, _ = r.cfg.Leader.Stored(id); stored != nil {
			return r.cfg.Leader.Find(ctx, id)
		}
	}
	if err := r.settleOnce(ctx, id); err != nil {
		return leader.Sim{}, err
	}
	return r.cfg.Leader.Find(ctx, id)
}

// Await waits until all sims are settled. The Leader's live sims are then all that there are.
func (r *Recovery) Await(ctx context.Context) error {
	select {
	case <-r.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Run settles all sims, and after that looks for further copies now and then. It is a poll.Query.
func (r *Recovery) Run(ctx context.Context, _ uint64) (uint64, error) {
	select {
	case <-r.done:
		return 0, r.rescan(ctx)
	default:
	}
	if err := r.list(ctx); err != nil {
		return 0, err
	}
	if err := forEach(r.inOrder(), func(id string) error { return r.settleOnce(ctx, id) }); err != nil {
		return 0, err
	}
	close(r.done)
	return 0, nil
}

// list fills unsettled, unless it has done so before.
func (r *Recovery) list(ctx context.Context) error {
	if r.listErr == nil { // Only this goroutine writes it.
		return nil
	}
	defer r.endFirstTry()
	var copies map[string][]s3store.LiveCopy
	err := r.cfg.Prepare(ctx)
	if err == nil {
		copies, err = r.cfg.Store.AllLiveCopies(ctx)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.listErr = err; err != nil {
		return err
	}
	r.unsettled = map[string]*unsettled{}
	add := func(id string) { r.unsettled[id] = &unsettled{copies: copies[id], turn: semaphore.NewWeighted(1)} }
	for id := range copies {
		add(id)
	}
	for record := range r.cfg.Leader.LiveRecords {
		add(record.ID)
	}
	return nil
}

// inOrder lists the unsettled sims. Those that were running come first. The users then take turns,
// so that one user's backlog holds up nobody else, and the sims that Consul lacks take turns with them.
func (r *Recovery) inOrder() []string {
	type account struct{ tier, user string }
	r.mu.Lock()
	defer r.mu.Unlock()
	turns, turnOf := map[account]int{}, map[string]int{}
	for record := range r.cfg.Leader.LiveRecords {
		switch owner := (account{record.Options.Tier, record.Options.User}); {
		case r.unsettled[record.ID] == nil:
		case record.LastChunk > 0:
			turnOf[record.ID] = 0
		default:
			turns[owner]++
			turnOf[record.ID] = turns[owner]
		}
	}
	ids, forgotten := slices.Sorted(maps.Keys(r.unsettled)), 0
	for _, id := range ids {
		if _, live := turnOf[id]; !live {
			forgotten++
			turnOf[id] = forgotten
		}
	}
	slices.SortStableFunc(ids, func(a, b string) int { return cmp.Compare(turnOf[a], turnOf[b]) })
	return ids
}

// settleOnce returns nil once the sim with that ID is settled, or if it never had to be.
func (r *Recovery) settleOnce(ctx context.Context, id string) error {
	select {
	case <-r.tried:
	case <-ctx.Done():
		return ctx.Err()
	}
	r.mu.Lock()
	u, err := r.unsettled[id], r.listErr
	r.mu.Unlock()
	if u == nil {
		return err
	}
	if err := u.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer u.turn.Release(1)
	if u.settled {
		return nil
	}
	if err := r.settle(ctx, id, u.copies); err != nil {
		return err
	}
	u.settled = true
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.unsettled, id)
	return nil
}

// rescan waits, and then settles the copies that belong to no live sim.
func (r *Recovery) rescan(ctx context.Context) error {
	if !retry.Sleep(ctx, r.rescanAfter) {
		return ctx.Err()
	}
	copies, err := r.cfg.Store.AllLiveCopies(ctx)
	if err != nil {
		return err
	}
	r.rescanAfter = laterRescans
	return forEach(slices.Collect(maps.Keys(copies)), func(id string) error {
		defer r.cfg.Leader.LockID(id)()
		if stored, _ := r.cfg.Leader.Stored(id); stored != nil {
			return nil
		}
		return r.settle(ctx, id, copies[id])
	})
}

// forEach calls do for several items at once, in their order. It goes on past a few errors, and returns the first.
func forEach[T any](items []T, do func(T) error) error {
	var group errgroup.Group
	group.SetLimit(parallelSims)
	var failures atomic.Int64
	for _, item := range items {
		if failures.Load() >= maxFailures {
			break
		}
		group.Go(func() error {
			err := panics.Guard(func() error { return do(item) })()
			if err != nil {
				failures.Add(1)
			}
			return err
		})
	}
	return group.Wait()
}
