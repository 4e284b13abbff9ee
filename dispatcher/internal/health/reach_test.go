package health

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
)

func TestAServiceIsLostOnlyAfterALastingOutageAndSteadyOnlyAfterItsReturn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reach Reach
		var hangs atomic.Bool
		go reach.Probe(t.Context(), NewTracker(hclog.NewNullLogger()), S3, func(ctx context.Context) error {
			if hangs.Load() {
				<-ctx.Done()
			}
			return ctx.Err()
		})
		after := func(d time.Duration) [2]bool {
			time.Sleep(d)
			return [2]bool{reach.Lost(), reach.Steady()}
		}
		lost, steady, doubtful := [2]bool{true, false}, [2]bool{false, true}, [2]bool{}
		assert.Equal(t, steady, after(time.Second))
		hangs.Store(true)
		assert.Equal(t, doubtful, after(6*time.Second))
		assert.Equal(t, lost, after(6*time.Second))
		hangs.Store(false)
		assert.Equal(t, doubtful, after(2*time.Second))
		assert.Equal(t, steady, after(recoveredAfter))
	})
}
