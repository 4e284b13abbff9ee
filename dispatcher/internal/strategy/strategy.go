// Package strategy holds all that differs between kinds of sim. A Strategy says,
// from the input and the results so far, what to run next.
//
// Strategies are pure: they do no I/O and read no clock, so a new leader that
// asks the same question gets the same answer. Package task loads what they
// need and stores what they return. The scheduler never sees a Strategy, only
// its rounds.
package strategy

import (
	"cmp"
	"hash/crc32"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/merger"
)

// Strategy is one kind of sim.
//
// Its work comes in rounds. A round is a numbered list of pieces, and may have a
// run of the baseline beside them. Only the strategy knows what a piece is. The
// scheduler knows what each is expected to cost, and cuts the list into chunks.
type Strategy interface {
	// Start returns the first round.
	Start() Start
	// Chunk describes the SimC process that does some work of a round. Its
	// pieces are in the order of the work's span. So are the planned ones, which
	// are nil in the first round.
	Chunk(round sim.Round, planned []Piece, work sim.Work) input.Chunk
	// Next returns what follows a round, given that round's plan and results. It
	// is not called after a round that is marked as the last. It may change the plan
	// and reuse its memory. It fails only if read does. After a round without pieces,
	// read gives the baseline's runs of all rounds, unless the sim is deterministic.
	Next(round sim.Round, plan *Plan, read ReadResults) (Step, error)
	// Report tells the merger what the pieces were and how they fared, given the last plan.
	Report(plan *Plan) merger.Sim
}

// Spec is what a sim's strategy is chosen and built from.
type Spec struct {
	// Name is what Choose gave when the sim was submitted. It is empty in a record of format 1.
	Name    string
	Input   *input.Input
	Options sim.Options
	// Stages are the operator's fixed target errors for a race, if there are any.
	Stages []float64
	// Whole says that each round must run as a single chunk.
	Whole bool
	// Seed is the source of all that a strategy chooses at random.
	Seed uint64
}

// SpecOf returns the Spec of a stored sim.
func SpecOf(record *sim.Record, in *input.Input) Spec {
	return Spec{
		Name: record.Input.Strategy, Input: in, Options: record.Options, Stages: record.Stages, Whole: record.Input.Whole,
		Seed: uint64(crc32.ChecksumIEEE([]byte(record.ID))),
	}
}

// The names under which a sim's record remembers its strategy.
const (
	plainName                 = "plain"
	raceName                  = "race"
	deterministicBaselineName = "deterministic-baseline"
	actorsName                = "actors"
	searchName                = "search"
)

// Choose returns the name of a new sim's strategy. The name is stored with the
// sim, so a later release may choose otherwise without disturbing one that runs.
func Choose(spec Spec) string {
	switch {
	case spec.Input.Space() != nil:
		return searchName
	case splitsByActors(spec):
		return actorsName
	}
	return chooseForSets(spec)
}

// chooseForSets chooses among the strategies whose pieces are sets. Records of
// format 1 name no strategy, and get theirs from here.
func chooseForSets(spec Spec) string {
	switch {
	case spec.Input.Logs():
		return plainName
	case spec.Options.Smart && spec.Input.Len() == 0 && spec.Input.Deterministic():
		return deterministicBaselineName
	case spec.Options.Smart && raceObstacle(spec.Input) == "":
		return raceName
	}
	return plainName
}

// For returns the strategy that a Spec names.
func For(spec Spec) Strategy {
	if spec.Input.Scenarios() != nil {
		return newScoring(spec, inOneFight(spec))
	}
	return inOneFight(spec)
}

// inOneFight returns the strategy that a Spec names, as it is without scenarios.
func inOneFight(spec Spec) Strategy {
	switch cmp.Or(spec.Name, chooseForSets(spec)) {
	case raceName:
		rules := spec.RaceRules()
		rules.ShortRuns = spec.canRepeat()
		return racing{Spec: spec, rules: rules}
	case searchName:
		return newSearching(spec)
	case actorsName:
		return newActors(spec)
	case deterministicBaselineName:
		return deterministicBaseline{plain{spec}}
	}
	return plain{spec}
}

// Start is the beginning of a sim.
type Start struct {
	Round sim.Round
	// Work covers the round's pieces and its baseline, in the order in which they should run.
	Work []sim.Work
	// Divisible allows the iterations of one piece to be split over several chunks.
	Divisible bool
	// OnePrecision says that only pieces of one group can share a chunk.
	OnePrecision bool
	// Actors is the number of actors, if those are the pieces.
	Actors int
	// Stages are those of the Spec, if the strategy uses them.
	Stages []float64
	// Notices tell the user where the sim departs from what they may expect.
	Notices []string
}

// Step is what follows a round. The report comes next if Round is marked as the
// last and has no pieces.
type Step struct {
	Round sim.Round
	// Plan says what Round's pieces are. The caller stores it, and puts its hash in Round.
	Plan *Plan
	// Baseline is a run of the baseline for that round, or nil.
	Baseline *sim.Baseline
}

// finish is the Step that ends a sim after the given round.
func finish(after sim.Round, plan *Plan) Step {
	return Step{Round: sim.Round{Number: after.Number, Last: true}, Plan: plan}
}
