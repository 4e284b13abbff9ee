package webhook

import (
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

func hookOf(user, host string, n int) s3store.PendingWebhook {
	return s3store.PendingWebhook{ID: fmt.Sprintf("%s-%s-%d", user, host, n), User: user, Host: host}
}

func TestTriesThatHangDelayNoOtherUserOrHost(t *testing.T) {
	q := newQueue()
	for n := range 1000 {
		q.add(hookOf("ann", "shared", n))
		q.add(hookOf(strconv.Itoa(n), "dead", 0))
	}
	require.Len(t, q.take(), maxTriesPerUserAndHost+maxTriesPerHost)

	others := []s3store.PendingWebhook{hookOf("bob", "shared", 0), hookOf("ann", "own", 0)}
	for _, hook := range others {
		q.add(hook)
		q.add(hook)
	}
	assert.Equal(t, others, q.take())

	q.finish(hookOf("ann", "shared", 0), time.Time{})
	assert.Equal(t, []s3store.PendingWebhook{hookOf("ann", "shared", maxTriesPerUserAndHost)}, q.take())
}

func TestTheQueueIsBoundedAndForgetsWhatIsFinished(t *testing.T) {
	q := newQueue()
	for n := range maxPendingPerUser {
		q.add(hookOf("0", "dead", n))
	}
	assert.ErrorContains(t, q.checkRoom(hookOf("0", "dead", -1)), "user's webhooks")
	assert.NoError(t, q.checkRoom(hookOf("0", "dead", 0)), "it is pending already")
	assert.NoError(t, q.checkRoom(hookOf("bob", "dead", 0)))
	for n := maxPendingPerUser; n < maxPending; n++ {
		q.add(hookOf(strconv.Itoa(n/maxPendingPerUser), "dead", n))
	}
	assert.ErrorContains(t, q.checkRoom(hookOf("bob", "dead", 0)), "cluster's webhooks")

	finished := 0
	for ready := q.take(); len(ready) > 0; ready = q.take() {
		for _, hook := range ready {
			q.finish(hook, time.Time{})
			finished++
		}
	}
	assert.Equal(t, maxPending, finished)
	assert.Zero(t, len(q.pending)+len(q.pendingByUser)+len(q.byUser.inside)+len(q.byUser.waiting)+len(q.byHost.inside)+len(q.byHost.waiting))
}

func TestAFailingWebhookIsTriedForADayWithGrowingPauses(t *testing.T) {
	ended, down := time.Now(), errors.New("down")
	d := afterTry(api.Delivery{}, down, ended, ended)
	assert.WithinRange(t, d.NextTry, ended.Add(firstPause/2), ended.Add(firstPause))
	for d.State == api.DeliveryPending {
		require.LessOrEqual(t, d.NextTry.Sub(d.LastTry), longestPause)
		d = afterTry(d, down, ended, d.NextTry)
	}
	assert.Equal(t, api.Delivery{State: api.DeliveryFailed, Tries: d.Tries, LastTry: d.LastTry, Error: "down"}, d)
	assert.WithinRange(t, d.LastTry, ended.Add(retryPeriod), ended.Add(retryPeriod+longestPause))
	assert.InDelta(t, 41, d.Tries, 5)
}

// BenchmarkFullQueue reports the memory of the most webhooks that can be pending, each of another user.
func BenchmarkFullQueue(b *testing.B) {
	for b.Loop() {
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		q := newQueue()
		for n := range maxPending {
			hook := s3store.PendingWebhook{ID: fmt.Sprintf("%028d", n), User: fmt.Sprintf("%032d", n), Host: fmt.Sprintf("%032d", 0), Sim: s3store.Sim(fmt.Sprintf("%064d", n))}
			q.add(hook)
		}
		runtime.GC()
		runtime.ReadMemStats(&after)
		b.ReportMetric(float64(after.HeapAlloc-before.HeapAlloc)/1e6, "MB")
		q.close()
	}
}
