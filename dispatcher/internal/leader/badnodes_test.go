package leader

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/internal/nodehealth"
)

func forEachDefect(t *testing.T, test func(*testing.T, defect)) {
	for name, d := range map[string]defect{
		"no engine": noEngine, "other processor": otherProcessor, "rejects an option": rejectsOption, "rejects sets": rejectsSets, "no S3": noS3,
	} {
		t.Run(name, func(t *testing.T) { test(t, d) })
	}
}

// awaitSetAside returns how long it takes until the node, and no other, is set aside.
func (w *world) awaitSetAside(n *node) time.Duration {
	w.t.Helper()
	began := w.now
	w.until("a node is set aside", func() bool {
		synctest.Wait() // so that the answer does not depend on how far the loop has got
		return len(w.setAside()) > 0
	})
	require.Equal(w.t, []string{n.id}, w.setAside())
	return w.now.Sub(began)
}

func TestOneBadNodeOfThreeIsSetAsideAndComesBack(t *testing.T) {
	forEachDefect(t, func(t *testing.T, d defect) {
		inWorld(t, 1, 3, func(t *testing.T, w *world) {
			bad := w.nomad.nodes[0]
			w.setDefect(bad, d)
			for range 9 {
				w.submit(spec{sets: 40})
			}
			took := w.awaitSetAside(bad)
			t.Logf("set aside after %s", took)
			assert.Less(t, took, time.Minute)
			for _, s := range w.sims {
				assert.Empty(t, w.done(s))
			}
			assert.Equal(t, []string{bad.id}, w.setAside(), "it stays so when the sims have ended")
			assert.Equal(t, 2, w.leader.Slots())

			w.setDefect(bad, healthy)
			w.pass(time.Minute)
			assert.Empty(t, w.setAside())
			assert.Equal(t, 3, w.leader.Slots())
		})
	})
}

func TestANewLeaderFindsABadNodeAgain(t *testing.T) {
	forEachDefect(t, func(t *testing.T, d defect) {
		inWorld(t, 1, 3, func(t *testing.T, w *world) {
			bad := w.nomad.nodes[0]
			w.setDefect(bad, d)
			s := w.submit(spec{sets: 600})
			w.awaitSetAside(bad)
			w.leader.kill()
			w.elect()

			took := w.awaitSetAside(bad)
			t.Logf("set aside again after %s", took)
			assert.Less(t, took, 90*time.Second)
			assert.Empty(t, w.done(s))
		})
	})
}

func TestASetThatTwoNodesNameCostsOneMoreDispatch(t *testing.T) {
	inWorld(t, 1, 3, func(t *testing.T, w *world) {
		s := w.submit(spec{sets: 8, chunkSize: 8, flaws: map[int]flaw{5: named}})

		assert.Equal(t, []int{5}, w.done(s))
		assert.Len(t, s.dispatches, 3)
	})
}

func TestABadSetFailsAlthoughTheOtherNodeNeverFreesUp(t *testing.T) {
	inWorld(t, 1, 2, func(t *testing.T, w *world) {
		long := w.submit(spec{sets: 1, each: time.Hour, whole: true, user: "bob"})
		w.untilRunning(1)
		s := w.submit(spec{sets: 2, chunkSize: 2, flaws: map[int]flaw{1: named}})

		r := w.await(s)
		assert.Equal(t, []int{1}, w.checkWhole(r))
		assert.Less(t, r.Ended.Sub(r.Submitted), nodehealth.Patience+time.Minute)
		w.cancel(long)
	})
}

func TestAFailingBackupDoesNotEndAHealthyAttempt(t *testing.T) {
	forEachDefect(t, func(t *testing.T, d defect) {
		inWorld(t, 1, 2, func(t *testing.T, w *world) {
			w.setDefect(w.nomad.nodes[1], d)
			w.odds.mute = 1 // a silent worker gets a backup
			s := w.submit(spec{sets: 20, whole: true})
			w.untilRunning(1)
			w.odds.mute = 0

			assert.Empty(t, w.done(s))
			assert.Len(t, s.dispatches, 2)
			assert.Equal(t, 1, w.archived(s).Tally.Chunks)
		})
	})
}

func TestAPoolOfBrokenNodesDoesNotBlameTheInput(t *testing.T) {
	for d, reason := range map[defect]string{noEngine: "could not run: simc: no such file", otherProcessor: "built for another processor"} {
		inWorld(t, 1, 3, func(t *testing.T, w *world) {
			for _, n := range w.nomad.nodes {
				w.setDefect(n, d)
			}
			assert.Contains(t, w.failed(w.submit(spec{sets: 40})), reason)
		})
	}
}

// A released worker does not say that it waits for S3, and would do so for half an hour.
func TestChunksGetPastReleasedWorkersThatWaitForS3(t *testing.T) {
	inWorld(t, 1, 4, func(t *testing.T, w *world) {
		w.releasedWorkers = true
		w.setDefect(w.nomad.nodes[0], noS3)
		w.setDefect(w.nomad.nodes[1], noS3)
		s := w.submit(spec{sets: 2, chunkSize: 1})

		assert.Empty(t, w.done(s))
		assert.Less(t, w.now.Sub(s.submitted), 3*time.Minute)
	})
}

// Nomad picks the node of a worker that has died again, since that is the first one that is free.
func TestChunksGetPastNodesWhoseWorkersDieSlowly(t *testing.T) {
	inWorld(t, 1, 4, func(t *testing.T, w *world) {
		const lifetime, chunkTime = 30 * time.Minute, 40 * time.Minute
		bad := w.nomad.nodes[:2]
		s := w.submit(spec{sets: 2, chunkSize: 1, each: chunkTime})
		w.every(time.Minute, func() bool {
			for _, k := range w.workers() {
				if slices.Contains(bad, k.node) && w.now.Sub(k.started) >= lifetime {
					w.killWorker(k)
				}
			}
			return true
		})

		assert.Empty(t, w.done(s))
		assert.Less(t, w.now.Sub(s.submitted), 5*lifetime+2*chunkTime, "each bad node is tried at most twice")
	})
}

func TestASimFailsIfItsWorkersDieInTurns(t *testing.T) {
	inWorld(t, 1, 2, func(t *testing.T, w *world) {
		s := w.submit(spec{sets: 2, chunkSize: 1, each: time.Hour})
		s.excused = true
		w.every(time.Minute, func() bool {
			if workers := w.workers(); len(workers) > 0 {
				w.killWorker(slices.MinFunc(workers, func(a, b *worker) int { return a.started.Compare(b.started) }))
			}
			return true
		})

		assert.Contains(t, w.failed(s), "its worker died without a result")
	})
}

func TestAnAttemptThatWaitsForS3DoesNotKeepABadSetFromFailing(t *testing.T) {
	inWorld(t, 1, 4, func(t *testing.T, w *world) {
		w.setDefect(w.nomad.nodes[0], noS3)
		s := w.submit(spec{sets: 2, chunkSize: 2, flaws: map[int]flaw{0: crashes}})

		assert.Equal(t, []int{0}, w.done(s))
		assert.Less(t, w.now.Sub(s.submitted), 2*time.Minute)
	})
}

func TestAnAttemptWhoseSimCNeverBeginsDoesNotKeepABadSetFromFailing(t *testing.T) {
	inWorld(t, 1, 4, func(t *testing.T, w *world) {
		w.releasedWorkers = true
		w.setDefect(w.nomad.nodes[0], noS3)
		s := w.submit(spec{sets: 2, chunkSize: 2, flaws: map[int]flaw{0: crashes}})

		assert.Equal(t, []int{0}, w.done(s))
		assert.Less(t, w.now.Sub(s.submitted), 20*time.Minute, "the worker would wait for 30 minutes")
	})
}
