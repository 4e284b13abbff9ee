package strategy

import (
	"cmp"
	"math"
	"slices"

	"github.com/simfleet/simfleet/dispatcher/internal/race"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/samples"
)

// A sim that reuses samples starts with the lookup: a round 0 without work. When that is planned, package
// task finds the samples, and Resume returns a first round that holds only what is missing.

const (
	// minTopUp is the shortest run that is added to reused samples, since shorter ones are biased.
	minTopUp = 24
	// minTrustedSamples is the fewest from which the error of reused samples is taken at its word.
	minTrustedSamples = 64
	// errorAllowance is the multiple of the target error up to which reused samples have reached it. SimC
	// stops each run by its own estimate, so a plain sim's own runs pool to a little more or less than the target.
	errorAllowance = 1.1
)

// SharingObstacle says why a sim can neither reuse samples nor leave any, or is empty if it can leave them.
func (s Spec) SharingObstacle() string {
	switch in := s.Input; {
	case in.Deterministic():
		return "with deterministic=1 every run repeats the same fights"
	case in.Seeded():
		return "with a seed every run may repeat the same fights"
	case in.Logs():
		return "a combat log is of one new fight"
	case !in.Splittable():
		return "a sim with armory or a profileset_controller must run in one process"
	case in.Scenarios() != nil:
		return "samples of scenarios are not kept"
	case s.Name == actorsName:
		return "samples of actors that fight alone are not kept"
	case in.ExtraBaselines():
		return "samples of stat weights and plots are not kept"
	case s.ranksByDeaths():
		return "runs cannot be pooled in the metric deaths"
	case !s.canRepeat():
		return "the cluster's rollout setting keeps this sim in one process"
	}
	return ""
}

// ReuseObstacle says why a sim cannot reuse samples, or is empty if it can.
func (s Spec) ReuseObstacle() string {
	switch obstacle := s.SharingObstacle(); {
	case obstacle != "" || s.Name != plainName:
		return obstacle
	case s.Input.OwnPrecision():
		return "some sets have their own iterations or target_error"
	case s.Precision().TargetError > 0 && s.Input.Metric() != "dps" && !(plain{s}).mayTopUp():
		return "SimC's target error looks at DPS only, and kept samples are of another metric: give iterations, or make the sim smart"
	}
	return ""
}

// Lookup returns the first round of a sim that reuses samples. Until more is known, it expects all of the sim's work.
func Lookup(spec Spec) sim.Round {
	start := For(spec).Start()
	round := sim.Round{Beyond: start.Round.Beyond}
	for _, work := range start.Work {
		round.Beyond += work.Units(start.Round)
	}
	return round
}

// IsLookup reports whether a sim's round is the one that Lookup gave.
func IsLookup(record *sim.Record) bool { return record.Options.Reuse && record.Round.Number == 0 }

// Earlier is what a sim reuses.
type Earlier struct {
	*samples.Collection
	// Baselines gives the runs of the baseline. It is nil if there are none.
	// The caller must also give them to Next wherever it gives the baseline's runs of all rounds.
	Baselines ReadResults
}

// Resume returns what follows the lookup, in a sim that has no ReuseObstacle.
func Resume(spec Spec, earlier Earlier) (Step, error) {
	switch s := inOneFight(spec).(type) {
	case searching:
		return s.resume(earlier)
	case racing:
		return s.resume(earlier)
	}
	return plain{spec}.resume(earlier)
}

// read gives visit each earlier run, and returns what is known of their offset. The merger comes to the same.
func (e Earlier) read(visit func(set int, run race.Earlier, purpose samples.Purpose)) (Measured, error) {
	compared := stats.Comparer{Scatter: e.Scatter.Clone()}
	err := e.Each(func(set int, runs []samples.Run) error {
		for _, run := range runs {
			pooled := stats.Runs{Sample: RunOf(set, run.Result).Sample, Effective: run.Effective}
			if run.Purpose == samples.Plain {
				compared.Add(stats.Group{Set: set}, pooled)
			}
			visit(set, race.Earlier{Runs: pooled, Iterations: run.Result.Iterations}, run.Purpose)
		}
		return nil
	})
	return Measured{Scatter: compared.Scatter}, err
}

// tallies pools the earlier runs of each of so many sets, whatever their purpose was.
func (e Earlier) tallies(sets int) (race.Tallies, Measured, error) {
	tallies := make(race.Tallies, sets)
	measured, err := e.read(func(set int, run race.Earlier, _ samples.Purpose) { tallies[set] = tallies[set].With(run) })
	return tallies, measured, err
}

func (p plain) resume(earlier Earlier) (Step, error) {
	tallies, _, err := earlier.tallies(p.Input.Len())
	if err != nil {
		return Step{}, err
	}
	var pieces []race.Piece
	for set, t := range tallies {
		if iterations, lacking := p.lacks(t.Iterations, t.Sample); lacking {
			pieces = append(pieces, race.Piece{Set: set, Iterations: iterations})
		}
	}
	cost := func(piece race.Piece) int { return cmp.Or(piece.Iterations, p.expectedIterations()) }
	slices.SortStableFunc(pieces, func(a, b race.Piece) int { return cmp.Compare(cost(b), cost(a)) })
	plan := &Plan{Tallies: tallies, Sets: make([]int, len(pieces)), Iterations: make([]int, len(pieces))}
	costs := make([]int, len(pieces))
	for position, piece := range pieces {
		plan.Sets[position], plan.Iterations[position], costs[position] = piece.Set, piece.Iterations, cost(piece)
	}
	round := sim.Round{Number: 1, Last: !p.mayTopUp(), RunLength: p.plainRunLength(len(pieces)), Groups: groupByIterations(costs)}
	baseline, err := p.missingBaseline(earlier.Baselines)
	return Step{Round: round, Plan: plan, Baseline: baseline}, err
}

// lacks reports whether runs of so many iterations, with that sample, fall short of the sim's precision.
// It then returns the iterations to add, or 0 for a whole run to that precision.
func (p plain) lacks(iterations int, sample stats.Sample) (more int, lacking bool) {
	want := p.Precision()
	allowed := max(want.Iterations-iterations, min(minTopUp, want.Iterations))
	target := math.Abs(sample.Mean) * want.TargetError / 100
	switch {
	case iterations >= want.Iterations:
		return 0, false
	case iterations == 0 || want.TargetError > 0 && sample.N < minTrustedSamples:
		return 0, true
	case want.TargetError == 0:
		return allowed, true
	case sample.Error() <= errorAllowance*target:
		return 0, false
	}
	// One standard error of the variance makes up for there being no further round.
	needed := (1 + math.Sqrt(2/float64(sample.N))) * float64(iterations) * math.Pow(sample.Error()/target, 2)
	return int(min(max(needed-float64(iterations), minTopUp), float64(allowed))), true
}

// missingBaseline returns the run that a plain sim's baseline lacks beside the earlier ones, or nil.
func (p plain) missingBaseline(earlier ReadResults) (*sim.Baseline, error) {
	switch {
	case earlier == nil:
		return p.Start().Work[0].Baseline, nil
	case p.mayTopUp():
		return nil, nil // The top-ups see to it.
	}
	var sample stats.Sample
	iterations := 0
	err := earlier(func(chunk Results) {
		for _, run := range chunk.Baselines {
			sample, iterations = sample.Add(run.Sample), iterations+run.Iterations
		}
	})
	switch more, lacking := p.lacks(iterations, sample); {
	case err != nil || !lacking:
		return nil, err
	case more == 0:
		return p.Start().Work[0].Baseline, nil
	case p.longAndAlone():
		return p.baselineInRuns(more, min(max(more/dispatchIterations, 1), minBaselineRuns)), nil
	default:
		return p.baselineInRuns(more, 1), nil
	}
}

// plannedPiece is a piece of a plain sim that reuses samples. Without iterations, it runs to the sim's precision.
func plannedPiece(p Piece) input.Piece {
	return input.Piece{Set: p.Set, Precision: input.Precision{Iterations: p.Iterations}}
}

// resume goes on with the race as if the earlier samples had been its first round. Sets without any get that round now.
func (r racing) resume(earlier Earlier) (Step, error) {
	tallies, measured, err := earlier.tallies(r.Input.Len())
	if err != nil {
		return Step{}, err
	}
	opening := r.rules.Open(len(tallies))
	step := r.opening(tallies, len(tallies), opening.Iterations, opening.Beyond)
	if step.Round.Pieces() == 0 {
		r.rules = measured.inform(r.rules)
		step = r.decide(sim.Round{Number: 1}, tallies)
	}
	step.Plan.Measured = measured
	return r.withPilot(r.thenBaseline(sim.Round{Number: 1}, step), earlier), nil
}

// opening is a first round for those of the first n sets that have no samples. beyond is the later work if none has any.
func (r racing) opening(tallies race.Tallies, n, iterations int, beyond float64) Step {
	var first race.Round
	for set, t := range tallies[:n] {
		if t.Iterations == 0 {
			first.Pieces = append(first.Pieces, race.Piece{Set: set, Iterations: iterations})
		}
	}
	first.Beyond = beyond * float64(len(first.Pieces)) / float64(n)
	return r.stepFor(sim.Round{}, tallies, first)
}

// withPilot starts the baseline, unless earlier sims have.
func (r racing) withPilot(step Step, earlier Earlier) Step {
	if earlier.Baselines == nil {
		step.Baseline = r.baselinePilot()
	}
	return step
}

// Waiting is earlier samples of a search's set that are for a later phase.
type Waiting struct {
	Set     int             `json:"set"`
	Purpose samples.Purpose `json:"purpose"`
	race.Earlier
}

// resume starts a search with the combinations that earlier ones have tried. Each phase gets only
// the samples that were taken for it, so a winner's figure stays free of the luck that chose it.
func (s searching) resume(earlier Earlier) (Step, error) {
	state := openSearch(s.Input.Space())
	opened := len(state.Trials)
	if state.Enrol(earlier.Combinations); !state.Whole {
		state.Contenders = slices.Clone(earlier.Contenders)
	}
	tallies := make(race.Tallies, len(state.Trials))
	measured, err := earlier.read(func(set int, run race.Earlier, purpose samples.Purpose) {
		if purpose >= samples.Contending && !state.Whole {
			state.Waiting = append(state.Waiting, Waiting{Set: set, Purpose: purpose, Earlier: run})
			tallies[set].Round = 1
			return
		}
		tallies[set], state.Trials[set].Runs = tallies[set].With(run), state.Trials[set].Runs.Add(run.Runs)
		if set >= opened {
			state.Inherited += float64(run.Iterations + sim.StartCost)
		}
	})
	if err != nil {
		return Step{}, err
	}
	first := s.Start().Round
	step := s.opening(tallies, opened, first.Iterations(0), first.Beyond)
	if step.Round.Pieces() == 0 {
		return s.withPilot(s.advance(sim.Round{Number: 1}, state, tallies, measured), earlier), nil
	}
	step.Plan.Search, step.Plan.Measured = state, measured
	return s.withPilot(s.thenBaseline(sim.Round{}, step), earlier), nil
}

// enterPhase drops the samples of sets that enter a new phase, and gives them those that wait for it.
func (s *Search) enterPhase(purpose samples.Purpose, sets []int, tallies race.Tallies) {
	for _, set := range sets {
		tallies[set] = race.Tally{Round: tallies[set].Round}
	}
	for _, w := range s.Waiting {
		if _, enters := slices.BinarySearch(sets, w.Set); enters && w.Purpose == purpose {
			tallies[w.Set], s.Trials[w.Set].Runs = tallies[w.Set].With(w.Earlier), s.Trials[w.Set].Runs.Add(w.Runs)
		}
	}
}
