package usage

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/sizing"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// CheckBudget returns an *api.Error if a sim may not start, because its user has no budget left today.
//
// What the user's live sims are expected to need counts as spent. Otherwise any number of sims
// could be queued before the first had cost anything.
func (l *Ledger) CheckBudget(ctx context.Context, r *sim.Record) error {
	account := accountOf(r)
	tier, _ := l.cfg.Settings().Tier(account.Tier)
	if tier.DailyNodeSeconds == 0 {
		return nil
	}
	if err := l.awaitLoaded(ctx); err != nil {
		return err
	}
	now, budget := l.cfg.Now(), float64(tier.DailyNodeSeconds)
	today := sim.DayOf(now)
	live := l.liveEntries(func(a Account) bool { return a == account })
	used, expected := l.openSums(today, live[today], &account)[account].NodeSeconds, l.expectedSeconds(account)
	if used+expected < budget {
		return nil
	}
	renews := (today + 1).Start()
	wait := renews.Sub(now)
	message := fmt.Sprintf("the user %s has used %.0f of the %d node-seconds a day that the tier %s allows", account.User, used, tier.DailyNodeSeconds, account.Tier)
	if used < budget {
		message += ", and their live sims are expected to use the rest"
	}
	message += fmt.Sprintf(": the budget renews at %s, in %s", renews.Format("2006-01-02 15:04 MST"), hoursAndMinutes(wait))
	return &api.Error{Code: http.StatusTooManyRequests, Message: message, RetryAfter: int(math.Ceil(wait.Seconds()))}
}

// expectedSeconds is the slot time that an account's live sims still need, by their measured speed or else a guess.
func (l *Ledger) expectedSeconds(account Account) (seconds float64) {
	var unknown sizing.TypicalPace
	for r := range l.cfg.LiveSims {
		if accountOf(r) == account && !r.State.Ended() {
			seconds += r.UnitsLeft() * cmp.Or(sizing.MeasuredPace(r.Speed), unknown.Guess())
		}
	}
	return seconds
}

func hoursAndMinutes(d time.Duration) string {
	minutes := int(math.Ceil(d.Minutes()))
	return fmt.Sprintf("%d h %d min", minutes/60, minutes%60)
}
