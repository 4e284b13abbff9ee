package leader

import (
	"slices"
	"sort"
	"strings"
	"sync"
	"testing/synctest"
	"time"
)

// clock runs the world's timers in order, on the test's goroutine. Between two of
// them it lets all other goroutines run until they block, so only one thing
// happens at a time, and a run can be repeated.
type clock struct {
	now    time.Time
	timers []timer // latest first

	mu sync.Mutex
	// inbox has what other goroutines want the world to do, and wakeUp says that it is not empty.
	inbox  []letter
	wakeUp chan struct{}
	// watchers are the blocking queries that wait for a change.
	watchers [topics][]func()
}

type timer struct {
	at  time.Time
	run func()
}

// letter is a function for the world's goroutine. Those that arrive at the same
// moment run in the order of their names, not in that of the goroutines that sent them.
type letter struct {
	name string
	run  func()
}

// topic is something that a blocking query can wait for.
type topic int

const (
	settingsChanged topic = iota
	poolChanged
	followersChanged
	topics
)

func newClock() clock { return clock{now: time.Now().UTC(), wakeUp: make(chan struct{}, 1)} }

func (c *clock) after(d time.Duration, run func()) {
	at := c.now.Add(d)
	i := sort.Search(len(c.timers), func(i int) bool { return !c.timers[i].at.After(at) })
	c.timers = slices.Insert(c.timers, i, timer{at, run})
}

// post has the world run a function. It is the only method for other goroutines.
func (c *clock) post(name string, run func()) {
	c.mu.Lock()
	c.inbox = append(c.inbox, letter{name, run})
	c.mu.Unlock()
	select {
	case c.wakeUp <- struct{}{}:
	default:
	}
}

// advance runs what is in the inbox, or else the next timer if it is due, or else waits for either.
func (c *clock) advance() {
	synctest.Wait()
	c.now = time.Now().UTC()
	c.mu.Lock()
	letters := c.inbox
	c.inbox = nil
	c.mu.Unlock()
	slices.SortStableFunc(letters, func(a, b letter) int { return strings.Compare(a.name, b.name) })
	for _, l := range letters {
		c.after(0, l.run)
	}
	wait := time.Minute
	if last := len(c.timers) - 1; last >= 0 {
		next := c.timers[last]
		if wait = next.at.Sub(c.now); wait <= 0 {
			c.timers = c.timers[:last]
			next.run()
			return
		}
	}
	select {
	case <-time.After(wait):
	case <-c.wakeUp:
	}
}

// notify wakes the blocking queries that wait for a topic.
func (c *clock) notify(t topic) {
	for _, wake := range c.watchers[t] {
		c.after(0, wake)
	}
	c.watchers[t] = nil
}
