package history

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/simfleet/simfleet/dispatcher/task"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/support/retry"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// fill stores a user's sims, the newest at that second. All are in the index. Only the newest hundred
// have a record and a summary, since a first page reads no others.
func fill(b *testing.B, store *s3store.Store, user string, sims, newest int) {
	summary := ranking.Summary{Verdict: "Change", Baseline: &ranking.Row{Mean: 100}, Top: slices.Repeat([]ranking.Row{{Name: "Ring", Mean: 101, Gain: 1}}, 50)}
	var storing errgroup.Group
	storing.SetLimit(parallelSims)
	for i := range sims {
		r := recordOf(fmt.Sprint(user, "-", i), user, sim.Done, newest-i)
		r.Result = "result"
		put := func() error {
			if i >= 100 {
				return store.AddToIndex(b.Context(), r)
			}
			if err := s3store.Save(b.Context(), store, s3store.Sim(r.ID).Result(r.Result, task.SummaryFile), summary); err != nil {
				return err
			}
			return store.Archive(b.Context(), r)
		}
		storing.Go(func() error { // SeaweedFS fails some of the first writes to a new bucket if they come at once.
			ctx, cancel := context.WithTimeout(b.Context(), 5*time.Minute)
			defer cancel()
			return retry.Do(ctx, put, nil)
		})
	}
	require.NoError(b, storing.Wait())
}

// BenchmarkHistory times the first page of a user's history on two real S3 servers, one with 100 sims and one
// with 100,000 more. The cases take turns, so that a busy machine slows them alike.
func BenchmarkHistory(b *testing.B) {
	const few, many, pageSize, turns = 100, 100_000, 50, 41
	small, large := bucket(b, testenv.SeaweedFS(b).S3Access, "sims"), bucket(b, testenv.SeaweedFS(b).S3Access, "sims")
	fill(b, small, "ann", few, few)
	fill(b, large, "ann", few, few)
	fill(b, large, "bob", many, few+many) // All are newer than Ann's.
	cases := []struct {
		name, user string
		store      *s3store.Store
		took       []time.Duration
	}{
		{name: "100 sims", user: "ann", store: small},
		{name: "100,000 of the user's own", user: "bob", store: large},
		{name: "100 behind 100,000 of another user's", user: "ann", store: large},
	}
	for range turns {
		for i, c := range cases {
			began := time.Now()
			ids, page := readPage(b, c.store, Query{Caller: operator, Filter: api.Filter{User: c.user}, Limit: pageSize})
			cases[i].took = append(c.took, time.Since(began))
			require.Len(b, ids, pageSize)
			require.Equal(b, c.user+"-0", ids[0])
			require.NotNil(b, page.Items[pageSize-1].Winner)
		}
	}
	median := func(took []time.Duration) time.Duration { return slices.Sorted(slices.Values(took))[turns/2] }
	for _, c := range cases {
		b.Logf("%s: %s, %.2f times the first (goal 3)", c.name, median(c.took).Round(100*time.Microsecond), median(c.took).Seconds()/median(cases[0].took).Seconds())
	}

	// The index of all sims is as large, and a page from its far end must be found as well.
	ids, _ := readPage(b, large, Query{Caller: operator, Filter: api.Filter{Until: start.Add((few + 1) * time.Second)}, Limit: pageSize})
	require.Len(b, ids, pageSize)
	require.Equal(b, "ann-0", ids[0])
}
