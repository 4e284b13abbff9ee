package leader

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// done awaits a sim that must succeed, and returns its failed sets.
func (w *world) done(s *story) []int {
	w.t.Helper()
	r := w.await(s)
	require.Equal(w.t, sim.Done, r.State, r.Reason)
	w.finish()
	return w.checkWhole(r)
}

// failed awaits a sim that must fail, and returns the reason.
func (w *world) failed(s *story) string {
	w.t.Helper()
	r := w.await(s)
	require.Equal(w.t, sim.Failed, r.State)
	w.finish()
	return r.Reason
}

func (w *world) untilRunning(workers int) {
	w.t.Helper()
	w.until("workers run", func() bool { return len(w.workers()) == workers })
}

// repeats counts the sets that have been in more than one report.
func (s *story) repeats() (n int) {
	for _, times := range s.simulated {
		n += times - 1
	}
	return n
}

func TestLoseAThirdOfTheNodesThenTheLeader(t *testing.T) {
	inWorld(t, 1, 9, func(t *testing.T, w *world) {
		s := w.submit(spec{sets: 900, chunkSize: 20})
		w.pass(30 * time.Second)
		before := w.stored(s).Tally.Chunks
		require.Equal(t, 9, before)

		for _, n := range nodes(w)[:3] {
			w.loseNode(n)
		}
		w.pass(5 * time.Second)
		w.killLeader()

		assert.Empty(t, w.done(s))
		assert.Equal(t, 45, w.archived(s).Tally.Chunks)
		assert.Zero(t, s.repeats(), "what had finished, or still ran, ran again")
	})
}

func TestResultsThatArriveWithoutALeaderCountAlthoughNomadForgetsThem(t *testing.T) {
	inWorld(t, 1, 4, func(t *testing.T, w *world) {
		s := w.submit(spec{sets: 4, chunkSize: 1})
		w.untilRunning(4)
		w.leader.kill()
		w.leader = nil
		w.untilRunning(0)
		w.pass(time.Second)
		w.forget()
		w.elect()

		assert.Empty(t, w.done(s))
		assert.Len(t, s.dispatches, 4)
	})
}

func TestANoticeKeepsTheFinishedSets(t *testing.T) {
	inWorld(t, 1, 1, func(t *testing.T, w *world) {
		s := w.submit(spec{sets: 20, chunkSize: 20})
		w.untilRunning(1)
		w.pass(8500 * time.Millisecond) // the baseline and 7 sets

		w.drain(w.nomad.nodes[0])
		w.addNodes(1)

		assert.Empty(t, w.done(s))
		require.Len(t, s.dispatches, 2)
		assert.Equal(t, 13, s.dispatches[1].Work.Span.Len())
		assert.Nil(t, s.dispatches[1].Work.Baseline)
		assert.Zero(t, s.repeats())
	})
}

func TestLostNodesNeverUseUpASimsRetries(t *testing.T) {
	inWorld(t, 1, 1, func(t *testing.T, w *world) {
		s := w.submit(spec{sets: 1, each: time.Minute, whole: true})
		for range 50 {
			w.untilRunning(1)
			w.pass(2 * time.Second)
			oneOf(w, w.loseNode, w.drain)(w.nomad.nodes[0])
			w.pass(heartbeat + 5*time.Second)
			w.addNodes(1)
		}
		assert.Empty(t, w.done(s))
	})
}

func TestASilentWorkerGetsATwinBeforeNomadMissesItsNode(t *testing.T) {
	inWorld(t, 1, 2, func(t *testing.T, w *world) {
		s := w.submit(spec{sets: 5, whole: true})
		w.untilRunning(1)
		w.pass(2 * time.Second)
		lost := w.now
		w.loseNode(w.workers()[0].node)

		assert.Empty(t, w.done(s))
		assert.Less(t, w.archived(s).Ended.Sub(lost), heartbeat)
	})
}

func TestBrokenWorkersBackOffAndThenFailTheSim(t *testing.T) {
	inWorld(t, 1, 1, func(t *testing.T, w *world) {
		w.setDefect(w.nomad.nodes[0], noEngine)
		s := w.submit(spec{sets: 5, whole: true})

		assert.Equal(t, "chunk 1 could not run: simc: no such file", w.failed(s))
		require.Len(t, s.dispatches, 5)
		for i := 1; i < 5; i++ {
			assert.Greater(t, s.dispatches[i].at.Sub(s.dispatches[i-1].at), time.Duration(i)*time.Second)
		}

		w.setDefect(w.nomad.nodes[0], healthy)
		w.retry(s)
		assert.Empty(t, w.done(s))
	})
}

func TestAPendingChunkGetsANewTicketBeforeItsOwnExpires(t *testing.T) {
	inWorld(t, 1, 1, func(t *testing.T, w *world) {
		w.nomad.stuck = true
		s := w.submit(spec{sets: 5, whole: true})

		w.pass(schedule.TicketLife/2 - time.Minute)
		require.Len(t, s.dispatches, 1)
		w.pass(2 * time.Minute)
		require.Len(t, w.nomad.jobs, 1)
		assert.Equal(t, sim.Attempt{Sim: s.id, Chunk: 1, Number: 2}, w.nomad.jobs[0].Attempt)

		w.nomad.stuck = false
		w.place()
		assert.Empty(t, w.done(s))
	})
}

func TestARetryContinuesFromWhatACancelledSimHas(t *testing.T) {
	inWorld(t, 1, 2, func(t *testing.T, w *world) {
		s := w.submit(spec{sets: 100, chunkSize: 10})
		w.pass(25 * time.Second)
		w.cancel(s)
		w.finish()
		require.Equal(t, sim.Cancelled, w.archived(s).State)
		require.Equal(t, 4, w.archived(s).Tally.Chunks)

		s.dispatches = nil
		w.retry(s)
		assert.Empty(t, w.done(s))
		assert.Len(t, s.dispatches, 6)
	})
}
