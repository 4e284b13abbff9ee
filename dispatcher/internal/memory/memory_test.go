package memory

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fits reserves until the test ends, and reports whether there was room at once.
func fits(t *testing.T, bytes int64) bool {
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	release, err := Reserve(ctx, bytes)
	if err == nil {
		t.Cleanup(release)
	}
	return err == nil
}

func TestAFullLaneHoldsUpOnlyWorkOfItsOwnSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		require.True(t, fits(t, 10*Large), "work above the budget must run, alone")
		assert.False(t, fits(t, Medium+1))

		require.True(t, fits(t, Medium))
		require.True(t, fits(t, Medium))
		assert.False(t, fits(t, Small+1))

		assert.True(t, fits(t, Small))
	})
}
