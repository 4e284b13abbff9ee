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
	since time.Time
	note  string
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
