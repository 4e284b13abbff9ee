package forecast

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/dispatcher/virtual"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// world is a fleet whose sims run at the speed that the scheduler first guesses.
type world struct {
	*virtual.Fleet
	ended map[string]time.Time
}

func newWorld(nodes int) *world {
	w := &world{virtual.New(schedule.New(settings.Default()), start), map[string]time.Time{}}
	w.Pace, w.Reports = func(string) float64 { return 0.001 }, true
	w.OnEnd = func(r *sim.Record) { w.ended[r.ID] = r.Ended }
	w.Resize(nodes)
	return w
}

// submit adds a sim whose baseline and sets each take the given time.
func (w *world) submit(id, tier string, sets int, each time.Duration) {
	units := int(each.Milliseconds())
	w.Core.Admit(&sim.Record{
		ID: id, State: sim.Queued, Submitted: w.Now(), Options: sim.Options{Tier: tier, User: id}, Input: sim.Input{Sets: sets},
		Round: sim.Round{Number: 1, Last: true, Groups: []sim.Group{{Pieces: sets, Iterations: units - sim.StartCost}}},
		Todo:  []sim.Work{{Baseline: &sim.Baseline{Units: float64(units)}, Span: sim.Span{Hi: sets}}},
	})
}

func (w *world) after(d time.Duration) schedule.Snapshot {
	w.After(d, func() {})
	w.Run(w.Now().Add(d), nil)
	return w.Core.Snapshot(w.Now())
}

func TestTheForecastComesTrue(t *testing.T) {
	w := newWorld(4)
	w.submit("large", "public", 600, time.Second)
	w.after(20 * time.Second)
	for i := range 8 {
		w.submit(fmt.Sprint("quick", i), "public", 0, 10*time.Second)
	}
	w.submit("paid", "premium", 0, 10*time.Second)
	snap := w.after(time.Second)
	f := Of(snap)
	require.Equal(t, f, Of(snap), "a forecast must leave its snapshot as it is")
	require.Zero(t, f.Sims["large"].Position)
	require.Equal(t, 1, f.Sims["paid"].Position)
	require.Equal(t, 9, f.Sims["quick7"].Position)

	w.after(time.Hour)
	for id, e := range f.Sims {
		require.WithinDuration(t, w.ended[id], e.Finish, w.ended[id].Sub(snap.Time)/5, id)
	}
}

func TestWithoutNodesThereArePositionsAndNoTimes(t *testing.T) {
	w := newWorld(0)
	w.submit("a", "public", 1, time.Second)
	w.submit("b", "public", 1, time.Second)
	b := Of(w.after(time.Second)).Sims["b"]
	require.Equal(t, 2, b.Position)
	require.Zero(t, b.Start)
	require.Zero(t, b.Finish)
}

func TestABacklogTooLongToPlayIsExtrapolated(t *testing.T) {
	w := newWorld(10)
	w.submit("huge", "public", 999_999, 10*time.Second)
	require.InEpsilon(t, 1e6, Of(w.after(time.Second)).Sims["huge"].Finish.Sub(start).Seconds(), 0.02)
}

func TestDemand(t *testing.T) {
	for name, c := range map[string]struct {
		tier        string
		sims, sets  int
		each        time.Duration
		least, most int
	}{
		"no work asks for no node":                     {"public", 0, 0, time.Second, 0, 0},
		"the least work asks for one":                  {"public", 1, 0, 20 * time.Millisecond, 1, 1},
		"80 premium minutes fit 5 on 16 nodes or so":   {"premium", 1, 4799, time.Second, 16, 19},
		"a huge public sim meets the backlog goal":     {"public", 1, 89_999, time.Second, 100, 110},
		"a million sets ask for thousands":             {"public", 1, 999_999, 2 * time.Second, 2200, 2500},
		"240 quick sims start within 4 minutes on ten": {"public", 240, 0, 10 * time.Second, 10, 12},
		"nodes do not help what cannot be split":       {"premium", 1, 0, time.Hour, 1, 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(0) // no speed has been measured
			for i := range c.sims {
				w.submit(fmt.Sprint(i), c.tier, c.sets, c.each)
			}
			demand := new(Gauge).Nodes(w.after(time.Millisecond))
			require.GreaterOrEqual(t, demand, c.least)
			require.LessOrEqual(t, demand, c.most)
		})
	}
}

func TestOverdueWorkAsksForABoundedPool(t *testing.T) {
	w := newWorld(0)
	w.submit("late", "premium", 599, time.Second)
	demand := new(Gauge).Nodes(w.after(time.Hour))
	require.Greater(t, demand, 2)
	require.LessOrEqual(t, demand, 11)
}

func TestASimOfCenturiesIsNotExpectedToEndSoon(t *testing.T) {
	w := newWorld(1)
	w.submit("endless", "public", 100_000, 500*time.Hour)
	finish := Of(w.Core.Snapshot(start)).Sims["endless"].Finish
	require.True(t, finish.After(start.AddDate(99, 0, 0)), "it is expected at %s", finish)
}

func TestOneSlowSimDoesNotRaiseTheDemandForOthers(t *testing.T) {
	demandAfter := func(pace float64) int {
		w := newWorld(1)
		paces := map[string]float64{"earlier": pace}
		w.Pace = func(id string) float64 { return cmp.Or(paces[id], 0.001) }
		w.submit("earlier", "public", 0, time.Second)
		w.after(time.Hour)
		for i := range 100 {
			w.submit(fmt.Sprint(i), "public", 0, 10*time.Second)
		}
		return new(Gauge).Nodes(w.Core.Snapshot(w.Now()))
	}
	require.Equal(t, 5, demandAfter(0.001))
	require.Equal(t, 5, demandAfter(0.1))
}

func TestTheDemandForADeepBacklogStartsAllOfItInTime(t *testing.T) {
	const sims = 7000
	for _, each := range []time.Duration{200 * time.Millisecond, 10 * time.Second} {
		t.Run(each.String(), func(t *testing.T) {
			w := newWorld(0)
			w.Reports = false
			for i := range sims {
				w.submit(fmt.Sprint(i), "public", 0, each)
			}
			snap := w.after(time.Millisecond)
			snap.Pool.Slots = new(Gauge).Nodes(snap)
			var lastStart time.Duration
			for _, e := range Of(snap).Sims {
				lastStart = max(lastStart, e.Start.Sub(start))
			}
			require.LessOrEqual(t, lastStart, 4*time.Minute, "on %d nodes", snap.Pool.Slots)
			require.Less(t, float64(snap.Pool.Slots), 1.2*sims*(each.Seconds()+0.4)/240)
		})
	}
}

func TestALongSimIsExpectedToShareThePoolWithSimsToCome(t *testing.T) {
	w := newWorld(10)
	for i := range 400 { // they keep half of the pool busy
		w.After(time.Duration(i)*2*time.Second, func() { w.submit(fmt.Sprint("quick", i), "public", 0, 10*time.Second) })
	}
	w.after(4 * time.Minute)
	w.submit("long", "public", 1999, time.Second)
	snap := w.after(5 * time.Second)
	f := Of(snap)
	require.Len(t, f.Sims, len(snap.Sims))
	require.Equal(t, f.Sims["long"].Finish, FinishOf(snap, "long"))

	w.after(time.Hour)
	require.WithinDuration(t, w.ended["long"], f.Sims["long"].Finish, w.ended["long"].Sub(snap.Time)/10)
	w.submit("alone", "public", 0, time.Minute)
	require.Empty(t, expectedArrivals(w.after(time.Second)), "the stream has ended")
}

// BenchmarkDeepQueue is one renewal of the forecast and the demand, with 7,000
// sims queued and more arriving.
func BenchmarkDeepQueue(b *testing.B) {
	w := newWorld(20)
	for i := range 7300 {
		w.After(time.Duration(i)*20*time.Millisecond, func() { w.submit(fmt.Sprint(i), "public", 0, 10*time.Second) })
	}
	snap := w.after(146 * time.Second)
	b.ReportAllocs()
	for b.Loop() {
		Of(snap)
		new(Gauge).Nodes(snap)
	}
}
