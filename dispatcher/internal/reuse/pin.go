package reuse

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/simfleet/simfleet/dispatcher/internal/bundles"
	"github.com/simfleet/simfleet/dispatcher/internal/memory"
	"github.com/simfleet/simfleet/dispatcher/internal/panics"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/samples"
)

const (
	// A lookup considers the newest maxOffers, some of which may be of sims that are gone.
	// It reads the files of at most maxSources of them, with maxSourceBytes in all.
	maxOffers, maxSources, maxSourceBytes = 256, 64, 1 << 30
	// parallelCopies is how many bundles are copied at once.
	parallelCopies = 4
	// lookupBytes covers a lookup's buffers.
	lookupBytes = 1 << 20
)

// Pin finds the samples that a sim can reuse, and copies them to the sim's own keys. A second call may find others,
// and only the result that is recorded counts. in must have the sets with which the sim opens. Pin reserves its own memory.
func Pin(ctx context.Context, store *s3store.Store, record *sim.Record, in *input.Input) (sim.Reuse, error) {
	offers, size, err := findOffers(ctx, store, record, in)
	if err != nil {
		return sim.Reuse{}, err
	}
	// The files are streamed. Their size counts all the same, so that a long read is not in the lane of small work.
	const fileBytesPerByte = 8
	release, err := memory.Reserve(ctx, lookupBytes+int64(in.Len())*gatherBytesPerSet+size/fileBytesPerByte)
	if err != nil {
		return sim.Reuse{}, err
	}
	defer release()
	var g *Gatherer
	lines, err := s3store.NewSpool(func(w io.Writer) error {
		g = NewGatherer(record, in, w)
		for _, offer := range offers {
			// A sim that was deleted or has expired since the listing just gives nothing.
			if err := gatherFrom(ctx, store, record.ID, offer, g); err != nil && !s3store.Lost(err) {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return sim.Reuse{}, err
	}
	defer lines.Close()
	keys := s3store.Sim(record.ID)
	if g.Sets > 0 {
		g.Taken.Lines = lines.Hash
		if err := store.PutSpool(ctx, keys.ReusedSets(lines.Hash), lines); err != nil {
			return sim.Reuse{}, err
		}
	}
	hash, err := s3store.PutHashed(ctx, store, keys.Reused, g.Taken)
	return sim.Reuse{Samples: hash, Sets: g.Sets}, err
}

// findOffers returns the offers whose files are to be read, newest first, and the size of those.
func findOffers(ctx context.Context, store *s3store.Store, record *sim.Record, in *input.Input) (offers []s3store.Offer, size int64, _ error) {
	name, considered := family(record, in), 0
	if err := in.Err(); err != nil {
		return nil, 0, err
	}
	for offer, err := range store.Offers(ctx, name) {
		if err != nil {
			return nil, 0, err
		}
		if considered++; considered > maxOffers || len(offers) == maxSources {
			break
		}
		// A sim that was cancelled during its merge and then retried has made two offers of the same samples.
		repeated := slices.ContainsFunc(offers, func(o s3store.Offer) bool { return o.Sim == offer.Sim })
		if repeated || offer.Sim == record.ID || size+offer.Size > maxSourceBytes {
			continue
		}
		// The record is the first to go when a sim is deleted.
		if _, err := store.Modified(ctx, s3store.Sim(offer.Sim).Record(0)); errors.Is(err, s3store.ErrMissing) {
			continue
		} else if err != nil {
			return nil, 0, err
		}
		offers, size = append(offers, offer), size+offer.Size
	}
	return offers, size, nil
}

// gatherFrom gives g the file of an offer, and copies the runs of the baseline that it chooses to the sim with that ID.
func gatherFrom(ctx context.Context, store *s3store.Store, id string, offer s3store.Offer, g *Gatherer) error {
	file, err := download(ctx, store, s3store.Sim(offer.Sim).Samples(offer.Hash), offer.Hash)
	if err != nil {
		return err
	}
	defer file.Close()
	baselines, err := g.Add(bundles.Cancellable(ctx, file.Reader()))
	if err != nil {
		return err
	}
	copies := make([]sim.Entry, len(baselines))
	var copying errgroup.Group
	copying.SetLimit(parallelCopies)
	for i, b := range baselines {
		copied := sim.Entry{Chunk: -len(g.Taken.Baselines) - i - 1, Bundle: b.Entry.Bundle, Baseline: true}
		copying.Go(panics.Guard(func() error {
			bundle, err := download(ctx, store, s3store.Sim(offer.Sim).Bundle(b.Entry), b.Entry.Bundle)
			if err != nil {
				return err
			}
			defer bundle.Close()
			copies[i] = copied
			return store.PutSpool(ctx, s3store.Sim(id).Bundle(copied), bundle)
		}))
	}
	if err := copying.Wait(); err != nil {
		return err
	}
	g.Taken.Baselines = append(g.Taken.Baselines, copies...)
	return nil
}

// download copies an object to a spool, so that nothing of it is used before its hash is checked.
func download(ctx context.Context, store *s3store.Store, key, hash string) (*s3store.Spool, error) {
	return s3store.NewSpool(func(w io.Writer) error {
		return store.ReadVerified(ctx, key, hash, math.MaxInt64, func(body io.Reader) error {
			_, err := io.Copy(w, body)
			return err
		})
	})
}

// Load returns what Pin has stored for a sim's round. The result is empty if the sim reuses nothing.
func Load(ctx context.Context, store *s3store.Store, record *sim.Record) (Taken, error) {
	if record.Round.Reuse.Samples == "" {
		return Taken{}, nil
	}
	return s3store.Load[Taken](ctx, store, s3store.Sim(record.ID).Reused(record.Round.Reuse.Samples))
}

// Open fetches the samples of the sets for the sim with that ID. They can be read until the Closer is closed.
func (t *Taken) Open(ctx context.Context, store *s3store.Store, id string) (*samples.Collection, io.Closer, error) {
	var lines *s3store.Spool
	var err error
	if t.Lines == "" {
		lines, err = s3store.NewSpool(func(io.Writer) error { return nil })
	} else {
		lines, err = download(ctx, store, s3store.Sim(id).ReusedSets(t.Lines), t.Lines)
	}
	if err != nil {
		return nil, nil, err
	}
	return t.Samples(func() io.Reader { return bundles.Cancellable(ctx, lines.Reader()) }), lines, nil
}
