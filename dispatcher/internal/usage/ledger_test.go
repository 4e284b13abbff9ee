package usage

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// cluster is what outlasts a leader: the bucket, the live sims, the settings and the time.
type cluster struct {
	testing.TB
	store    *s3store.Store
	live     []*sim.Record
	settings settings.Settings
	now      time.Time
	lockErr  error
}

func newCluster(t testing.TB) *cluster {
	s3 := testenv.S3(t)
	store, err := s3store.Open(s3store.Config{Endpoint: s3.Endpoint, Region: agents.S3Region, Bucket: "usage", AccessKey: s3.AccessKey, SecretKey: s3.SecretKey})
	require.NoError(t, err)
	return &cluster{TB: t, store: store, settings: settings.Default(), now: time.Date(2026, 3, 10, 22, 30, 0, 0, time.UTC)}
}

// lead returns the ledger of a new leader.
func (c *cluster) lead() *Ledger {
	l := NewLedger(Config{
		Store: c.store, Settings: func() settings.Settings { return c.settings }, Now: func() time.Time { return c.now },
		LiveSims:  func(yield func(*sim.Record) bool) { slices.Values(c.live)(yield) },
		CheckLock: func(context.Context) error { return c.lockErr },
	})
	c.maintain(l)
	return l
}

func (c *cluster) maintain(l *Ledger) {
	_, err := l.Maintain(c.Context(), 0)
	require.NoError(c, err)
}

// sim returns a record that was submitted just now, and has run ten iterations in each of its seconds.
func (c *cluster) sim(id, user string, seconds float64) *sim.Record {
	r := &sim.Record{ID: id, State: sim.Done, Submitted: c.now, Options: sim.Options{User: user, Tier: "public"}}
	r.Usage.Add(c.now, sim.Usage{NodeSeconds: seconds, Iterations: int64(10 * seconds)})
	return r
}

// week lists the last seven days as "day user sims seconds iterations".
func (c *cluster) week(l *Ledger) (rows []string) {
	today := sim.DayOf(c.now)
	report, err := l.Report(c.Context(), Query{Since: today - 6, Until: today, Wanted: func(Account) bool { return true }})
	require.NoError(c, err)
	for _, d := range report.Days {
		rows = append(rows, fmt.Sprintf("%s %s %d %g %d", d.Day, d.User, d.Sims, d.NodeSeconds, d.Iterations))
	}
	return rows
}

func (c *cluster) keys() (keys []string) {
	for key, err := range c.store.Keys(c.Context(), "usage/") {
		require.NoError(c, err)
		keys = append(keys, key)
	}
	return keys
}

func TestASimCountsOnceWhateverIsRepeated(t *testing.T) {
	c := newCluster(t)
	ledger, odd := c.lead(), strings.Repeat("é./ ", 25)
	first := c.sim("a", odd, 12.5)
	c.live = []*sim.Record{first}
	want := []string{"2026-03-10 " + odd + " 1 12.5 125"}
	require.Equal(t, want, c.week(ledger), "live")

	require.NoError(t, ledger.Book(t.Context(), first))
	require.Equal(t, want, c.week(ledger), "booked, and still in Consul")
	ledger = c.lead()
	require.NoError(t, ledger.Book(t.Context(), first))
	c.live = nil
	require.Equal(t, want, c.week(ledger), "booked again by the next leader")

	retried := first.Revived(c.now)
	retried.Usage.Add(c.now, sim.Usage{NodeSeconds: 1, Iterations: 10})
	require.NoError(t, ledger.Book(t.Context(), retried))
	c.now = c.now.Add(time.Second)
	require.NoError(t, ledger.Book(t.Context(), c.sim("a", odd, 2)), "the ID was deleted and used again")
	require.Equal(t, []string{"2026-03-10 " + odd + " 2 15.5 155"}, c.week(c.lead()))
}

func TestADayClosesOnceNoSimCanAddToIt(t *testing.T) {
	c := newCluster(t)
	ledger := c.lead()
	short, overnight := c.sim("short", `ann,"a"`, 5), c.sim("overnight", "bob", 100)
	require.NoError(t, ledger.Book(t.Context(), short))
	c.live, c.now = []*sim.Record{overnight}, c.now.Add(12*time.Hour)
	overnight.Usage.Add(c.now, sim.Usage{NodeSeconds: 30, Iterations: 300})
	want := []string{"2026-03-11 bob 0 30 300", "2026-03-10 bob 1 100 1000", `2026-03-10 ann,"a" 1 5 50`}
	c.maintain(ledger)
	require.Equal(t, want, c.week(ledger))
	require.NotContains(t, c.keys(), "usage/days/2026-03-10.csv")

	require.NoError(t, ledger.Book(t.Context(), overnight))
	c.live, c.lockErr = nil, errors.New("deposed")
	_, err := ledger.Maintain(t.Context(), 0)
	require.ErrorIs(t, err, c.lockErr)
	require.Len(t, c.keys(), 3, "a deposed leader closes nothing")
	c.lockErr = nil
	c.maintain(ledger)
	require.Len(t, c.keys(), 2, "yesterday's file, and today's entry")
	require.Equal(t, want, c.week(ledger))

	require.NoError(t, ledger.Book(t.Context(), short), "a deposed leader's write lands late")
	require.Equal(t, want, c.week(c.lead()))
	require.Len(t, c.keys(), 2)

	c.now = c.now.AddDate(0, 0, keptDays)
	c.lead()
	require.Equal(t, []string{"usage/days/2026-03-11.csv"}, c.keys())
}

func TestABudgetRefusesUntilMidnight(t *testing.T) {
	c := newCluster(t)
	c.settings, _ = c.settings.With("tier.public.daily_node_seconds", "100")
	ledger := c.lead()
	check := func(user string) error { return ledger.CheckBudget(t.Context(), c.sim("next", user, 0)) }
	require.NoError(t, ledger.Book(t.Context(), c.sim("a", "ann", 60)))
	require.NoError(t, check("ann"))

	running := c.sim("b", "ann", 10)
	running.State, running.Round.Beyond, running.Speed.Sequential = sim.Running, 300, sim.Timing{Units: 100, Seconds: 10}
	c.live = []*sim.Record{running}
	require.ErrorContains(t, check("ann"), "has used 70 of the 100 node-seconds a day that the tier public allows, and their live sims are expected to use the rest")

	c.live = nil
	require.NoError(t, ledger.Book(t.Context(), c.sim("b", "ann", 45)))
	ledger = c.lead()
	require.Equal(t, &api.Error{
		Code: http.StatusTooManyRequests, RetryAfter: 90 * 60,
		Message: "the user ann has used 105 of the 100 node-seconds a day that the tier public allows: the budget renews at 2026-03-11 00:00 UTC, in 1 h 30 min",
	}, check("ann"))
	require.NoError(t, check("bob"))
	premium := c.sim("next", "ann", 0)
	premium.Options.Tier = "premium"
	require.NoError(t, ledger.CheckBudget(t.Context(), premium))

	c.now = c.now.Add(90 * time.Minute)
	require.NoError(t, check("ann"))
}

// BenchmarkLongestReport reports 92 days of 50,000 users each, against one such day.
func BenchmarkLongestReport(b *testing.B) {
	const days, users = 92, 50_000
	c := newCluster(b)
	ledger, today := c.lead(), sim.DayOf(c.now)
	sums := map[Account]amount{}
	for i := range users {
		sums[Account{fmt.Sprintf("player-%d", i), "public"}] = amount{4, sim.Usage{NodeSeconds: float64(i) / 7, Iterations: 123456}}
	}
	for day := today - days; day < today; day++ {
		require.NoError(b, saveDay(b.Context(), c.store, day, sums))
	}
	took := func(since sim.Day) float64 {
		began := time.Now()
		report, err := ledger.Report(b.Context(), Query{Since: since, Until: today - 1, Wanted: func(Account) bool { return true }})
		require.NoError(b, err)
		require.True(b, report.Truncated)
		return time.Since(began).Seconds()
	}
	for b.Loop() {
		one, all := took(today-1), took(today-days)
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		b.ReportMetric(all, "s")
		b.ReportMetric(all/one, "x-one-day")
		b.ReportMetric(float64(memory.HeapSys>>20), "heap-MB")
	}
}
