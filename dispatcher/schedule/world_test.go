package schedule_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// world is the real Scheduler among models of all that surrounds it, on a
// virtual clock. All that happens in it follows from its seed.
type world struct {
	t      *testing.T
	rand   *rand.Rand
	now    time.Time
	timers []timer // latest first
	odds   odds

	settings settings.Settings
	// consul holds the records as JSON, by their sims' IDs.
	consul map[string][]byte
	s3     s3
	nomad  nomad
	// leader is nil between two terms.
	leader *leader
	sims   []*story
	// seen counts what has happened, by name.
	seen map[string]int
}

// odds are the chances of the faults that strike in the middle of something.
// With the zero value none do.
type odds struct {
	// crash ends the leader's term at a point between two writes.
	crash float64
	// late delays a call, and repeat loses its answer so that it is made again.
	late, repeat float64
	// truncate damages an upload, and mute loses all of a worker's reports.
	truncate, mute float64
	// engine crashes or hangs a run of SimC for no reason.
	engine float64
}

type timer struct {
	at  time.Time
	run func()
}

type s3 struct {
	drops   map[sim.Attempt]*result
	bundles map[string]*result
	pages   map[string]sim.Journal
	// plans list the set at each position of a round.
	plans map[string][]int
	// archive has each sim's ended records, by their lives.
	archive map[string]map[int]*sim.Record
}

// newWorld starts a leader and a pool with the default settings.
func newWorld(t *testing.T, seed uint64, nodes int) *world {
	w := &world{
		t: t, rand: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1_800_000_000, 0).UTC(),
		settings: settings.Default(), consul: map[string][]byte{}, seen: map[string]int{},
		s3: s3{
			drops: map[sim.Attempt]*result{}, bundles: map[string]*result{}, pages: map[string]sim.Journal{},
			plans: map[string][]int{}, archive: map[string]map[int]*sim.Record{},
		},
	}
	w.addNodes(nodes)
	w.elect()
	return w
}

func (w *world) after(d time.Duration, run func()) {
	at := w.now.Add(d)
	i := sort.Search(len(w.timers), func(i int) bool { return !w.timers[i].at.After(at) })
	w.timers = slices.Insert(w.timers, i, timer{at, run})
}

// every repeats run for as long as it returns true.
func (w *world) every(d time.Duration, run func() bool) {
	var again func()
	again = func() {
		if run() {
			w.after(d, again)
		}
	}
	w.after(d, again)
}

// until runs the world until something is so, which must not take for ever.
func (w *world) until(what string, so func() bool) {
	w.t.Helper()
	for limit := w.now.Add(12 * time.Hour); !so(); {
		if w.now.After(limit) {
			w.fail("waited in vain until %s; Consul holds %s", what, w.consul)
		}
		next := w.timers[len(w.timers)-1]
		w.timers = w.timers[:len(w.timers)-1]
		w.now = next.at
		next.run()
	}
}

// pass lets time pass.
func (w *world) pass(d time.Duration) {
	over := false
	w.after(d, func() { over = true })
	w.until("time has passed", func() bool { return over })
}

func (w *world) fail(format string, args ...any) {
	w.t.Helper()
	require.FailNow(w.t, fmt.Sprintf(format, args...))
}

// strikes decides whether a fault happens, and counts it.
func (w *world) strikes(name string, chance float64) bool {
	if chance == 0 || w.rand.Float64() >= chance {
		return false
	}
	w.seen[name]++
	return true
}

func (w *world) within(d time.Duration) time.Duration { return time.Duration(w.rand.Int64N(int64(d))) }

// latency is how long one call of a service takes.
func (w *world) latency() time.Duration {
	if w.strikes("late call", w.odds.late) {
		return w.within(15 * time.Second)
	}
	return w.within(20 * time.Millisecond)
}

func oneOf[T any](w *world, choices ...T) T { return choices[w.rand.IntN(len(choices))] }

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// configure changes the settings as an operator does.
func (w *world) configure(change func(*settings.Settings)) {
	w.settings.Tiers = slices.Clone(w.settings.Tiers)
	change(&w.settings)
	if l := w.leader; l != nil {
		l.tell(func() { l.core.Configure(w.settings) }, nil)
	}
}

// request repeats a call of the API until a leader has applied it, and has
// stored its effects. apply returns false to be called again.
func (w *world) request(s *story, apply func(core *schedule.Scheduler) bool) {
	s.requests++
	answered := false
	var asked *leader
	try := func() bool {
		if l := w.leader; !answered && l != nil && l != asked {
			asked = l
			applied := false
			l.tell(func() { applied = !answered && apply(l.core) }, func() {
				if applied && !answered {
					answered = true
					s.requests--
				} else if asked == l {
					asked = nil
				}
			})
		}
		return !answered
	}
	try()
	w.every(time.Second, try)
}

// submit hands in a sim, and returns without waiting for the answer.
func (w *world) submit(in spec) *story {
	s := newStory(fmt.Sprintf("sim-%d", len(w.sims)), in)
	w.sims = append(w.sims, s)
	w.request(s, func(core *schedule.Scheduler) bool {
		if _, live := core.Secret(s.id); !live && w.archived(s) == nil {
			core.Admit(s.draft(w.now))
		}
		core.Follow(s.id, s.follower())
		return true
	})
	return s
}

func (w *world) cancel(s *story) {
	s.cancelled = true
	w.request(s, func(core *schedule.Scheduler) bool {
		core.Cancel(s.id, w.now)
		return true
	})
}

func (w *world) stopFollower(s *story) {
	s.cancelled = true
	w.request(s, func(core *schedule.Scheduler) bool {
		core.FollowersStopped([]string{s.follower()}, w.now)
		return true
	})
}

func (w *world) retry(s *story) {
	w.request(s, func(core *schedule.Scheduler) bool {
		if view, live := core.View(s.id); live {
			return !view.Record.State.Ended()
		}
		if ended := w.archived(s); ended != nil && ended.State != sim.Done {
			w.seen["retry"]++
			core.Admit(s.revive(ended, w.now))
		}
		return true
	})
}

// archived is the record of the sim's last life that has ended, or nil.
func (w *world) archived(s *story) *sim.Record {
	lives := w.s3.archive[s.id]
	return lives[len(lives)-1]
}

// stored is the record that Consul holds, or nil.
func (w *world) stored(s *story) *sim.Record {
	if w.consul[s.id] == nil {
		return nil
	}
	r, err := sim.DecodeRecord(w.consul[s.id])
	require.NoError(w.t, err)
	return r
}

// await runs the world until the sim has ended, and returns its record.
func (w *world) await(s *story) *sim.Record {
	w.t.Helper()
	w.until(s.id+" has ended", func() bool { return s.requests == 0 && w.consul[s.id] == nil })
	r := w.archived(s)
	require.NotNil(w.t, r, "%s was accepted, and is neither in Consul nor in S3", s.id)
	return r
}

// finish runs the world until all sims have ended and have left nothing behind.
func (w *world) finish() {
	w.t.Helper()
	for _, s := range w.sims {
		w.await(s)
	}
	w.until("Nomad holds no job", func() bool { return len(w.nomad.jobs) == 0 && w.nomad.arriving == 0 })
	require.Empty(w.t, w.consul)
}

func (w *world) story(id string) *story {
	return w.sims[slices.IndexFunc(w.sims, func(s *story) bool { return s.id == id })]
}
