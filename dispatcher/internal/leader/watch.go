package leader

import (
	"context"
	"sync"
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/health"
	"github.com/simfleet/simfleet/dispatcher/internal/poll"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/support/retry"
)

// listingPausePerJob spaces out the listings of a large pool, so that their cost stays level.
const listingPausePerJob = 500 * time.Microsecond

// startWatchers starts the blocking queries that turn changes in Nomad and Consul into events.
func (l *Leader) startWatchers(ctx context.Context, background *sync.WaitGroup) {
	start := func(service health.Service, pause time.Duration, query poll.Query) {
		background.Go(func() { poll.Run(ctx, l.cfg.Health, service, pause, query) })
	}
	start(health.Nomad, 20*time.Millisecond, l.watchChunkJobs)
	start(health.Nomad, 100*time.Millisecond, l.watchPool)
	start(health.Nomad, 500*time.Millisecond, l.watchFollowers)
	start(health.Consul, 100*time.Millisecond, l.watchSettings)
}

func (l *Leader) watchChunkJobs(ctx context.Context, after uint64) (uint64, error) {
	began := time.Now()
	jobs, index, err := l.cfg.Nomad.ChunkJobs(ctx, after)
	if err != nil {
		return 0, err
	}
	// The scheduler purges the jobs that it does not know. If this leader has been
	// replaced, those may be its successor's, so the listing counts only if the lock is still held.
	if len(jobs) > 0 {
		if err := l.cfg.Consul.Check(ctx); err != nil {
			l.cfg.Health.Record(ctx, health.Consul, err)
			return 0, nil
		}
	}
	l.send(func(now time.Time) { l.scheduler.Listed(jobs, began, now) })
	retry.Sleep(ctx, time.Duration(len(jobs))*listingPausePerJob)
	return index, nil
}

func (l *Leader) watchPool(ctx context.Context, after uint64) (uint64, error) {
	pool, index, err := l.cfg.Nomad.Pool(ctx, after)
	if err == nil {
		l.send(func(time.Time) {
			l.scheduler.SetPool(pool)
			l.cfg.Observer.PoolChanged(pool.NodeNames)
		})
	}
	return index, err
}

// watchFollowers cancels a sim when someone stops the Nomad dispatch that submitted it.
func (l *Leader) watchFollowers(ctx context.Context, after uint64) (uint64, error) {
	stopped, index, err := l.cfg.Nomad.StoppedFollowers(ctx, after)
	if len(stopped) > 0 {
		l.send(func(now time.Time) { l.scheduler.FollowersStopped(stopped, now) })
	}
	return index, err
}

func (l *Leader) watchSettings(ctx context.Context, after uint64) (uint64, error) {
	stored, index, err := l.cfg.Consul.Settings(ctx, after)
	if err == nil && index != after && l.adoptSettings(stored, index) {
		l.send(func(time.Time) { l.scheduler.Configure(l.Settings()) })
	}
	return index, err
}

// adoptSettings puts stored settings in force, unless someone has written invalid ones straight
// into Consul, or an answer with a later index has overtaken this one. It reports whether it did.
func (l *Leader) adoptSettings(stored consulstore.Settings, index uint64) bool {
	l.adopting.Lock()
	defer l.adopting.Unlock()
	if index < l.settingsIndex {
		return false
	}
	l.settingsIndex = index
	cfg, err := settings.Parse(stored.Text, "settings")
	l.settingsInvalid.Store(err != nil)
	if err != nil {
		l.cfg.Log.Error("the settings in Consul are not valid, and do not apply", "error", err)
		return false
	}
	l.settings.Store(&cfg)
	return true
}
