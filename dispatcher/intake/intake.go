// Package intake turns a submitted input into a sim that can be scheduled: it
// reads and checks the input, stores it in S3, and drafts the sim's record.
// receive.go bounds the inputs on their way in, and parse.go those that are being read.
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

	"github.com/simfleet/simfleet/dispatcher/internal/panics"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/topgear"
)

var uploadKey = regexp.MustCompile(`^[0-9a-f]{32}$`)

// Intake is safe for concurrent use.
type Intake struct {
	store    *s3store.Store
	profiles fs.FS
	receiver *receiver
	classes  [3]sizeClass
}

// New returns an Intake that inlines includes from profiles, which may be nil.
func New(store *s3store.Store, profiles fs.FS) *Intake {
	return &Intake{store: store, profiles: profiles, receiver: newReceiver(), classes: newSizeClasses()}
}

// WithProfiles returns an Intake that inlines includes from other profiles. The two share their bounds.
func (i *Intake) WithProfiles(profiles fs.FS) *Intake {
	other := *i
	other.profiles = profiles
	return &other
}

// Accepted is an input that has passed the guard. The caller must close it.
type Accepted struct {
	*input.Input
	raw  *body
	flat *s3store.Spool
	// counted is the bound of the input's size class. It is nil after Close.
	counted  *semaphore.Weighted
	detached bool
	// advice follows the input's own notices, unless it is empty.
	advice string
}

// Hash identifies the input by its meaning, however it was saved or packed.
func (a *Accepted) Hash() string { return a.flat.Hash }

// Detach returns the parsed input, and has Close leave it open.
func (a *Accepted) Detach() *input.Input {
	a.detached = true
	return a.Input
}

// Close frees the input's disk space, and makes room for another.
func (a *Accepted) Close() error {
	if a.counted == nil {
		return nil
	}
	err := errors.Join(a.raw.close(), a.flat.Close())
	if !a.detached {
		err = errors.Join(err, a.Input.Close())
	}
	a.counted.Release(1)
	a.counted = nil
	return err
}

// Read reads the input in body. A refusal is an *api.Error, with the status 503 if there is no room for an input
// of this size just now.
func (i *Intake) Read(ctx context.Context, body io.Reader, cfg settings.Settings) (*Accepted, error) {
	return i.ReadFor(ctx, body, sim.Options{}, cfg)
}

// ReadFor is Read for a sim with those options. It applies Top Gear, and refuses options that do not suit the input.
func (i *Intake) ReadFor(ctx context.Context, body io.Reader, o sim.Options, cfg settings.Settings) (*Accepted, error) {
	if _, err := topgear.LockedSlots(sim.SplitNames(o.Lock)); err != nil {
		return nil, api.Refusal(http.StatusBadRequest, err)
	}
	raw, err := i.receiver.receive(body, cfg.MaxInputMB)
	if err != nil {
		return nil, err
	}
	var a *Accepted
	defer func() {
		if a == nil {
			_ = raw.close() // the error that is returned says what matters
		}
	}()
	limits := input.Limits{Bytes: int64(cfg.MaxInputMB) << 20, Sets: cfg.MaxSets, IncludeDepth: cfg.MaxIncludeDepth}
	a, err = i.parse(ctx, raw, input.Policy{Limits: limits, AllowArmory: cfg.AllowArmory, Profiles: i.profiles}, o)
	if err != nil {
		return nil, err
	}
	if err := o.CheckTop(a.Space() != nil); err != nil {
		_ = a.Close() // the error that is returned says what matters
		return nil, api.Refusal(http.StatusBadRequest, err)
	}
	return a, nil
}

// ReadUpload is Read for the input that Upload stored under key.
func (i *Intake) ReadUpload(ctx context.Context, key string, cfg settings.Settings) (*Accepted, error) {
	return i.ReadUploadFor(ctx, key, sim.Options{}, cfg)
}

// ReadUploadFor is ReadFor for the input that Upload stored under key.
func (i *Intake) ReadUploadFor(ctx context.Context, key string, o sim.Options, cfg settings.Settings) (*Accepted, error) {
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
	return i.ReadFor(ctx, body, o, cfg)
}

// Upload stores an input for later submissions, and returns its key.
func (i *Intake) Upload(ctx context.Context, a *Accepted) (string, error) {
	key := s3store.UploadKey(a.raw.Hash)
	if err := i.store.Mark(ctx, s3store.Marker{Since: time.Now(), Prefix: key}); err != nil {
		return "", err
	}
	return a.raw.Hash, i.store.PutSpool(ctx, key, a.raw.Spool)
}

// Store keeps all that a sim needs of its input.
func (i *Intake) Store(ctx context.Context, id string, a *Accepted, notices []string) error {
	keys := s3store.Sim(id)
	if err := i.store.Mark(ctx, s3store.Marker{Since: time.Now(), Prefix: keys.Prefix()}); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	start := func(put func() error) { group.Go(panics.Guard(put)) }
	start(func() error { return i.store.PutSpool(ctx, keys.Flat(a.Hash()), a.flat) })
	if len(notices) > 0 { // Most inputs have none, and S3's requests are most of what a submission costs.
		start(func() error { return s3store.Save(ctx, i.store, keys.Notices(a.Hash()), notices) })
	}
	start(func() error {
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
