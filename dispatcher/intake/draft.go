package intake

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/strategy"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/topgear"
)

// Draft returns the record of a new sim, at the start of its first round, and
// what its user should be told about the input.
func Draft(id string, o sim.Options, a *Accepted, cfg settings.Settings, now time.Time) (*sim.Record, []string) {
	var choices, groups int
	if space := a.Space(); space != nil { // A search is a smart sim, whether or not its user said so.
		o.Smart, choices, groups = true, space.Choices(), len(space.Groups)
	}
	o = o.WithDefaults()
	locked, _ := topgear.LockedSlots(sim.SplitNames(o.Lock)) // ReadFor has refused an unknown slot
	o.Lock = strings.Join(locked, ",")
	whole := !a.Splittable() || !rolledOut(id, cfg.Rollout)
	spec := strategy.Spec{Input: a.Input, Options: o, Stages: cfg.Stages, Whole: whole}
	spec.Name = strategy.Choose(spec)
	start := strategy.For(spec).Start()
	record := &sim.Record{
		Format: sim.RecordFormat, ID: id, Secret: rand.Text(), Options: o, State: sim.Queued, Submitted: now,
		Input: sim.Input{
			Hash: a.Hash(), Strategy: spec.Name, Sets: a.Len(), Deterministic: a.Deterministic(), Whole: whole, Divisible: start.Divisible,
			OnePrecision: start.OnePrecision, Actors: start.Actors, Choices: choices, Groups: groups, Study: a.Study(),
		},
		Stages: start.Stages, Round: start.Round, Todo: start.Work,
	}
	var advice []string
	if a.advice != "" {
		advice = []string{a.advice}
	}
	return record, slices.Concat(a.Notices(), advice, start.Notices)
}

// rolledOut reports whether a sim is among the given percentage of all IDs.
// Raising the percentage only ever adds IDs.
func rolledOut(id string, percent int) bool {
	sum := sha256.Sum256([]byte(id))
	return int(binary.BigEndian.Uint64(sum[:])%100) < percent
}

// Revive returns the record with which a failed or cancelled sim continues.
// One in which no set has worked starts over, since what made them all fail
// may have been put right.
func Revive(ended *sim.Record, in *input.Input, now time.Time) *sim.Record {
	r := ended.Revived(now)
	if !r.Tally.Proven && r.Tally.Bad > 0 {
		start := strategy.For(strategy.SpecOf(r, in)).Start()
		r.Round, r.Todo, r.Journal, r.Tally = start.Round, start.Work, sim.Journal{}, sim.Totals{}
		DraftReuse(r, in) // What it had to say was said at the submission.
	}
	return r
}
