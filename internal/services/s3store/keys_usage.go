package s3store

import "github.com/simfleet/simfleet/internal/domain/sim"

// AllUsageEntries starts the keys of the usage that is booked sim by sim, and AllUsageDays those of whole days.
const (
	AllUsageEntries = "usage/entries/"
	AllUsageDays    = "usage/days/"
)

// UsageEntries starts the keys of a day's entries.
func UsageEntries(day sim.Day) string { return AllUsageEntries + day.String() + "/" }

// UsageDay holds each user's sums for a day to which no sim can add any more.
func UsageDay(day sim.Day) string { return AllUsageDays + day.String() + ".csv" }
