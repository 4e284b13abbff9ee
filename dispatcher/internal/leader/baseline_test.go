package leader

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// oneCharacter is a sim without sets that takes that long on one node.
func oneCharacter(takes time.Duration) spec { return spec{each: takes, splitBaseline: true} }

func TestOneCharacterSpreadsOverThePool(t *testing.T) {
	inWorld(t, 1, 8, func(t *testing.T, w *world) {
		s := w.submit(oneCharacter(8 * time.Minute))

		w.done(s)
		assert.Less(t, w.archived(s).Ended.Sub(w.archived(s).Submitted), 8*time.Minute/6)
	})
}

func TestACharacterTooShortToGainStaysOneChunk(t *testing.T) {
	inWorld(t, 1, 1, func(t *testing.T, w *world) {
		w.done(w.submit(oneCharacter(time.Second)))
		w.done(w.submit(oneCharacter(time.Second))) // by now the usual speed is known
		w.addNodes(7)
		w.pass(time.Second)
		s := w.submit(oneCharacter(400 * time.Millisecond))

		w.done(s)
		assert.LessOrEqual(t, len(s.dispatches), 2)
	})
}

func TestAKilledNodeCostsOnePartOfABaseline(t *testing.T) {
	inWorld(t, 1, 4, func(t *testing.T, w *world) {
		s := w.submit(oneCharacter(20 * time.Minute))
		w.pass(2 * time.Minute)
		w.loseNode(w.workers()[0].node)

		w.done(s)
		assert.Equal(t, 1, w.leader.scheduler.Counters().Lost)
		assert.Less(t, w.leader.scheduler.Counters().LostSeconds, 1.3*w.settings.ChunkDuration.Seconds())
	})
}

// The first guess of speed is hundreds of times too high.
func TestAPremiumSimStartsSoonBehindALongSimWithoutSets(t *testing.T) {
	for name, long := range map[string]spec{
		"one character": oneCharacter(16 * time.Minute),
		"a plot":        {each: 40 * time.Second, splitBaseline: true, baselineRuns: 21},
		"many actors":   {actors: true, divisible: true, sets: 60, each: 30 * time.Second},
		"a few actors":  {actors: true, divisible: true, sets: 4, each: 8 * time.Minute},
	} {
		// One slot is the worst case, and the times cover all of the first few chunks.
		for after := time.Second; after < 2*time.Minute; after += 7 * time.Second {
			inWorld(t, 1, 1, func(t *testing.T, w *world) {
				w.submit(long)
				w.pass(after)

				premium := w.await(w.submit(spec{sets: 1, user: "bob", tier: "premium"}))
				assert.Less(t, premium.Started.Sub(premium.Submitted), w.settings.ChunkDuration, "%s, after %s", name, after)
			})
		}
	}
}
