package inputs

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/internal/panics"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/support/spill"
)

var onDisk = "rime=Hero\nactions=" + strings.Repeat("x", spill.MemoryLimit) + "\n"

// countingCache returns a cache that loads text for every sim, and the IDs that it has loaded.
func countingCache(text string) (*Cache, *[]string) {
	c, loaded := NewCache(nil), new([]string)
	c.load = func(_ context.Context, id string, _ sim.Input) (*input.Input, error) {
		*loaded = append(*loaded, id)
		return input.ReadStored(strings.NewReader(text))
	}
	return c, loaded
}

func get(t *testing.T, c *Cache, id string) *input.Input {
	t.Helper()
	in, err := c.Get(t.Context(), id, sim.Input{})
	require.NoError(t, err)
	return in
}

func TestEachLimitDropsTheInputThatWasUsedLongestAgo(t *testing.T) {
	for name, lower := range map[string]func(limit *spill.Usage, two spill.Usage){
		"memory": func(limit *spill.Usage, two spill.Usage) { limit.Memory = two.Memory },
		"disk":   func(limit *spill.Usage, two spill.Usage) { limit.Disk = two.Disk },
		"files":  func(limit *spill.Usage, two spill.Usage) { limit.Files = two.Files },
	} {
		c, loaded := countingCache(onDisk)
		lower(&c.limit, get(t, c, "a").Usage().Plus(get(t, c, "b").Usage()))
		for _, id := range []string{"a", "c", "a", "b"} {
			get(t, c, id)
		}
		assert.Equal(t, []string{"a", "b", "c", "b"}, *loaded, name)
	}
}

func TestAnInputWhoseFileHasFailedIsLoadedAgain(t *testing.T) {
	c, _ := countingCache(onDisk)
	broken := get(t, c, "a")
	require.NoError(t, broken.Close())
	broken.Render(input.Chunk{})
	assert.Contains(t, string(get(t, c, "a").Render(input.Chunk{})), "rime=Hero")
	c.Remove("a", sim.Input{})
	assert.Zero(t, c.used)
}

func TestACallerWhoGivesUpDoesNotFailASharedLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, proceed, loads := NewCache(nil), make(chan struct{}), 0
		c.load = func(ctx context.Context, _ string, _ sim.Input) (*input.Input, error) {
			loads++
			<-proceed
			assert.NoError(t, ctx.Err())
			return input.ReadStored(strings.NewReader("rime=Hero\n"))
		}
		ask := func(ctx context.Context) <-chan error {
			answer := make(chan error, 1)
			go func() {
				_, err := c.Get(ctx, "a", sim.Input{})
				answer <- err
			}()
			synctest.Wait()
			return answer
		}
		ctx, giveUp := context.WithCancel(t.Context())
		first, second := ask(ctx), ask(t.Context())
		giveUp()
		require.ErrorIs(t, <-first, context.Canceled)
		close(proceed)
		require.NoError(t, <-second)
		assert.Equal(t, 1, loads)
	})
}

func TestALoadThatPanicsIsAnError(t *testing.T) {
	c := NewCache(nil)
	c.load = func(context.Context, string, sim.Input) (*input.Input, error) { panic("bug") }
	_, err := c.Get(t.Context(), "a", sim.Input{})
	assert.ErrorAs(t, err, new(*panics.Error))
}
