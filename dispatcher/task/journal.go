package task

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/node/bundle"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/report"
)

// readers is how many bundles of one sim are fetched at once.
const readers = 8

// Bundle returns the pinned result that a journal entry points to.
func (r *Runner) Bundle(ctx context.Context, id string, e sim.Entry) (*bundle.Bundle, error) {
	key := s3store.Sim(id).Bundle(e)
	data, err := r.store.Get(ctx, key)
	if err != nil {
		return nil, err
	}
	if s3store.Hash(data) != e.Bundle {
		return nil, s3store.Damaged(key, errors.New("its content does not have its hash"))
	}
	b, err := bundle.Open(data)
	if err != nil {
		return nil, s3store.Damaged(key, err)
	}
	return b, nil
}

// result is a journal entry with what it points to.
type result struct {
	sim.Entry
	*bundle.Bundle
	// report is nil if nothing in it counts.
	report *report.Report
}

// failures lists the sets that the entry fails.
func (r result) failures() []bundle.Failure {
	if r.GaveUp && r.Verdict.Alone != nil {
		return append(r.Verdict.Failed, *r.Verdict.Alone)
	}
	return r.Verdict.Failed
}

// eachResult visits the results from a round on, one at a time and in any order.
func (r *Runner) eachResult(ctx context.Context, record *sim.Record, fromRound int, visit func(result) error) error {
	entries, err := r.store.Entries(ctx, record, fromRound)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	var visiting sync.Mutex
	for _, e := range entries {
		group.Go(func() (err error) {
			res := result{Entry: e}
			if res.Bundle, err = r.Bundle(ctx, record.ID, e); err != nil {
				return err
			}
			if res.Verdict.Baseline || len(res.Verdict.Sets) > 0 {
				if res.report, err = report.Parse(res.Report); err != nil {
					return s3store.Damaged(s3store.Sim(record.ID).Bundle(e), err)
				}
			}
			visiting.Lock()
			defer visiting.Unlock()
			return visit(res)
		})
	}
	return group.Wait()
}
