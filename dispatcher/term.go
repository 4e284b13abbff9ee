package dispatcher

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/simfleet/simfleet/dispatcher/intake"
	"github.com/simfleet/simfleet/dispatcher/internal/chunkjob"
	"github.com/simfleet/simfleet/dispatcher/internal/engines"
	"github.com/simfleet/simfleet/dispatcher/internal/expiry"
	"github.com/simfleet/simfleet/dispatcher/internal/forecaster"
	"github.com/simfleet/simfleet/dispatcher/internal/health"
	"github.com/simfleet/simfleet/dispatcher/internal/history"
	"github.com/simfleet/simfleet/dispatcher/internal/httpapi"
	"github.com/simfleet/simfleet/dispatcher/internal/leader"
	"github.com/simfleet/simfleet/dispatcher/internal/metrics"
	"github.com/simfleet/simfleet/dispatcher/internal/poll"
	"github.com/simfleet/simfleet/dispatcher/internal/recovery"
	"github.com/simfleet/simfleet/dispatcher/internal/usage"
	"github.com/simfleet/simfleet/dispatcher/internal/webhook"
	"github.com/simfleet/simfleet/dispatcher/task"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/support/retry"
)

// lead runs one term: it builds the leader's loop, the API and the background
// jobs, and connects them. It returns why the term ended, once all have stopped.
func (r *replica) lead(process context.Context, lock *consulstore.Lock, afterDeath bool) error {
	var background sync.WaitGroup
	defer background.Wait()
	ctx, endTerm := context.WithCancelCause(process)
	defer endTerm(nil)
	background.Go(func() { endTerm(lock.Keep(ctx)) })

	keys := r.syncKeys(ctx, lock, endTerm)
	runner := task.NewRunner(r.Store, r.Fleet)
	tasks := &tasksWithEnding{Runner: runner}
	chunkJob := chunkjob.NewKeeper(r.Fleet, r.Store, r.gate != nil, r.Log)
	replicas := newReplicaList(r.Fleet, r.Advertise)
	loop, err := leader.Restore(ctx, leader.Config{
		Consul: lockedConsul{lock, r.Ledger}, Nomad: chunkPoolNomad{r.Fleet, chunkJob}, S3: r.Store, Tasks: tasks,
		AfterDeath: afterDeath, Suspend: true, Dispatchers: replicas.addrs, Retry: retry.Default, Observer: r.metrics, Health: r.health, Log: r.Log,
	})
	if err != nil {
		r.health.Record(ctx, health.Consul, err)
		return err
	}
	recovering := recovery.New(recovery.Config{
		Store: r.Store, Leader: loop, Prepare: keys.prepare, FinishEnding: tasks.Archive, CheckLock: lock.Check, Log: r.Log,
	})
	settled := settledLeader{loop, recovering}
	reader := intake.New(r.Store, r.Profiles)
	registry, err := engines.Open(ctx, engines.Config{Consul: lock, Store: r.Store, Leader: settled, Intake: reader, EndTerm: endTerm, Log: r.Log})
	if err != nil {
		r.health.Record(ctx, health.Consul, err)
		return err
	}

	forecasts := forecaster.New(loop.CopyState)
	sweeper := &expiry.Sweeper{Store: r.Store, Leader: settled, CheckLock: lock.Check, LeastRetention: keys.retention}
	ledger := usage.NewLedger(usage.Config{Store: r.Store, Settings: loop.Settings, LiveSims: loop.LiveRecords, CheckLock: lock.Check, Now: time.Now})
	webhooks := webhook.NewSender(webhook.Config{Store: r.Store, LoadKey: r.Ledger.WebhookKey, Health: r.health, Log: r.Log})
	background.Go(func() { webhooks.Run(ctx, loop.Settings) })
	tasks.steps = []endingStep{ledger.Book, runner.Archive, webhooks.Enqueue, r.Store.DeleteLiveCopy}
	start := func(service health.Service, pause time.Duration, query poll.Query) {
		background.Go(func() { poll.Run(ctx, r.health, service, pause, query) })
	}
	start(health.Consul, 0, r.alsoOnS3(recovering.Run))
	start(health.Consul, 0, r.alsoOnS3(keys.watch(keys.settings)))
	start(health.Consul, 0, r.alsoOnS3(keys.watch(keys.engines)))
	start(health.S3, recovery.CheckpointEvery, recovering.Checkpoint)
	start(health.Local, 500*time.Millisecond, forecasts.Refresh)
	start(health.S3, time.Second, sweeper.Sweep)
	start(health.S3, time.Minute, (&history.Backfill{Store: r.Store, Leader: settled}).Run)
	start(health.S3, usage.MaintainEvery, func(ctx context.Context, _ uint64) (uint64, error) {
		if err := ledger.Load(ctx); err != nil {
			return 0, err
		}
		return settled.onceSettled(ledger.Maintain)(ctx, 0) // A forgotten sim may still add to a day.
	})
	start(health.S3, 0, settled.onceSettled(registry.Sweep))
	start(health.S3, 0, chunkJob.Backup)
	start(health.Consul, outageCheckInterval, r.publishOutages(lock))
	start(health.Nomad, 10*time.Second, replicas.refresh)
	start(health.Nomad, time.Second, (&setAsidePublisher{nomad: r.Fleet, outlook: forecasts.Latest, log: r.Log}).publish)

	r.metrics.SetTerm(&metrics.Term{Outlook: forecasts.Latest, ChunkJobMissing: chunkJob.Missing})
	defer r.metrics.SetTerm(nil)
	r.router.set(httpapi.New(ctx, httpapi.Config{
		Advertise: r.Advertise, PublicURL: r.PublicURL, Leader: settled, Outlook: forecasts.Latest, Intake: reader, Engines: registry, Results: runner,
		Store: r.Store, Consul: r.Ledger, Nomad: r.Fleet, Gate: r.gate, Health: r.health, Outages: r.reach.outages, Log: r.Log,
		Usage: ledger, Sweeper: sweeper, Webhooks: webhooks,
	}))
	// The snapshot is stale from the moment that the loop stops, however long its tasks take to do so.
	background.Go(func() {
		<-loop.Stopped()
		r.router.set(nil)
	})

	err = loop.Run(ctx)
	r.health.Record(ctx, health.Consul, err)
	if process.Err() == nil {
		r.health.Record(process, health.S3, recovering.LastCheckpoint(process))
	}
	return cmp.Or(context.Cause(ctx), err)
}

// lockedConsul is a leader.Consul: records are written through the lock, and settings need none.
type lockedConsul struct {
	*consulstore.Lock
	*consulstore.Store
}

// chunkPoolNomad is a leader.Nomad whose pool is that of the chunk job.
type chunkPoolNomad struct {
	*nomadclient.Client
	chunkJob *chunkjob.Keeper
}

func (n chunkPoolNomad) Pool(ctx context.Context, after uint64) (sim.Pool, uint64, error) {
	return n.chunkJob.Pool(ctx, after)
}
