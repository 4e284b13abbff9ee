package leader

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// restoreConsul kills the leader and puts a snapshot in Consul's place. It then settles each sim as package recovery
// does, at some later time. What Consul had last stands in for the live copies.
func (w *world) restoreConsul(snapshot map[string][]byte) {
	w.until("all requests are answered", func() bool {
		return !slices.ContainsFunc(w.sims, func(s *story) bool { return s.requests > 0 })
	})
	w.leader.kill()
	w.leader = nil
	w.pass(time.Second)
	copies := map[*story]*sim.Record{}
	for _, s := range w.sims {
		copies[s] = w.stored(s)
	}
	w.consul, w.suspend = snapshot, true
	w.elect()
	for _, s := range w.sims {
		stored, copied, ended, lastChunk := w.stored(s), copies[s], w.archived(s), 0
		for _, d := range s.dispatches {
			lastChunk = max(lastChunk, d.Attempt.Chunk)
		}
		// An attempt that the snapshot lacks may be made again. checkDispatch still wants its name to mean the same work.
		maps.DeleteFunc(s.recorded, func(a sim.Attempt, _ *term) bool {
			return stored == nil || !slices.ContainsFunc(stored.Chunks, func(c *sim.Chunk) bool { return c.Number == a.Chunk && slices.Contains(c.Live, a.Number) })
		})
		s.requests++
		w.after(w.within(20*time.Second), func() {
			s.requests--
			require.Equal(w.t, ended, w.archived(s), "%s has ended while it was suspended", s.id)
			preferCopy := w.rand.IntN(2) == 0
			w.request(s, func(ctx context.Context, l *Leader) error {
				recoverable := copied != nil && copied.Follows(ended)
				if stored != nil && stored.Follows(ended) && (!recoverable || !preferCopy) {
					return l.Resume(ctx, s.id, lastChunk)
				}
				if err := l.Forget(ctx, s.id); err != nil || !recoverable {
					return err
				}
				return l.Recover(ctx, copied, lastChunk)
			})
		})
	}
}

func TestSimsGoOnFromAConsulThatWentBackInTime(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+uint64(*schedules)/10; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			inWorld(t, seed, 4, func(t *testing.T, w *world) {
				submit := func() {
					for range 3 {
						w.submit(spec{sets: 5 + w.rand.IntN(60), chunkSize: w.rand.IntN(5), rounds: w.rand.IntN(3), user: oneOf(w, "ann", "bob")})
						w.pass(w.within(20 * time.Second))
					}
				}
				submit()
				snapshot := oneOf(w, maps.Clone(w.consul), maps.Clone(w.consul), map[string][]byte{})
				submit()
				finished := map[*story]*sim.Record{}
				for _, s := range w.sims {
					finished[s] = w.archived(s)
				}

				w.restoreConsul(snapshot)

				w.finish()
				for _, s := range w.sims {
					require.Empty(t, w.done(s))
					if finished[s] != nil {
						require.Same(t, finished[s], w.archived(s), "%s has ended twice", s.id)
					}
				}
			})
		})
	}
}
