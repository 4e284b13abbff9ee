package virtual

import (
	"container/heap"
	"time"
)

// clock runs functions in the order of their times, and of their scheduling
// where those are equal.
type clock struct {
	now    time.Time
	origin time.Time
	timers timers
	count  uint64
}

type timer struct {
	// at counts from the clock's origin, because durations compare much faster than times.
	at    time.Duration
	order uint64
	run   func()
}

// Now is the virtual time.
func (c *clock) Now() time.Time { return c.now }

// After schedules run to be called once d of virtual time has passed.
func (c *clock) After(d time.Duration, run func()) {
	c.count++
	heap.Push(&c.timers, &timer{c.now.Sub(c.origin) + max(d, 0), c.count, run})
}

// step runs the next function, unless there is none until the given time.
func (c *clock) step(until time.Time) bool {
	if len(c.timers) == 0 || c.timers[0].at > until.Sub(c.origin) {
		return false
	}
	next := heap.Pop(&c.timers).(*timer)
	c.now = c.origin.Add(next.at)
	next.run()
	return true
}

// timers implements heap.Interface.
type timers []*timer

func (h timers) Len() int      { return len(h) }
func (h timers) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *timers) Push(x any)   { *h = append(*h, x.(*timer)) }

func (h timers) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].order < h[j].order
}

func (h *timers) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
