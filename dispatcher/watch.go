package dispatcher

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/support/retry"
)

// A watcher makes one blocking query, tells the core what it saw, and returns
// the index to wait for next.
type watcher func(ctx context.Context, after uint64) (uint64, error)

// watch starts all that the term does in the background.
func (t *term) watch(ctx context.Context) {
	start := func(s service, pause time.Duration, w watcher) {
		t.background.Go(func() { t.repeat(ctx, s, pause, w) })
	}
	start(nomadService, 20*time.Millisecond, t.chunkJobsWatcher())
	start(nomadService, 100*time.Millisecond, t.poolWatcher())
	start(nomadService, 500*time.Millisecond, t.watchFollowers)
	start(nomadService, 10*time.Second, t.watchDispatchers)
	start(consulService, 100*time.Millisecond, t.watchSettings)
	start(s3Service, time.Second, t.expiryWatcher())
	start(localService, 500*time.Millisecond, t.forecastWatcher())
}

// repeat runs a watcher until ctx ends. The pause bounds its requests, however much changes.
func (t *term) repeat(ctx context.Context, s service, pause time.Duration, w watcher) {
	for index := uint64(0); ctx.Err() == nil; {
		next, err := w(ctx, index)
		if err != nil || next < index {
			next = 0 // a server that came back may count from the start
		}
		index = next
		if t.troubles.note(ctx, s, err); err != nil {
			retry.Sleep(ctx, 500*time.Millisecond)
		} else {
			retry.Sleep(ctx, pause)
		}
	}
}

func (t *term) chunkJobsWatcher() watcher {
	// perJob spaces out listings of a large pool, so that their cost stays level.
	const perJob = 500 * time.Microsecond
	return func(ctx context.Context, after uint64) (uint64, error) {
		began := time.Now()
		jobs, index, err := t.Fleet.ChunkJobs(ctx, after)
		if err != nil {
			return 0, err
		}
		// Unknown jobs get purged, and those of a newer leader must not.
		if len(jobs) > 0 {
			if err := t.lock.Check(ctx); err != nil {
				t.troubles.note(ctx, consulService, err)
				return 0, nil
			}
		}
		t.tell(func(now time.Time) { t.core.Listed(jobs, began, now) })
		retry.Sleep(ctx, time.Duration(len(jobs))*perJob)
		return index, nil
	}
}

// poolWatcher follows the nodes of the chunk job's pool. It keeps a copy of
// that job, and puts it back if Nomad forgets it.
func (t *term) poolWatcher() watcher {
	var copied int64
	return func(ctx context.Context, after uint64) (uint64, error) {
		definition, found, err := t.Fleet.Definition(ctx)
		if err != nil {
			return 0, err
		}
		if !found {
			return 0, t.restoreChunkJob(ctx)
		}
		pool, index, err := t.Fleet.Pool(ctx, definition.Pool(), after)
		if err != nil {
			return 0, err
		}
		t.tell(func(time.Time) { t.core.SetPool(pool) })
		if copied != definition.Version() {
			err := t.Store.EnsureBucket(ctx)
			if err == nil {
				err = s3store.Save(ctx, t.Store, s3store.ChunkJobKey, definition)
			}
			if t.troubles.note(ctx, s3Service, err); err != nil {
				retry.Sleep(ctx, time.Second)
				return 0, nil
			}
			copied = definition.Version()
		}
		return index, nil
	}
}

func (t *term) restoreChunkJob(ctx context.Context) error {
	definition, err := s3store.Load[nomadclient.Definition](ctx, t.Store, s3store.ChunkJobKey)
	// With ACLs on we may register no job: that would be the right to run anything.
	if err != nil || t.gate != nil {
		return errors.Join(errors.New("nomad has no job "+nomadclient.ChunkJob+": run `simfleet install`"), err)
	}
	t.Log.Warn("Nomad has forgotten the chunk job; registering it again")
	return t.Fleet.Restore(ctx, definition)
}

func (t *term) watchFollowers(ctx context.Context, after uint64) (uint64, error) {
	stopped, index, err := t.Fleet.StoppedFollowers(ctx, after)
	if len(stopped) > 0 {
		t.tell(func(now time.Time) { t.core.FollowersStopped(stopped, now) })
	}
	return index, err
}

// watchDispatchers keeps the addresses for tickets and users, this one's first.
func (t *term) watchDispatchers(ctx context.Context, _ uint64) (uint64, error) {
	others, err := t.Fleet.Dispatchers(ctx)
	if err != nil {
		return 0, err
	}
	all := append([]string{t.Advertise}, slices.DeleteFunc(others, func(addr string) bool { return addr == t.Advertise })...)
	t.dispatchers.Store(&all)
	return 0, t.Fleet.Publish(ctx, all)
}

func (t *term) watchSettings(ctx context.Context, after uint64) (uint64, error) {
	stored, index, err := t.Ledger.Settings(ctx, after)
	if err == nil && index != after && t.adopt(stored) {
		t.tell(func(time.Time) { t.core.Configure(*t.settings.Load()) })
	}
	return index, err
}

// adopt puts stored settings in force, unless someone has written bad ones
// straight into Consul.
func (t *term) adopt(stored consulstore.Settings) bool {
	cfg, err := settings.Parse(stored.Text, "settings")
	t.settingsUnread.Store(err != nil)
	if err != nil {
		t.Log.Error("the settings in Consul are not valid, and do not apply", "error", err)
		return false
	}
	t.settings.Store(&cfg)
	return true
}
