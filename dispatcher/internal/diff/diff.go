// Package diff compares two stored sims: what was asked for, and what came out.
//
// Inputs can have a million sets and hundreds of megabytes, so no text is kept. A first pass over each sim's
// files leaves a hash of every line and a small entry for every set. Those are compared, which says what
// the answer will list, and a second pass over the input fetches the text of only that.
package diff

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/simfleet/simfleet/dispatcher/internal/memory"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/input"
)

const (
	// maxWait is how long a diff waits for its turn, and maxWork how long it may then take.
	// Together they are within the time that a client waits for an answer.
	maxWait = 10 * time.Second
	maxWork = 45 * time.Second

	// bufferBytes covers a diff's read buffers, and maxAnswerText the text that it can list.
	bufferBytes   = 512 << 10
	maxAnswerText = 12 << 20
	// bytesPerRow is a listed result, with its names and its JSON.
	bytesPerRow = 2 << 10
	// Inputs above slowText take long enough to read that they count as large work, however little is kept of them.
	slowText = 32 << 20
)

// Store reads a sim's files. s3store.Store implements it.
type Store interface {
	Read(ctx context.Context, key string) (body io.ReadCloser, size int64, err error)
}

// Searches gives the combinations of a search that is done. task.Runner implements it.
type Searches interface {
	Combinations(ctx context.Context, record *sim.Record) (*input.Input, error)
}

// Sim is one of the two sims. Summary is nil unless it is done.
type Sim struct {
	Record  *sim.Record
	Summary *ranking.Summary
}

// Comparer makes diffs, a few at a time.
type Comparer struct {
	store    Store
	searches Searches
	// These admit diffs to the lanes of package memory, so that however many are asked for, they leave room for the merges there.
	small, medium, large *semaphore.Weighted
}

// New returns a Comparer of the sims in store.
func New(store Store, searches Searches) *Comparer {
	return &Comparer{store: store, searches: searches, small: semaphore.NewWeighted(4), medium: semaphore.NewWeighted(1), large: semaphore.NewWeighted(1)}
}

// Compare says what changed from a to b.
func (c *Comparer) Compare(ctx context.Context, a, b Sim, options api.DiffOptions) (api.Diff, error) {
	seed := maphash.MakeSeed()
	run := &comparison{options: options, a: &side{Sim: a, store: c.store, seed: seed}, b: &side{Sim: b, store: c.store, seed: seed}}
	bytes, err := run.expectedMemory(ctx)
	if err != nil {
		return api.Diff{}, err
	}
	release, err := c.admit(ctx, bytes)
	if err != nil {
		return api.Diff{}, api.Busy("the dispatcher is busy with other large sims")
	}
	defer release()
	work, cancel := context.WithTimeout(ctx, maxWork)
	defer cancel()
	err = run.compare(work, c.searches)
	switch {
	case errors.Is(err, input.ErrLongName):
		err = api.Refusal(http.StatusUnprocessableEntity, fmt.Errorf("these sims cannot be compared: %w", input.ErrLongName))
	case err != nil && work.Err() != nil && ctx.Err() == nil:
		err = fmt.Errorf("these sims could not be read within %s: %w", maxWork, err)
	}
	return run.answer, err
}

// admit waits for room for a diff that holds that many bytes.
func (c *Comparer) admit(ctx context.Context, bytes int64) (release func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	lane := c.large
	if bytes <= memory.Small {
		lane = c.small
	} else if bytes <= memory.Medium {
		lane = c.medium
	}
	if err := lane.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	free, err := memory.Reserve(ctx, bytes)
	if err != nil {
		lane.Release(1)
		return nil, err
	}
	return func() { free(); lane.Release(1) }, nil
}

// comparison is one diff in the making.
type comparison struct {
	options api.DiffOptions
	a, b    *side
	answer  api.Diff
}

func (c *comparison) expectedMemory(ctx context.Context) (int64, error) {
	var text, bytes, rows int64
	for _, s := range []*side{c.a, c.b} {
		body, size, err := s.store.Read(ctx, s.inputKey())
		if err != nil {
			return 0, err
		}
		_ = body.Close() // Only its size was wanted.
		text, rows = text+size, max(rows, int64(s.mostSets()+s.mostActors()))
		bytes += int64(s.mostSets())*entryBytes + int64(s.mostActors())*(entryBytes+maxName) + min(size, maxLines*bytesPerLine)
	}
	if text > slowText {
		return memory.Large, nil
	}
	return bufferBytes + bytes + min(text, maxAnswerText) + min(rows, int64(c.options.Limit))*bytesPerRow, nil
}

func (c *comparison) compare(ctx context.Context, searches Searches) error {
	c.answer = api.Diff{A: c.a.describe(), B: c.b.describe(), Notes: []string{}}
	c.answer.StandIn = c.answer.A.StandIn || c.answer.B.StandIn
	scale, incomparable := commonScale(c.a, c.b)
	for _, s := range []*side{c.a, c.b} {
		if err := s.read(ctx, searches, scale); err != nil {
			return err
		}
	}
	base := diffBase(c.a, c.b)
	sets := c.compareSets(scale)
	for _, s := range []*side{c.a, c.b} {
		s.sets = nil // They are most of the memory, and what is listed has been copied.
		if err := s.fetchWanted(ctx); err != nil {
			return err
		}
	}
	c.answer.Input = c.inputDiff(base, sets)
	if c.answer.Incomparable = incomparable; scale != nil {
		c.compareResults(scale, sets)
	}
	c.conclude()
	return nil
}

func (s *side) inputKey() string { return s3store.Sim(s.Record.ID).Flat(s.Record.Input.Hash) }
