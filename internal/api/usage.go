package api

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// UsageReport is what the sims of the users whom the caller may know of have cost. With ACLs, a user is a tenant.
type UsageReport struct {
	// Since and Until are the first and the last day.
	Since sim.Day `json:"since"`
	Until sim.Day `json:"until"`
	// Days has the newest first, and within a day the costliest.
	Days []DayUsage `json:"days"`
	// Users has the sums over all those days, the costliest first.
	Users []UserUsage `json:"users"`
	// Budgets are today's.
	Budgets []Budget `json:"budgets"`
	// Truncated says that there was too much to list, so the oldest days or the cheapest users are missing.
	Truncated bool `json:"truncated,omitempty"`
}

// DayUsage is what one user's sims in one tier cost on one day.
type DayUsage struct {
	Day  sim.Day `json:"day"`
	User string  `json:"user"`
	Tier string  `json:"tier"`
	// Sims counts those that were submitted. The other figures mean what those of sim.Usage do.
	Sims        int     `json:"sims"`
	NodeSeconds float64 `json:"node_seconds"`
	Iterations  int64   `json:"iterations"`
}

// UserUsage is DayUsage for all of a report's days together.
type UserUsage struct {
	User        string  `json:"user"`
	Tier        string  `json:"tier"`
	Sims        int     `json:"sims"`
	NodeSeconds float64 `json:"node_seconds"`
	Iterations  int64   `json:"iterations"`
}

// Budget is how much of a tier's daily limit a user has spent.
type Budget struct {
	User             string    `json:"user"`
	Tier             string    `json:"tier"`
	LimitNodeSeconds int       `json:"limit_node_seconds"`
	UsedNodeSeconds  float64   `json:"used_node_seconds"`
	Renews           time.Time `json:"renews"`
}

// UsageQuery narrows a UsageReport. Days are like 2026-12-30, and an empty field has its default.
type UsageQuery struct{ Since, Until, User string }

// Usage reports what sims have cost.
func (c *Client) Usage(ctx context.Context, q UsageQuery) (UsageReport, error) {
	query := url.Values{"since": {q.Since}, "until": {q.Until}, "user": {q.User}}
	return call[UsageReport](ctx, c, request{method: http.MethodGet, path: "/v1/usage", query: query})
}
