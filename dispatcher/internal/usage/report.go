package usage

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// These bound the memory and the time of reports.
const (
	maxReports    = 2
	reportTimeout = 30 * time.Second
	// maxRows is the most items in each of a report's lists.
	maxRows = 10_000
	// maxAccounts is how many accounts are summed up over a report's days.
	maxAccounts = 200_000
)

// Query says what a report covers.
type Query struct {
	// Since and Until are the first and the last day.
	Since, Until sim.Day
	// Wanted picks the accounts.
	Wanted func(Account) bool
	// Budgets are accounts whose budget is shown even if they have used nothing today.
	Budgets []Account
}

// Report sums up the usage of live and ended sims.
func (l *Ledger) Report(ctx context.Context, q Query) (api.UsageReport, error) {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	report := api.UsageReport{Since: q.Since, Until: q.Until, Days: []api.DayUsage{}, Users: []api.UserUsage{}, Budgets: []api.Budget{}}
	if err := l.awaitLoaded(ctx); err != nil {
		return report, err
	}
	select {
	case l.reports <- struct{}{}:
		defer func() { <-l.reports }()
	case <-ctx.Done():
		return report, ctx.Err()
	}
	live, totals := l.liveEntries(q.Wanted), map[Account]amount{}
	for day := q.Until; day >= q.Since; day-- {
		sums, err := l.sumsOf(ctx, day, live[day], q.Wanted)
		if err != nil {
			return report, err
		}
		for account, sum := range sums {
			if total, known := totals[account]; known || len(totals) < maxAccounts {
				totals[account] = total.plus(sum)
			}
		}
		room := maxRows - len(report.Days)
		report.Truncated = report.Truncated || len(sums) > room
		for _, a := range costliest(sums, room) {
			sum := sums[a]
			report.Days = append(report.Days, api.DayUsage{Day: day, User: a.User, Tier: a.Tier, Sims: sum.Sims, NodeSeconds: rounded(sum.NodeSeconds), Iterations: sum.Iterations})
		}
	}
	for _, a := range costliest(totals, maxRows) {
		sum := totals[a]
		report.Users = append(report.Users, api.UserUsage{User: a.User, Tier: a.Tier, Sims: sum.Sims, NodeSeconds: rounded(sum.NodeSeconds), Iterations: sum.Iterations})
	}
	report.Budgets = append(report.Budgets, l.budgets(q, live)...)
	return report, nil
}

// budgets returns today's budgets of the wanted accounts that have one.
func (l *Ledger) budgets(q Query, live map[sim.Day][]entry) (budgets []api.Budget) {
	today, cfg := sim.DayOf(l.cfg.Now()), l.cfg.Settings()
	limit := func(a Account) int {
		tier, _ := cfg.Tier(a.Tier)
		return tier.DailyNodeSeconds
	}
	sums := l.openSums(today, live[today], nil)
	for _, account := range q.Budgets {
		if _, known := sums[account]; !known {
			sums[account] = amount{}
		}
	}
	maps.DeleteFunc(sums, func(a Account, _ amount) bool { return !q.Wanted(a) || limit(a) == 0 })
	for _, a := range costliest(sums, maxRows) {
		budgets = append(budgets, api.Budget{
			User: a.User, Tier: a.Tier, LimitNodeSeconds: limit(a), UsedNodeSeconds: rounded(sums[a].NodeSeconds), Renews: (today + 1).Start(),
		})
	}
	return budgets
}

// costliest returns at most n accounts, those with the most node-seconds first.
func costliest(sums map[Account]amount, n int) []Account {
	if n == 0 {
		return nil
	}
	accounts := slices.SortedFunc(maps.Keys(sums), func(a, b Account) int {
		return cmp.Or(cmp.Compare(sums[b].NodeSeconds, sums[a].NodeSeconds), cmp.Compare(a.User, b.User), cmp.Compare(a.Tier, b.Tier))
	})
	return accounts[:min(n, len(accounts))]
}

// rounded keeps the milliseconds, which is what an entry stores.
func rounded(seconds float64) float64 { return math.Round(seconds*1000) / 1000 }
