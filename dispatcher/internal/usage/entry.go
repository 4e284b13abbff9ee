package usage

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// Account is whose usage is counted together, and has one budget.
type Account struct {
	User, Tier string
}

func accountOf(r *sim.Record) Account { return Account{User: r.Options.User, Tier: r.Options.Tier} }

// amount is what an account has used.
type amount struct {
	// Sims counts new sims, on the day of their submission.
	Sims int
	sim.Usage
}

func (a amount) plus(b amount) amount { return amount{a.Sims + b.Sims, a.Plus(b.Usage)} }

// entry is what one sim used on one day, between its submission or a retry and its end.
type entry struct {
	day sim.Day
	// run is the same in all entries of that stretch, and in no other.
	run string
	Account
	amount
}

// entriesOf returns a record's entries so far. Those of an ended record never change.
func entriesOf(r *sim.Record) []entry {
	usage := slices.Clone(r.Usage)
	usage.Add(r.Submitted, sim.Usage{}) // A sim counts even if it never ran.
	var entries []entry
	for _, day := range usage {
		e := entry{day: day.Day, run: runOf(r), Account: accountOf(r), amount: amount{Usage: day.Usage}}
		e.NodeSeconds = rounded(e.NodeSeconds)
		if r.Life == 0 && day.Day == sim.DayOf(r.Submitted) {
			e.Sims = 1
		}
		entries = append(entries, e)
	}
	return entries
}

// runOf includes the time, because the ID of a deleted sim can be used again.
func runOf(r *sim.Record) string {
	return s3store.Hash(fmt.Appendf(nil, "%s %d %d", r.ID, r.Life, r.Submitted.UnixNano()))
}

// key holds the whole entry, so that one request lists a thousand of them and none has to be read.
func (e entry) key() string {
	user := base64.RawURLEncoding.EncodeToString([]byte(e.User))
	return fmt.Sprintf("%s%s/%s.%s.%d.%.0f.%d", s3store.UsageEntries(e.day), user, e.Tier, e.run, e.Sims, e.NodeSeconds*1000, e.Iterations)
}

// parseEntry is the inverse of key. It returns false for any other key.
func parseEntry(key string) (e entry, ok bool) {
	var day, user string
	var milliseconds int64
	fields := strings.NewReplacer("/", " ", ".", " ").Replace(strings.TrimPrefix(key, s3store.AllUsageEntries))
	if _, err := fmt.Sscan(fields, &day, &user, &e.Tier, &e.run, &e.Sims, &milliseconds, &e.Iterations); err != nil {
		return e, false
	}
	name, nameErr := base64.RawURLEncoding.DecodeString(user)
	date, dateErr := sim.ParseDay(day)
	e.day, e.User, e.NodeSeconds = date, string(name), float64(milliseconds)/1000
	return e, nameErr == nil && dateErr == nil
}
