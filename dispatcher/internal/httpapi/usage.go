package httpapi

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/usage"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// How many days a usage report covers by default, and at most.
const (
	defaultUsageDays = 7
	maxUsageDays     = 92
)

// showUsage tells an operator of all users, and a tenant only of itself.
func (h *handlers) showUsage(r *http.Request) (api.UsageReport, error) {
	caller, user := callerOf(r), r.URL.Query().Get("user")
	since, until, err := parseDays(r.URL.Query(), sim.DayOf(time.Now()))
	if err != nil {
		return api.UsageReport{}, api.Refusal(http.StatusBadRequest, err)
	}
	if user != "" && !caller.ActsFor(sim.Tenant(user)) {
		return api.UsageReport{}, api.Refusal(http.StatusForbidden, fmt.Errorf("the token does not grant the user %q, only %v", user, caller.Tenants()))
	}
	query := usage.Query{Since: since, Until: until, Wanted: func(a usage.Account) bool {
		return (user == "" || a.User == user) && caller.ActsFor(sim.Tenant(a.User))
	}}
	for tenant, tier := range caller.Tiers {
		query.Budgets = append(query.Budgets, usage.Account{User: string(tenant), Tier: tier})
	}
	if user != "" && caller.Tiers[sim.Tenant(user)] == "" {
		query.Budgets = append(query.Budgets, usage.Account{User: user, Tier: h.Leader.Settings().DefaultTier})
	}
	return h.Usage.Report(r.Context(), query)
}

// parseDays returns the first and the last day that a query asks for.
func parseDays(query url.Values, today sim.Day) (since, until sim.Day, err error) {
	parse := func(name string, fallback sim.Day) (sim.Day, error) {
		text := query.Get(name)
		if text == "" {
			return fallback, nil
		}
		day, err := sim.ParseDay(text)
		if err != nil {
			return 0, fmt.Errorf("%s must be a date such as %s, not %q", name, today, text)
		}
		return day, nil
	}
	if until, err = parse("until", today); err != nil {
		return 0, 0, err
	}
	until = min(until, today)
	since, err = parse("since", until-defaultUsageDays+1)
	switch {
	case err != nil:
	case since > until:
		err = errors.New("since must not be after until, or after today in UTC")
	case until-since >= maxUsageDays:
		err = fmt.Errorf("a report covers at most %d days: ask for %s to %s first", maxUsageDays, since, since+maxUsageDays-1)
	}
	return since, until, err
}
