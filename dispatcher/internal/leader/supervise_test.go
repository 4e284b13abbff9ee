package leader

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

func (w *world) untilMerging(s *story) {
	w.t.Helper()
	w.until(s.id+" is merging", func() bool { return w.stored(s) != nil && w.stored(s).State == sim.Merging })
}

func TestCancelStopsAMerge(t *testing.T) {
	inWorld(t, 1, 1, func(t *testing.T, w *world) {
		s := w.submit(spec{sets: 1, whole: true, mergeTime: time.Hour})
		w.untilMerging(s)
		asked := w.now
		w.cancel(s)

		assert.Equal(t, sim.Cancelled, w.await(s).State)
		assert.Less(t, w.now.Sub(asked), time.Second)
	})
}

func TestAPanicFailsOnlyItsOwnSim(t *testing.T) {
	inWorld(t, 1, 2, func(t *testing.T, w *world) {
		bad, other := w.submit(spec{sets: 1, mergeFault: mergePanics}), w.submit(spec{sets: 30})

		assert.Regexp(t, "^merging the results met a bug in simfleet.*index out of range$", w.failed(bad))
		assert.Empty(t, w.done(other))
		assert.Equal(t, 1, w.terms)
	})
}

func TestATaskThatKillsThreeLeadersFailsOnlyItsOwnSim(t *testing.T) {
	inWorld(t, 1, 2, func(t *testing.T, w *world) {
		// The other sim is merging at the first two deaths too.
		other := w.submit(spec{sets: 1, whole: true, mergeTime: time.Minute})
		bad := w.submit(spec{sets: 1, whole: true, mergeTime: 10 * time.Second, mergeFault: killsTheLeader})

		assert.Contains(t, w.failed(bad), "merging the results has ended the dispatcher's process three times")
		assert.Empty(t, w.done(other))
		assert.Equal(t, 3, w.deaths)
		assert.Empty(t, *w.suspectsInConsul.Load())

		bad.mergeFault = noMergeFault
		w.retry(bad)
		assert.Empty(t, w.done(bad))
	})
}

func TestLeadersThatDieBetweenASimsTasksDoNotCountAgainstIt(t *testing.T) {
	inWorld(t, 1, 1, func(t *testing.T, w *world) {
		s := w.submit(spec{sets: 1, each: time.Hour, whole: true})
		for range 10 {
			w.pass(25 * time.Second)
			w.killLeader()
		}
		assert.Empty(t, w.done(s))
	})
}
