package history

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/leader"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// newestFirst is the order of the history, and of the keys in an index.
func newestFirst(a, b leader.Place) int {
	return cmp.Or(cmp.Compare(b.Submitted, a.Submitted), cmp.Compare(a.ID, b.ID))
}

// candidate is a sim that may belong on the page: a live one, or else an entry of an index.
type candidate struct {
	place leader.Place
	live  *leader.Sim
	entry s3store.IndexEntry
}

// scanner walks the live sims and the indexes together, and skips what it can without reading a record.
type scanner struct {
	store   *s3store.Store
	query   Query
	indexes []s3store.Index
	// live has the selected live sims that are still to come, in order.
	live []candidate
	// isLive has the IDs of all live sims. Their entries are from before a retry, or would double them.
	isLive map[string]bool

	// after is the place up to which all candidates have been returned.
	after    leader.Place
	finished bool
}

func newScanner(store *s3store.Store, live iter.Seq[leader.Sim], q Query) *scanner {
	s := &scanner{store: store, query: q, indexes: indexesFor(q), isLive: map[string]bool{}}
	s.after = leader.Place{Submitted: math.MaxInt64}
	if until := q.Filter.Until; !until.IsZero() {
		s.after.Submitted = nanoseconds(until) - 1
	}
	if q.After.ID != "" && newestFirst(q.After, s.after) > 0 {
		s.after = q.After
	}
	for found := range live {
		place := leader.Place{Submitted: found.Record.Submitted.UnixNano(), ID: found.Record.ID}
		s.isLive[place.ID] = true
		if newestFirst(place, s.after) > 0 && q.selects(found.Record) {
			s.live = append(s.live, candidate{place: place, live: new(found)})
		}
	}
	sortCandidates(s.live)
	return s
}

func sortCandidates(list []candidate) {
	slices.SortFunc(list, func(a, b candidate) int { return newestFirst(a.place, b.place) })
}

// nanoseconds is UnixNano for a user's time, which may lie outside the years that it can count.
func nanoseconds(t time.Time) int64 { return max(t.Sub(time.Unix(0, 0)), 0).Nanoseconds() }

func (q Query) selects(r *sim.Record) bool { return q.Caller.Owns(r) && q.Filter.Matches(r) }

// indexesFor returns the indexes that have a query's ended sims. A tenant's have nobody else's, so
// not even the place at which its page ends can tell of another's sim.
func indexesFor(q Query) (indexes []s3store.Index) {
	user := q.Filter.User
	switch {
	case !slices.ContainsFunc([]sim.State{sim.Done, sim.Failed, sim.Cancelled}, q.Filter.State.Matches):
		return nil
	case q.Caller.Operator && user == "":
		return []s3store.Index{s3store.AllSims}
	case q.Caller.Operator:
		return []s3store.Index{s3store.UserSims(user), s3store.TenantSims(sim.Tenant(user))}
	}
	for _, tenant := range q.Caller.Tenants() {
		if user == "" || user == string(tenant) {
			indexes = append(indexes, s3store.TenantSims(tenant))
		}
	}
	return indexes
}

// next lists up to count further entries of each index, and returns the candidates in order.
func (s *scanner) next(ctx context.Context, count int) ([]candidate, error) {
	filter := s.query.Filter
	since, label := nanoseconds(filter.Since), s3store.BitsOf(filter.Label)
	found := s.live
	// ends has the last place that was listed in each index that goes on.
	var ends []leader.Place
	for _, index := range s.indexes {
		entries, err := s.store.IndexAfter(ctx, index, s.after.Submitted, s.after.ID, count)
		if err != nil {
			return nil, err
		}
		for i, e := range entries {
			if e.Submitted < since {
				break
			}
			place := leader.Place{Submitted: e.Submitted, ID: e.ID}
			if i == count-1 {
				ends = append(ends, place)
			}
			if !s.isLive[e.ID] && filter.State.Matches(e.State) && e.Label.MayContain(label) {
				found = append(found, candidate{place: place, entry: e})
			}
		}
	}
	sortCandidates(found)
	s.live = nil
	if s.finished = len(ends) == 0; s.finished {
		return found, nil
	}
	// Past the first of those ends, a sim that has not been listed yet may come between two that have.
	s.after = slices.MinFunc(ends, newestFirst)
	var certain []candidate
	for _, c := range found {
		if newestFirst(c.place, s.after) <= 0 {
			certain = append(certain, c)
		} else if c.live != nil {
			s.live = append(s.live, c)
		}
	}
	return certain, nil
}
