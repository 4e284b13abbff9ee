package leader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// world runs real Leaders among models of Consul, Nomad, S3 and the workers, on
// the virtual clock of testing/synctest. All that happens follows from its seed.
//
// Only the test's goroutine touches the world. A Leader's goroutines hand it
// their calls, and sleep until it answers: see clock_test.go.
type world struct {
	clock
	t    *testing.T
	rand *rand.Rand
	odds odds

	settings settings.Settings
	// settingsText and settingsIndex are the settings as Consul has them.
	settingsText  []byte
	settingsIndex uint64
	// consul holds the records as JSON, by their sims' IDs.
	consul           map[string][]byte
	suspectsInConsul atomic.Pointer[map[string]consulstore.Suspect]
	s3               s3
	nomad            nomad
	// leader is nil between two terms.
	leader *term
	// suspend has the next leaders start with all sims suspended.
	suspend bool
	// releasedWorkers never hold a slot or tell of trouble with S3.
	releasedWorkers bool
	// noGoodNode is set while the pool has a bad node and no good one, and lastNoGoodNode is when that was last so.
	noGoodNode     bool
	lastNoGoodNode time.Time
	// hadOldBuild is set once a node has had an older build.
	hadOldBuild bool
	// terms counts the elections, and deaths the leaders that were killed or deposed.
	terms, deaths int
	sims          []*story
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
	// eachSet crashes SimC in a set, or in the full baseline, for no reason.
	eachSet float64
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

// inWorld runs a test in a world that has a leader, a pool and the default settings.
func inWorld(t *testing.T, seed uint64, nodes int, test func(*testing.T, *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{
			clock: newClock(), t: t, rand: rand.New(rand.NewPCG(seed, 0)),
			settings: settings.Default(), settingsIndex: 1, consul: map[string][]byte{}, seen: map[string]int{},
			s3: s3{
				drops: map[sim.Attempt]*result{}, bundles: map[string]*result{}, pages: map[string]sim.Journal{},
				plans: map[string][]int{}, archive: map[string]map[int]*sim.Record{},
			},
		}
		w.suspectsInConsul.Store(new(map[string]consulstore.Suspect))
		w.addNodes(nodes)
		w.elect()
		test(t, w)
	})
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
			w.fail("waited in vain until %s\nConsul holds %s\nNomad has:\n%s", what, w.consul, w.describeNomad())
		}
		w.advance()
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
	w.settingsText = w.settings.Text()
	w.settingsIndex++
	w.notify(settingsChanged)
}

// request is a user's call of the API. It is repeated until a leader has answered it.
func (w *world) request(s *story, call func(context.Context, *Leader) error) {
	s.requests++
	var try func()
	try = func() {
		w.send(call, func(err error) {
			if err != nil {
				w.after(time.Second, try)
			} else {
				s.requests--
			}
		})
	}
	try()
}

// submit hands in a sim as the API does, and returns without waiting for the answer.
func (w *world) submit(in spec) *story {
	s := newStory(fmt.Sprintf("sim-%d", len(w.sims)), in)
	s.submitted = w.now
	w.sims = append(w.sims, s)
	w.request(s, exclusively(s, func(ctx context.Context, l *Leader) error {
		_, err := l.Find(ctx, s.id)
		if errors.Is(err, s3store.ErrMissing) {
			return l.Admit(ctx, s.draft(time.Now().UTC()), s.follower())
		}
		return cmp.Or(err, l.Follow(ctx, s.id, s.follower()))
	}))
	return s
}

// exclusively stands in for Leader.LockID, whose mutex would stop the virtual clock.
func exclusively(s *story, call func(context.Context, *Leader) error) func(context.Context, *Leader) error {
	return func(ctx context.Context, l *Leader) error {
		if !s.locked.CompareAndSwap(false, true) {
			return errors.New("the ID is locked")
		}
		defer s.locked.Store(false)
		return call(ctx, l)
	}
}

func (w *world) cancel(s *story) {
	s.cancelled = true
	w.request(s, func(ctx context.Context, l *Leader) error { return l.Cancel(ctx, s.id) })
}

func (w *world) stopFollower(s *story) {
	s.cancelled = true
	w.nomad.stoppedFollowers = append(w.nomad.stoppedFollowers, s.follower())
	w.notify(followersChanged)
}

func (w *world) retry(s *story) {
	w.seen["retry"]++
	w.request(s, exclusively(s, func(ctx context.Context, l *Leader) error {
		found, err := l.Find(ctx, s.id)
		switch {
		case errors.Is(err, s3store.ErrMissing):
			return nil
		case err != nil || !found.Record.State.Ended():
			return err
		case found.Live():
			return errors.New("the sim is still being archived")
		case found.Record.State == sim.Done:
			return nil
		}
		return l.Admit(ctx, s.revive(found.Record, time.Now().UTC()), "")
	}))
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
	w.until("Nomad holds no job", func() bool { return !slices.ContainsFunc(w.nomad.jobs, (*job).leftOver) && w.nomad.arriving == 0 })
	require.Empty(w.t, w.consul)
}

func (w *world) story(id string) *story {
	return w.sims[slices.IndexFunc(w.sims, func(s *story) bool { return s.id == id })]
}
