package intake

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/simfleet/simfleet/dispatcher/task"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/simc/input"
)

// pilotIterations measure the deviation of a baseline that has no race before it.
const pilotIterations = 500

// Draft returns the record of a new sim, and what its user should be told.
func Draft(id string, o sim.Options, a *Accepted, cfg settings.Settings, now time.Time) (*sim.Record, []string) {
	races := o.Smart && obstacle(a.Input) == ""
	r := &sim.Record{
		Format: sim.RecordFormat, ID: id, Secret: rand.Text(), Options: o, State: sim.Queued, Submitted: now,
		Input: sim.Input{
			Hash: a.Hash(), Sets: a.Len(), Deterministic: a.Deterministic(),
			Whole:     !a.Splittable() || !rolledOut(id, cfg.Rollout),
			Divisible: !a.Deterministic() && (races || !a.OwnPrecision()),
		},
	}
	if races {
		r.Stages = slices.Clone(cfg.Stages)
	}
	begin(r, a.Input)
	return r, slices.Concat(a.Notices(), smartNotices(r, a.Input))
}

// rolledOut reports whether a sim is among the given percentage of all IDs.
// Raising the percentage only ever adds IDs.
func rolledOut(id string, percent int) bool {
	sum := sha256.Sum256([]byte(id))
	return int(binary.BigEndian.Uint64(sum[:])%100) < percent
}

// obstacle says why an input's sets cannot race, or is empty if they can.
func obstacle(in *input.Input) string {
	isController := func(o input.Option) bool { return strings.TrimSuffix(o.Name, "+") == "profileset_controller" }
	switch {
	case in.Len() == 0:
		return "the input has no sets"
	case slices.ContainsFunc(in.Base(), isController):
		return "the input's profileset_controller needs all sets in one process"
	case in.Metric() == "deaths":
		return "SimC leaves out a set that has no deaths, as the best sets would have in a short round"
	}
	return ""
}

// smartNotices say where a smart sim departs from what its user may expect.
func smartNotices(r *sim.Record, in *input.Input) []string {
	if !r.Options.Smart {
		return nil
	}
	var notices []string
	why := obstacle(in)
	if why != "" {
		notices = append(notices, fmt.Sprintf("this runs as a plain sim to an error of %g%%, because %s", r.Options.TargetError, why))
	} else if in.OwnPrecision() {
		notices = append(notices, "a smart sim chooses each set's iterations, so the sets' own iterations and target_error are ignored")
	}
	switch {
	case in.Deterministic() && why != "" && in.Len() > 0:
		notices = append(notices, fmt.Sprintf(
			"SimC takes no target error with deterministic=1, so each set runs %d iterations, whatever error that gives", r.Round.Iterations(0)))
	case in.Deterministic() || in.Metric() == "dps":
	case why != "" || len(r.Stages) > 0:
		notices = append(notices, "SimC's target error looks at DPS only, so the errors in the input's metric may be larger or smaller")
	default:
		notices = append(notices, "SimC's target error looks at DPS only, so the baseline's error in the input's metric may be larger or smaller")
	}
	return notices
}

// begin puts a record at the start of its first round.
func begin(r *sim.Record, in *input.Input) {
	precision := task.Precision(in, r.Options)
	iterations := sim.ExpectedIterations(precision.Iterations, precision.TargetError)
	baseline, sets := task.Baseline(in, r.Options, iterations), sim.Span{Hi: in.Len()}
	switch {
	case r.Options.Smart && in.Len() == 0 && in.Deterministic():
		r.Round = sim.Round{Number: 1, Beyond: baseline.Units}
		r.Todo = []sim.Work{{Baseline: task.Baseline(in, r.Options, min(pilotIterations, iterations))}}
		return
	case !r.Options.Smart || obstacle(in) != "":
		r.Round = sim.Round{Number: 1, Last: true, Groups: []sim.Group{{Pieces: in.Len(), Iterations: iterations}}}
		r.Todo = []sim.Work{{Baseline: baseline, Span: sets}}
		return
	}
	opening := task.Rules(r, in).Open(in.Len())
	r.Round = sim.Round{
		Number: 1, TargetError: opening.TargetError, Beyond: opening.Beyond,
		Groups: []sim.Group{{Pieces: in.Len(), Iterations: opening.Iterations}},
	}
	switch {
	case in.Deterministic():
		// The baseline follows the race, which shows how many iterations it needs.
		r.Round.Beyond += baseline.Units
		r.Todo = []sim.Work{{Span: sets}}
	case r.Input.Whole:
		r.Todo = []sim.Work{{Baseline: baseline, Span: sets}}
	default:
		r.Todo = []sim.Work{{Baseline: baseline}, {Span: sets}}
	}
}

// Revive returns the record with which a failed or cancelled sim continues.
// One in which no set has worked starts over, since what made them all fail
// may have been put right.
func Revive(ended *sim.Record, in *input.Input, now time.Time) *sim.Record {
	r := ended.Revived(now)
	if !r.Tally.Proven && r.Tally.Bad > 0 {
		r.Journal, r.Tally = sim.Journal{}, sim.Totals{}
		begin(r, in)
	}
	return r
}
