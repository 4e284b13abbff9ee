// Package intake turns a submitted input into a sim that can be scheduled: it
// reads and checks the input, stores it in S3, and drafts the sim's record.
//
// It is not meant for other programs, and is importable only because a release exported it.
package intake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"regexp"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/input"
)

// readers is how many inputs are parsed at once. A small gzip can expand to the
// whole size limit, so this is what bounds the memory that submissions can take.
const readers = 2

var uploadKey = regexp.MustCompile(`^[0-9a-f]{32}$`)

// Intake is safe for concurrent use.
type Intake struct {
	store    *s3store.Store
	profiles fs.FS
	reading  *semaphore.Weighted
}

// New returns an Intake that inlines includes from profiles, which may be nil.
func New(store *s3store.Store, profiles fs.FS) *Intake {
	return &Intake{store: store, profiles: profiles, reading: semaphore.NewWeighted(readers)}
}

// Accepted is an input that has passed the guard. The caller must close it.
type Accepted struct {
	*input.Input
	raw, flat *s3store.Spool
}

// Hash identifies the input by its meaning, however it was saved or packed.
func (a *Accepted) Hash() string { return a.flat.Hash }

// Close frees the input's disk space.
func (a *Accepted) Close() error { return errors.Join(a.raw.Close(), a.flat.Close()) }

// Read reads the input in body. A refusal is an *api.Error.
func (i *Intake) Read(ctx context.Context, body io.Reader, cfg settings.Settings) (*Accepted, error) {
	limits := input.Limits{Bytes: int64(cfg.MaxInputMB) << 20, Sets: cfg.MaxSets, IncludeDepth: cfg.MaxIncludeDepth}
	// Spooled first, so that a slow sender holds no place among the readers.
	raw, err := s3store.NewSpool(func(w io.Writer) error {
		n, err := io.Copy(w, io.LimitReader(body, limits.Bytes+1))
		if n > limits.Bytes {
			return api.Refusal(http.StatusRequestEntityTooLarge,
				fmt.Errorf("the input is larger than the limit of %d MB: split it into several sims", cfg.MaxInputMB))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	a := &Accepted{raw: raw}
	if err = i.reading.Acquire(ctx, 1); err == nil {
		defer i.reading.Release(1)
		a.Input, err = input.Read(raw.Reader(), input.Policy{Limits: limits, AllowArmory: cfg.AllowArmory, Profiles: i.profiles})
	}
	if err == nil {
		a.flat, err = s3store.NewSpool(func(w io.Writer) error {
			_, err := a.WriteTo(w)
			return err
		})
	}
	if err == nil {
		return a, nil
	}
	if _, refused := errors.AsType[*input.Error](err); refused {
		err = api.Refusal(http.StatusUnprocessableEntity, err)
	}
	return nil, errors.Join(err, raw.Close())
}

// ReadUpload is Read for the input that Upload stored under key.
func (i *Intake) ReadUpload(ctx context.Context, key string, cfg settings.Settings) (*Accepted, error) {
	unknown := api.Refusal(http.StatusUnprocessableEntity,
		fmt.Errorf("there is no uploaded input %q: give the key that `simfleet upload FILE` prints", key))
	if !uploadKey.MatchString(key) {
		return nil, unknown
	}
	body, _, err := i.store.Read(ctx, s3store.UploadKey(key))
	if errors.Is(err, s3store.ErrMissing) {
		return nil, unknown
	}
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return i.Read(ctx, body, cfg)
}

// Upload stores an input for later submissions, and returns its key.
func (i *Intake) Upload(ctx context.Context, a *Accepted) (string, error) {
	key := s3store.UploadKey(a.raw.Hash)
	if err := i.store.Mark(ctx, s3store.Marker{Since: time.Now(), Prefix: key}); err != nil {
		return "", err
	}
	return a.raw.Hash, i.store.PutSpool(ctx, key, a.raw)
}

// Store keeps all that a sim needs of its input.
func (i *Intake) Store(ctx context.Context, id string, a *Accepted, notices []string) error {
	keys := s3store.Sim(id)
	if err := i.store.Mark(ctx, s3store.Marker{Since: time.Now(), Prefix: keys.Prefix()}); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return i.store.PutSpool(ctx, keys.Flat(a.Hash()), a.flat) })
	group.Go(func() error { return s3store.Save(ctx, i.store, keys.Notices(a.Hash()), notices) })
	group.Go(func() error {
		return i.store.Write(ctx, keys.Text(a.Hash()), func(w io.Writer) error {
			text, err := input.Text(a.raw.Reader())
			if err == nil {
				_, err = io.Copy(w, text)
			}
			return err
		})
	})
	return group.Wait()
}
