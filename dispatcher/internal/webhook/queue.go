package webhook

import (
	"fmt"
	"sync"
	"time"

	"github.com/simfleet/simfleet/internal/services/s3store"
)

const (
	// A receiver that hangs holds a try for postTimeout. Each host has a limit of its own, so
	// that delays no other host, and one user can take only a small part of it. The operator
	// lists the hosts, which bounds all tries together.
	maxTriesPerHost        = 64
	maxTriesPerUserAndHost = 4

	// These bound the memory that receivers can cost by staying down.
	maxPendingPerUser = 5_000
	maxPending        = 100_000
)

// queue holds the pending webhooks, and says when each is to be tried. It does no I/O.
type queue struct {
	// wake has a value when take may have something to return.
	wake chan struct{}

	mu sync.Mutex
	// pending is by ID. A webhook that is waiting for its next try has a timer.
	pending       map[string]*time.Timer
	pendingByUser map[string]int
	// A webhook that is due passes byUser first, so one user's backlog does not stand in the host's line.
	byUser, byHost limiter
	ready          []s3store.PendingWebhook
	closed         bool
}

func newQueue() *queue {
	return &queue{
		wake: make(chan struct{}, 1), pending: map[string]*time.Timer{}, pendingByUser: map[string]int{},
		byUser: newLimiter(maxTriesPerUserAndHost), byHost: newLimiter(maxTriesPerHost),
	}
}

// checkRoom reports why a webhook should not be added.
func (q *queue) checkRoom(hook s3store.PendingWebhook) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch _, known := q.pending[hook.ID]; {
	case known:
	case q.pendingByUser[hook.User] >= maxPendingPerUser:
		return fmt.Errorf("it was not sent, because %d of the user's webhooks were pending", maxPendingPerUser)
	case len(q.pending) >= maxPending:
		return fmt.Errorf("it was not sent, because %d of the cluster's webhooks were pending", maxPending)
	}
	return nil
}

// add makes a webhook due now, unless it is pending already.
func (q *queue) add(hook s3store.PendingWebhook) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if _, known := q.pending[hook.ID]; !known {
		q.pendingByUser[hook.User]++
		q.makeDue(hook)
	}
}

// makeDue lines a webhook up for a try. The caller holds mu.
func (q *queue) makeDue(hook s3store.PendingWebhook) {
	q.pending[hook.ID] = nil
	q.byUser.enter(hook.User+hook.Host, func() {
		q.byHost.enter(hook.Host, func() {
			q.ready = append(q.ready, hook)
			select {
			case q.wake <- struct{}{}:
			default:
			}
		})
	})
}

// take returns the webhooks to try now. The caller must finish each.
func (q *queue) take() []s3store.PendingWebhook {
	q.mu.Lock()
	defer q.mu.Unlock()
	ready := q.ready
	q.ready = nil
	return ready
}

// finish ends a try. The webhook is due again at next, or is forgotten if that is zero.
func (q *queue) finish(hook s3store.PendingWebhook, next time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.byHost.leave(hook.Host)
	q.byUser.leave(hook.User + hook.Host)
	if next.IsZero() || q.closed {
		delete(q.pending, hook.ID)
		if q.pendingByUser[hook.User]--; q.pendingByUser[hook.User] == 0 {
			delete(q.pendingByUser, hook.User)
		}
		return
	}
	q.pending[hook.ID] = time.AfterFunc(time.Until(next), func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.makeDue(hook)
	})
}

// close stops the timers, which would keep the queue in memory after its term.
func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	for _, timer := range q.pending {
		if timer != nil {
			timer.Stop()
		}
	}
}

// limiter is a semaphore for each key, whose waiters cost no goroutine. It is not safe for concurrent use.
type limiter struct {
	limit   int
	inside  map[string]int
	waiting map[string][]func()
}

func newLimiter(limit int) limiter {
	return limiter{limit: limit, inside: map[string]int{}, waiting: map[string][]func(){}}
}

// enter calls admitted once the key has room: now, or in a later leave.
func (l limiter) enter(key string, admitted func()) {
	if l.inside[key] == l.limit {
		l.waiting[key] = append(l.waiting[key], admitted)
		return
	}
	l.inside[key]++
	admitted()
}

// leave passes a place on to whoever has waited longest for it.
func (l limiter) leave(key string) {
	if line := l.waiting[key]; len(line) > 0 {
		l.waiting[key] = line[1:]
		line[0]()
		return
	}
	if l.inside[key]--; l.inside[key] == 0 {
		delete(l.inside, key)
		delete(l.waiting, key)
	}
}
