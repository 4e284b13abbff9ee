package engines

import (
	"archive/zip"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"

	"github.com/simfleet/simfleet/dispatcher/intake"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// cachedProfiles is how many builds' profiles the leader keeps, on disk.
const cachedProfiles = 8

// Pin is the engine of a sim that is being submitted. The build stays until
// Release, by when the sim must be live or refused.
type Pin struct {
	// Engine is zero if the sim runs on each node's own SimC.
	Engine sim.Engine
	// Intake takes includes from the engine's profiles, or from the dispatcher's if the engine has none.
	Intake  *intake.Intake
	Release func()
}

// Pin returns the engine of that name, or the default if the name is empty. It makes no request, and
// its Intake makes one, within ctx, only for the first input that includes a profile of the build.
func (r *Registry) Pin(ctx context.Context, name string) (Pin, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.catalog.Load()
	if name = cmp.Or(name, c.Default); name == "" || r.unreadable != nil {
		return Pin{Intake: r.cfg.Intake, Release: func() {}}, r.unreadable
	}
	found, err := c.find(name, http.StatusBadRequest)
	if err != nil {
		return Pin{}, err
	}
	engine := sim.Engine{Name: found.Name, Hash: found.Hash, Platform: found.Platform}
	return Pin{Engine: engine, Intake: r.intakeOf(ctx, found), Release: r.pin(engine)}, nil
}

// PinAgain keeps the build of a sim that is to be retried until release is called. It refuses if the build is gone.
func (r *Registry) PinAgain(record *sim.Record) (release func(), err error) {
	engine := record.Engine
	if !engine.Pinned() {
		return func() {}, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.unreadable != nil:
		return nil, r.unreadable
	case engine.Trial:
		return nil, api.Refusal(http.StatusConflict, fmt.Errorf("the sim %s was the trial of a build: run `simfleet engine add` again", record.ID))
	case !r.catalog.Load().keeps(engine.Hash):
		return nil, api.Refusal(http.StatusConflict, fmt.Errorf("the sim %s ran on the build %s of the engine %s, which is no longer kept, and a sim never mixes builds: "+
			"submit it under a new id, or have an operator add that build again", record.ID, engine.Hash, engine.Name))
	}
	return r.pin(engine), nil
}

// pin counts one more user of a build. The caller must hold mu, and release must be called without it.
func (r *Registry) pin(engine sim.Engine) (release func()) {
	r.pins[engine]++
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.pins[engine]--; r.pins[engine] == 0 {
			delete(r.pins, engine)
		}
	}
}

func (r *Registry) intakeOf(ctx context.Context, e api.StoredEngine) *intake.Intake {
	if e.Profiles == 0 {
		return r.cfg.Intake
	}
	return r.cfg.Intake.WithProfiles(lazyFS(func() (fs.FS, error) { return r.loadProfiles(ctx, e.Hash) }))
}

// lazyFS finds its files only when one is opened, as most inputs include none.
type lazyFS func() (fs.FS, error)

func (load lazyFS) Open(name string) (fs.File, error) {
	files, err := load()
	if err != nil {
		return nil, err
	}
	return files.Open(name)
}

// loadProfiles returns a build's profiles, from S3 the first time.
func (r *Registry) loadProfiles(ctx context.Context, hash string) (fs.FS, error) {
	if files, cached := r.profiles.Get(hash); cached {
		return files, nil
	}
	if err := r.profileLoads.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer r.profileLoads.Release(1)
	if files, cached := r.profiles.Get(hash); cached {
		return files, nil
	}
	key := s3store.Build(hash).Profiles()
	body, _, err := r.cfg.Store.Read(ctx, key)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	// The garbage collector closes the spool, since an input may still be read from it when it leaves the cache.
	spool, err := s3store.NewSpool(func(w io.Writer) error {
		_, err := io.Copy(w, body)
		return err
	})
	if err != nil {
		return nil, err
	}
	files, err := zip.NewReader(spool.Reader(), spool.Reader().Size())
	if err != nil {
		return nil, s3store.Damaged(key, err)
	}
	r.profiles.Add(hash, files)
	return files, nil
}
