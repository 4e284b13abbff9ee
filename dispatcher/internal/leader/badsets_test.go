package leader

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/simfleet/simfleet/internal/domain/settings"
)

func forEachFlaw(t *testing.T, test func(*testing.T, flaw)) {
	for name, f := range map[string]flaw{
		"named": named, "unnamed": unnamed, "crashes": crashes, "hangs": hangs, "crashes unseen": crashesUnseen,
	} {
		t.Run(name, func(t *testing.T) { test(t, f) })
	}
}

func TestOneBadSetIsFoundAndTheOthersFinish(t *testing.T) {
	// One failure names it. A suspect runs alone twice more, beside the
	// baseline and the others. Bisection takes two chunks for each of 6 halvings.
	// If its failures are crashes, they also make chunks smaller and earn the set one more try.
	dispatches := map[flaw]int{named: 2, crashes: 5, hangs: 4, unnamed: 16, crashesUnseen: 22}
	forEachFlaw(t, func(t *testing.T, f flaw) {
		inWorld(t, 1, 1, func(t *testing.T, w *world) {
			s := w.submit(spec{sets: 64, chunkSize: 64, flaws: map[int]flaw{41: f}})

			assert.Equal(t, []int{41}, w.done(s))
			assert.Len(t, s.dispatches, dispatches[f])
		})
	})
}

func TestABadBaseFailsTheSimAtOnce(t *testing.T) {
	inWorld(t, 1, 10, func(t *testing.T, w *world) {
		s := w.submit(spec{sets: 10_000, base: unnamed})

		assert.Equal(t, "the base actor cannot be simulated: invalid item", w.failed(s))
		assert.Less(t, len(s.dispatches), 4*w.leader.window())
	})
}

func TestASimOfBadSetsOnlyEndsWithoutAStorm(t *testing.T) {
	forEachFlaw(t, func(t *testing.T, f flaw) {
		inWorld(t, 1, 10, func(t *testing.T, w *world) {
			s := w.submit(spec{sets: 5000, flaws: flawed(0, 5000, f)})

			assert.Contains(t, w.failed(s), "every set that was tried is bad")
			assert.Less(t, len(s.dispatches), 250)
		})
	})
}

func TestAClusterOfBadSetsAtTheFrontDoesNotFailTheSim(t *testing.T) {
	forEachFlaw(t, func(t *testing.T, f flaw) {
		inWorld(t, 1, 4, func(t *testing.T, w *world) {
			s := w.submit(spec{sets: 200, flaws: flawed(0, 150, f)})

			assert.ElementsMatch(t, s.all[:150], w.done(s))
			assert.Less(t, len(s.dispatches), 8*150, "bad sets must not earn each other the full 16 tries")
		})
	})
}

func TestManyBadSetsAtOnceAreNoProofThatAllAreBad(t *testing.T) {
	inWorld(t, 1, 30, func(t *testing.T, w *world) {
		s := w.submit(spec{sets: 100, chunkSize: 1, flaws: flawed(0, 40, named)})
		w.untilRunning(30)
		w.configure(func(cfg *settings.Settings) { cfg.Paused = true })
		w.pass(10 * time.Second)
		w.configure(func(cfg *settings.Settings) { cfg.Paused = false })

		assert.ElementsMatch(t, s.all[:40], w.done(s))
	})
}

func TestANoticeForTheGoodProbesDoesNotFailTheSim(t *testing.T) {
	inWorld(t, 1, 40, func(t *testing.T, w *world) {
		s := w.submit(spec{sets: 200, each: time.Minute, flaws: flawed(0, 150, named)})
		w.pass(30 * time.Second)
		for _, n := range nodes(w) {
			w.drain(n)
		}
		w.pass(10 * time.Second)
		w.addNodes(40)

		assert.ElementsMatch(t, s.all[:150], w.done(s))
	})
}

func TestTheManyPartsOfABadSetFailOnlyThatSet(t *testing.T) {
	forEachFlaw(t, func(t *testing.T, f flaw) {
		inWorld(t, 1, 8, func(t *testing.T, w *world) {
			s := w.submit(spec{sets: 3, each: 10 * time.Minute, divisible: true, flaws: map[int]flaw{0: f}})

			assert.Equal(t, []int{0}, w.done(s))
		})
	})
}
