package intake

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/internal/memory"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/settings"
)

// sized returns a valid input of a little more than that many bytes.
func sized(bytes int) string { return "rime=Hero\nactions=" + strings.Repeat("x", bytes) + "\n" }

func gzipped(t *testing.T, text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := io.WriteString(w, text)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.String()
}

func submit(t *testing.T, i *Intake, body string) error {
	a, err := i.Read(t.Context(), strings.NewReader(body), settings.Default())
	if err != nil {
		return err
	}
	return a.Close()
}

func requireBusy(t *testing.T, err error) {
	t.Helper()
	var answer *api.Error
	require.ErrorAs(t, err, &answer)
	require.Equal(t, http.StatusServiceUnavailable, answer.Code)
	require.Positive(t, answer.RetryAfter)
}

func TestAnInputWaitsInTheClassOfItsExpandedSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		i, large := New(nil, nil), gzipped(t, sized(5<<20))
		require.Less(t, len(large), smallBody)
		release, err := memory.Reserve(t.Context(), memory.Large)
		require.NoError(t, err)
		began := time.Now()
		require.NoError(t, submit(t, i, sized(100)))
		require.NoError(t, submit(t, i, gzipped(t, sized(1<<20))))
		assert.Zero(t, time.Since(began))

		requireBusy(t, submit(t, i, large))
		assert.Equal(t, maxWait, time.Since(began))
		release()
		require.NoError(t, submit(t, i, large))
	})
}

func TestTheLimitsOfASmallerClassRefuseNothing(t *testing.T) {
	require.NoError(t, submit(t, New(nil, nil), "rime=Hero\n"+strings.Repeat("a=\n", 1<<20+1)))

	cfg := settings.Default()
	cfg.MaxInputMB = 1
	_, err := New(nil, nil).Read(t.Context(), strings.NewReader(gzipped(t, sized(1<<20))), cfg)
	require.ErrorContains(t, err, "larger than the limit of 1.0 MiB")
}

func TestStalledUploadsKeepOutOnlyThoseOfTheirOwnSize(t *testing.T) {
	for _, c := range []struct{ size, places, smaller int }{{mediumBody, maxLargeBodies, smallBody}, {smallBody, maxMediumBodies, 100}} {
		synctest.Test(t, func(t *testing.T) {
			i, text := New(nil, nil), sized(c.size)
			silent, sender := io.Pipe()
			var stalled sync.WaitGroup
			for range c.places {
				stalled.Go(func() {
					_, err := i.Read(t.Context(), io.MultiReader(strings.NewReader(text), silent), settings.Default())
					assert.ErrorIs(t, err, iotest.ErrTimeout)
				})
			}
			synctest.Wait()
			requireBusy(t, submit(t, i, text))
			require.NoError(t, submit(t, i, sized(c.smaller)))

			sender.CloseWithError(iotest.ErrTimeout)
			stalled.Wait()
			require.NoError(t, submit(t, i, text))
			assert.True(t, i.receiver.largeBytes.TryAcquire(maxLargeBytes), "all room is given back")
		})
	}
}

func TestLargeBodiesAreBoundedInBytes(t *testing.T) {
	i := New(nil, nil)
	require.True(t, i.receiver.largeBytes.TryAcquire(maxLargeBytes-2*mediumBody))
	requireBusy(t, submit(t, i, sized(2*mediumBody)))
	require.NoError(t, submit(t, i, sized(mediumBody)))
}
