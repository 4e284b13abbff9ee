package engines

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/panics"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/builds"
	"github.com/simfleet/simfleet/internal/support/retry"
)

const (
	// maxAdditions bounds the additions under way, each of which may have a whole build on the leader's disk.
	maxAdditions = 3
	// keepOutcome is how long the outcome of an addition can at least be asked for.
	keepOutcome = 10 * time.Minute
)

var (
	errRemoved    = errors.New("the engine was removed during the trial")
	errSuperseded = errors.New("another build was sent under that name during the trial")
)

// addition is a build on its way to becoming an engine. It is only in memory: a new
// leader cancels its trial and deletes its files, and the client sends the build again.
type addition struct {
	stop context.CancelCauseFunc
	done chan struct{}
	// Registry.mu guards the rest.
	api.Addition
	ended time.Time
}

// upload is a build that has been read and checked, and is on the leader's disk.
type upload struct {
	builds.Received
	program, profiles *s3store.Spool
}

func (u upload) close() {
	for _, spool := range []*s3store.Spool{u.program, u.profiles} {
		if spool != nil {
			_ = spool.Close() // it is only read from
		}
	}
}

func receive(archive io.Reader) (u upload, err error) {
	u.program, err = s3store.NewSpool(func(program io.Writer) (err error) {
		u.profiles, err = s3store.NewSpool(func(profiles io.Writer) (err error) {
			u.Received, err = builds.Receive(archive, program, profiles)
			return err
		})
		return err
	})
	if err == nil {
		return u, nil
	}
	u.close()
	if errors.As(err, new(*fs.PathError)) {
		return u, fmt.Errorf("the dispatcher cannot keep the build on its disk: %w", err)
	}
	return u, api.Refusal(http.StatusUnprocessableEntity, err)
}

// Add reads a build's archive, and leaves the rest to the background, because a trial may
// have to wait for a node. Addition tells the outcome. An earlier addition under the name is stopped.
func (r *Registry) Add(name string, o api.AddOptions, archive io.Reader) (api.Addition, error) {
	if err := sim.CheckEngineName(name); err != nil {
		return api.Addition{}, api.Refusal(http.StatusBadRequest, err)
	}
	if err := errors.Join(r.unreadable, r.catalog.Load().checkRoom(name)); err != nil {
		return api.Addition{}, err
	}
	if !r.additionSlots.TryAcquire(1) {
		return api.Addition{}, api.Busy(fmt.Sprintf("%d other engines are being added", maxAdditions))
	}
	started := false
	defer func() {
		if !started {
			r.additionSlots.Release(1)
		}
	}()
	u, err := receive(archive)
	if err != nil {
		return api.Addition{}, err
	}
	ctx, stop := context.WithCancelCause(r.term)
	first := api.Addition{State: api.AdditionTrying, Engine: api.StoredEngine{
		Name: name, Hash: u.Hash, Platform: u.Platform, Bytes: u.Bytes, Libraries: u.Libraries, Profiles: u.Profiles,
	}}
	a := &addition{Addition: first, stop: stop, done: make(chan struct{})}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopAddition(name, errSuperseded)
	maps.DeleteFunc(r.additions, func(_ string, old *addition) bool { return !old.ended.IsZero() && time.Since(old.ended) > keepOutcome })
	r.additions[name], started = a, true
	go func() {
		defer r.additionSlots.Release(1)
		defer stop(nil)
		defer u.close()
		r.finish(a, panics.Guard(func() error { return r.add(ctx, a, first.Engine, u, o) })())
	}()
	return first, nil
}

// add stores a build, tries it, and gives it its name.
func (r *Registry) add(ctx context.Context, a *addition, e api.StoredEngine, u upload, o api.AddOptions) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, o.Timeout, fmt.Errorf("the trial did not end within %s", o.Timeout))
	defer cancel()
	engine := sim.Engine{Name: e.Name, Hash: e.Hash, Platform: e.Platform, Trial: true}
	r.deleting.Lock()
	r.mu.Lock()
	release := r.pin(engine)
	r.mu.Unlock()
	r.deleting.Unlock()
	defer release()

	if err := r.store(ctx, u); err != nil {
		return fmt.Errorf("the build cannot be stored: %w", err)
	}
	t := trial{Config: r.cfg, engine: engine, onStart: func(id string) {
		r.mu.Lock()
		defer r.mu.Unlock()
		a.Trial = id
	}}
	t.Intake = r.intakeOf(ctx, e)
	if e.Version, err = t.run(ctx, u.Trial); err != nil {
		return err
	}
	return r.change(func(c *catalog) error {
		// Under the lock, so that a removal or a later addition cannot be overtaken.
		if err := errors.Join(context.Cause(ctx), c.checkRoom(e.Name)); err != nil {
			return err
		}
		e.Added = time.Now()
		a.Engine, a.Replaced = e, c.put(e, e.Added)
		if o.Default {
			c.Default = e.Name
		}
		return nil
	})
}

// store writes a build even if S3 has it, so that adding it again repairs a damaged copy.
func (r *Registry) store(ctx context.Context, u upload) error {
	var last error
	err := retry.Do(ctx, func() error {
		err := r.cfg.Store.PutSpool(ctx, s3store.Build(u.Hash).Program(), u.program)
		if err == nil && u.Profiles > 0 {
			err = r.cfg.Store.PutSpool(ctx, s3store.Build(u.Hash).Profiles(), u.profiles)
		}
		return err
	}, func(err error) { last = err })
	if err != nil {
		return errors.Join(err, last)
	}
	return nil
}

// finish publishes the outcome of an addition. If the term has ended it has none, since the client must try the next leader.
func (r *Registry) finish(a *addition, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.term.Err() != nil:
		return
	case err != nil:
		a.State, a.Reason = api.AdditionRefused, err.Error()
		r.cfg.Log.Info("engine refused", "engine", a.Engine.Name, "hash", a.Engine.Hash, "reason", a.Reason)
	default:
		a.State = api.AdditionAdded
		r.cfg.Log.Info("engine added", "engine", a.Engine.Name, "hash", a.Engine.Hash)
	}
	a.ended = time.Now()
	close(a.done)
	r.requestSweep()
}

// stopAddition reports whether an addition under that name was under way. The caller must hold mu.
func (r *Registry) stopAddition(name string, cause error) bool {
	a := r.additions[name]
	if a == nil || !a.ended.IsZero() {
		return false
	}
	a.stop(cause)
	return true
}

// Addition returns the latest addition under a name, as soon as it has ended or else after wait.
func (r *Registry) Addition(ctx context.Context, name string, wait time.Duration) (api.Addition, error) {
	r.mu.Lock()
	a := r.additions[name]
	r.mu.Unlock()
	if a == nil {
		return api.Addition{}, api.Refusal(http.StatusNotFound, fmt.Errorf("no engine %q is being added: if the leader has changed, send the build again", name))
	}
	select {
	case <-a.done:
	case <-ctx.Done():
	case <-time.After(wait):
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return a.Addition, nil
}
