package httpapi

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/simfleet/simfleet/dispatcher/internal/forecaster"
	"github.com/simfleet/simfleet/dispatcher/internal/leader"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/support/retry"
)

// listedSimsPerSecond bounds all long lists together, and with them the CPU time
// that a crowd of listers can take from other requests.
const listedSimsPerSecond = 500_000

// lists is what all listings share: their turns, and each sim's status as JSON.
type lists struct {
	limiter *rate.Limiter

	mu sync.Mutex
	// encoded is by the sims' IDs, and holds for outlook. A new one, which comes
	// about every second, empties it.
	outlook *forecaster.Outlook
	encoded map[string]encodedStatus
}

// encodedStatus is a status, and what it was made from.
type encodedStatus struct {
	// record is a new pointer each time that the loop publishes the sim.
	record   *sim.Record
	problems string
	json     []byte
}

func newLists() *lists {
	return &lists{limiter: rate.NewLimiter(listedSimsPerSecond/maxPage, 1), encoded: map[string]encodedStatus{}}
}

// awaitTurn makes a list wait for as many turns as it has full pages, so that one page never waits.
func (l *lists) awaitTurn(ctx context.Context, sims int) error {
	var turn time.Duration
	for now := time.Now(); sims > maxPage; sims -= maxPage {
		turn = l.limiter.ReserveN(now, 1).DelayFrom(now)
	}
	if turn > 0 && !retry.Sleep(ctx, turn) {
		return ctx.Err()
	}
	return nil
}

// encode returns a sim's status as JSON, which the caller must not change. outlook may be nil.
func (l *lists) encode(live leader.Sim, outlook *forecaster.Outlook, problems string) (_ []byte, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if outlook != l.outlook {
		l.outlook = outlook
		clear(l.encoded)
	}
	status := l.encoded[live.Record.ID]
	if status.record != live.Record || status.problems != problems {
		status = encodedStatus{record: live.Record, problems: problems}
		if status.json, err = json.Marshal(buildStatus(live, forecastOf(outlook), problems)); err != nil {
			return nil, err
		}
		l.encoded[live.Record.ID] = status
	}
	return status.json, nil
}
