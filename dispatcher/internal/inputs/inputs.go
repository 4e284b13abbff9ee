// Package inputs loads the inputs of accepted sims from S3, and caches them.
package inputs

import (
	"context"
	"errors"
	"io"
	"math"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/input"
)

// lane bounds the loads of inputs up to some size, in number and in time.
type lane struct {
	maxBytes int64
	loads    *semaphore.Weighted
	timeout  time.Duration
}

// Loads have lanes of their own, and not those of package memory: a dispatch must not wait for a merge, and a
// caller may have reserved memory already. A load holds about 2 MB, plus a few copies of the input's longest line.
var lanes = []lane{
	{maxBytes: 256 << 10, loads: semaphore.NewWeighted(16), timeout: 20 * time.Second},
	{maxBytes: 4 << 20, loads: semaphore.NewWeighted(2), timeout: 30 * time.Second},
	{maxBytes: math.MaxInt64, loads: semaphore.NewWeighted(1), timeout: 5 * time.Minute},
}

// Load reads a sim's flat input.
func Load(ctx context.Context, store *s3store.Store, id string, of sim.Input) (in *input.Input, err error) {
	key := s3store.Sim(id).Flat(of.Hash)
	// S3's answer tells the size before anything is read, so the common, small input takes one request.
	for _, l := range lanes {
		if in, err = l.load(ctx, store, key, of.Hash); !errors.Is(err, s3store.ErrTooLarge) {
			break
		}
	}
	if refusal, refused := errors.AsType[*input.Error](err); refused {
		return nil, s3store.Damaged(key, refusal)
	}
	return in, err
}

func (l lane) load(ctx context.Context, store *s3store.Store, key, hash string) (*input.Input, error) {
	if err := l.loads.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer l.loads.Release(1)
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	var in *input.Input
	err := store.ReadVerified(ctx, key, hash, l.maxBytes, func(body io.Reader) (err error) {
		in, err = input.ReadStored(body)
		return err
	})
	if err != nil && in != nil {
		return nil, errors.Join(err, in.Close())
	}
	return in, err
}
