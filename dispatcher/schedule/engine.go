package schedule

import (
	"fmt"
	"strings"
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// platformPatience is how long a sim waits while the pool has nodes, but none that its engine runs on.
// It covers a mixed pool whose nodes boot one after another.
const platformPatience = 2 * time.Minute

// platformWait is the state of a sim that waits for a node on which its engine runs. It is zero for any other.
type platformWait struct {
	until time.Time
	note  string
}

// waitsForPlatform keeps a sim out of the queue for a moment, and reports true, if no node could run its chunks.
func (s *Scheduler) waitsForPlatform(st *simState, now time.Time) bool {
	mismatch := s.describeMismatch(st.Engine)
	if mismatch == "" {
		return false
	}
	if st.platformWait == (platformWait{}) {
		st.platformWait = platformWait{until: now.Add(platformPatience), note: "waiting for a node, because " + mismatch}
		if st.Engine.Trial && st.firstInLine.IsZero() {
			st.platformWait.until = now // the nodes were there before the build, and an operator waits for the answer
		}
		s.changed(st)
	}
	s.backOff(st, sameNodeBackoff, now)
	s.queue.SetReady(st.entry, false)
	return true
}

// reviewPlatformWait ends a sim's wait if a suitable node has come, and fails the sim if none has for too long.
func (s *Scheduler) reviewPlatformWait(st *simState, now time.Time) {
	if st.platformWait == (platformWait{}) {
		return
	}
	switch mismatch := s.describeMismatch(st.Engine); {
	case mismatch == "":
		st.platformWait = platformWait{}
		s.changed(st)
	case !now.Before(st.platformWait.until):
		s.end(st, sim.Failed, mismatch, now)
	}
}

// describeMismatch says why a sim's engine runs on no node of the pool, or returns "" if it may.
func (s *Scheduler) describeMismatch(e sim.Engine) string {
	var others []string
	for _, platform := range s.nodes.OnlyOthers(e.Platform) {
		others = append(others, string(platform))
	}
	if len(others) == 0 {
		return ""
	}
	return fmt.Sprintf("the engine %s is built for %s, and the pool's nodes are %s", e.Name, e.Platform, strings.Join(others, " and "))
}
