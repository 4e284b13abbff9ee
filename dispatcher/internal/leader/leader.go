// Package leader is the loop of the dispatcher that holds the lock. It is the
// only owner of the scheduler, and repeats four steps (loop.go): apply the events
// that have arrived, ask the scheduler what follows, record that in Consul, and
// only then answer and start tasks.
//
// Events come from the API (commands.go), from Nomad and Consul (watch.go) and
// from tasks that have ended (tasks.go, supervise.go). Reads never enter the loop: they are
// answered from the snapshot that it publishes (snapshot.go).
//
// A Leader lasts for one term. It starts from what Consul holds, and any failed
// write ends it, so there is only one way to recover: a new Leader.
package leader

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/moby/locker"

	"github.com/simfleet/simfleet/dispatcher/internal/health"
	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/support/retry"
)

// ErrStopped is the answer to a command once the term has ended.
var ErrStopped = errors.New("no dispatcher is leading at the moment")

// Config is all that a Leader works with.
type Config struct {
	Consul Consul
	Nomad  Nomad
	S3     Archive
	Tasks  Tasks
	// AfterDeath says that the leader before this one died, perhaps of a task.
	AfterDeath bool
	// Suspend holds each restored sim back until Resume or Forget is called for it.
	Suspend bool
	// Dispatchers returns the URLs to which workers should report.
	Dispatchers func() []string
	// Retry spaces out the tries of a task that fails.
	Retry    retry.Policy
	Observer Observer
	Health   *health.Tracker
	Log      hclog.Logger
}

// Consul is the store of live sims, as the holder of the lock sees it.
type Consul interface {
	// Load returns all records, and an error for each that cannot be read, by its sim's ID.
	Load(ctx context.Context) (records []*sim.Record, unreadable map[string]error, err error)
	// Save and Check fail if the lock has been lost.
	Save(ctx context.Context, records []*sim.Record, deleted []string) error
	Check(ctx context.Context) error
	// Suspects and SaveSuspects keep the tasks that may have ended a leader.
	Suspects(ctx context.Context) (map[string]consulstore.Suspect, error)
	SaveSuspects(ctx context.Context, suspects map[string]consulstore.Suspect) error
	// Settings is a blocking query.
	Settings(ctx context.Context, after uint64) (consulstore.Settings, uint64, error)
}

// Nomad is what the loop watches and changes there. The first three are blocking queries.
type Nomad interface {
	ChunkJobs(ctx context.Context, after uint64) ([]sim.Job, uint64, error)
	Pool(ctx context.Context, after uint64) (sim.Pool, uint64, error)
	StoppedFollowers(ctx context.Context, after uint64) (jobIDs []string, index uint64, err error)
	NodeOf(ctx context.Context, jobID string) (sim.Node, error)
	AwaitEnd(ctx context.Context, jobID string)
	Purge(ctx context.Context, jobID string) error
}

// Archive has the records of sims that have ended.
type Archive interface {
	// Archived returns a sim's last record, or s3store.ErrMissing.
	Archived(ctx context.Context, id string) (*sim.Record, error)
}

// Tasks does the I/O that the scheduler asks for. task.Runner implements it, and describes the methods.
type Tasks interface {
	Dispatch(ctx context.Context, t schedule.Dispatch, cfg settings.Settings, dispatchers []string) (jobID string, err error)
	Collect(ctx context.Context, t schedule.Collect) (*schedule.Outcome, error)
	Tidy(ctx context.Context, a sim.Attempt) error
	Seal(ctx context.Context, record *sim.Record) (page string, err error)
	Plan(ctx context.Context, record *sim.Record) (sim.Round, *sim.Baseline, error)
	Merge(ctx context.Context, record *sim.Record) (dir string, err error)
	Archive(ctx context.Context, record *sim.Record) error
}

// Observer is told when sims start and end, and what the nodes do. It is called in the loop, and must not block.
type Observer interface {
	SimStarted(*sim.Record)
	SimEnded(*sim.Record)
	// PoolChanged gets the names of the ready nodes.
	PoolChanged(names []string)
	// AttemptReported gets the name that a worker gives its node, and AttemptCollected nil if there is no result.
	AttemptReported(a sim.Attempt, node string)
	AttemptCollected(a sim.Attempt, outcome *schedule.Outcome)
}

// Leader is safe for concurrent use.
type Leader struct {
	cfg    Config
	events chan event
	// stopped is closed when the loop has ended.
	stopped chan struct{}
	// ids keeps a sim's submission, retry and expiry apart.
	ids *locker.Locker
	// unreadable has the sims whose records this release cannot read. It never changes.
	unreadable map[string]error

	// adopting guards settingsIndex, which is Consul's index when the latest settings were read.
	adopting      sync.Mutex
	settingsIndex uint64

	settings        atomic.Pointer[settings.Settings]
	settingsInvalid atomic.Bool
	snapshot        *snapshot
	suspects        *suspects

	// Only the loop may touch the rest.
	simContexts simContexts
	scheduler   *schedule.Scheduler
	publisher   *publisher
}

// Restore returns a Leader with the settings and the sims that Consul holds.
// Nothing happens, and commands wait, until Run is called.
func Restore(ctx context.Context, cfg Config) (*Leader, error) {
	l := &Leader{cfg: cfg, events: make(chan event, maxBatch), stopped: make(chan struct{}), ids: locker.New(), snapshot: newSnapshot(), simContexts: simContexts{}}
	stored, index, err := cfg.Consul.Settings(ctx, 0)
	if err != nil {
		return nil, err
	}
	l.settings.Store(new(settings.Default()))
	l.adoptSettings(stored, index)
	var records []*sim.Record
	if records, l.unreadable, err = cfg.Consul.Load(ctx); err != nil {
		return nil, err
	}
	for id, err := range l.unreadable {
		cfg.Log.Error("leaving a sim alone", "sim", id, "error", err)
	}
	if l.suspects, err = loadSuspects(ctx, cfg.Consul, records, cfg.AfterDeath); err != nil {
		return nil, err
	}
	l.scheduler = schedule.New(l.Settings())
	l.publisher = newPublisher(l.scheduler, l.snapshot, cfg.Observer)
	slices.SortStableFunc(records, func(a, b *sim.Record) int { return a.Submitted.Compare(b.Submitted) })
	for _, record := range records {
		l.scheduler.Restore(record, time.Now())
		if cfg.Suspend {
			l.scheduler.Suspend(record.ID)
		}
		l.publisher.restore(record)
	}
	return l, nil
}

// Run leads until ctx ends or a write to Consul fails, and returns the reason.
// By then all its tasks and watchers have stopped.
func (l *Leader) Run(ctx context.Context) error {
	var background sync.WaitGroup
	defer background.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer close(l.stopped)
	l.startWatchers(ctx, &background)
	return l.loop(ctx, &background)
}

// Stopped is closed when the loop has ended, which may be a moment before Run returns.
func (l *Leader) Stopped() <-chan struct{} { return l.stopped }

// Settings returns the settings in force.
func (l *Leader) Settings() settings.Settings { return *l.settings.Load() }

// SettingsValid is false while Consul holds settings that cannot be read, which therefore are not in force.
func (l *Leader) SettingsValid() bool { return !l.settingsInvalid.Load() }
