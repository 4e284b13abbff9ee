package leader

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/services/consulstore"
)

// lateConsul has a paused queue, but its answer to a blocking query is from before that change.
type lateConsul struct{ Consul }

func (lateConsul) Settings(_ context.Context, after uint64) (consulstore.Settings, uint64, error) {
	if after > 0 {
		return consulstore.Settings{Text: []byte("paused = false")}, 2, nil
	}
	return consulstore.Settings{Text: []byte("paused = true")}, 3, nil
}

func TestALateAnswerDoesNotBringBackOlderSettings(t *testing.T) {
	l := &Leader{cfg: Config{Consul: lateConsul{}}, events: make(chan event, 2)}
	for _, after := range []uint64{0, 1} {
		_, err := l.watchSettings(t.Context(), after)
		require.NoError(t, err)
	}
	require.True(t, l.Settings().Paused)
}
