package task

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/simfleet/simfleet/dispatcher/race"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/report"
)

const (
	// maxGroups bounds what a round adds to the sim's record.
	maxGroups = 32
	// extraBaselines guesses how many runs scale factors or plots take.
	extraBaselines = 7
	// maxBaselineRuns bounds a deterministic baseline's tries at the final error.
	maxBaselineRuns = 4
)

// plan is a race as it stands at the start of a round. With that round's
// results it is all that the next plan depends on.
type plan struct {
	// Rounds counts the race's finished rounds, which Tallies sum up.
	Rounds  int          `json:"rounds"`
	Tallies race.Tallies `json:"tallies"`
	// Sets and Iterations are the round's pieces. There are none once the race is over.
	Sets       []int `json:"sets,omitempty"`
	Iterations []int `json:"iterations,omitempty"`
	Finalists  []int `json:"finalists,omitempty"`
}

// eliminated is merger.Race.Eliminated for a race that is over.
func (p *plan) eliminated() []int {
	rounds := make([]int, len(p.Tallies))
	for set, t := range p.Tallies {
		if _, finalist := slices.BinarySearch(p.Finalists, set); !finalist && !t.Failed {
			rounds[set] = t.Round
		}
	}
	return rounds
}

// Rules are those of a smart sim's race.
func Rules(record *sim.Record, in *input.Input) race.Rules {
	o := record.Options
	rules := race.Rules{
		Top: o.Top, TargetError: o.TargetError, MaxIterations: override(o).Iterations,
		LowerIsBetter: report.LowerIsBetter(in.Metric()), Deterministic: in.Deterministic(),
	}
	if !rules.Deterministic {
		rules.Stages = race.Stages(record.Stages, o.TargetError)
	}
	return rules
}

// Baseline is a full baseline that is expected to take that many iterations.
// A smart sim with deterministic=1 can have no target error, and runs exactly those.
func Baseline(in *input.Input, o sim.Options, iterations int) *sim.Baseline {
	b := &sim.Baseline{Units: float64(iterations + sim.StartCost)}
	if in.ExtraBaselines() {
		b.Units *= extraBaselines
	}
	if o.Smart && in.Deterministic() {
		b.Iterations = iterations
	}
	return b
}

// Plan returns the round that follows the record's, and a baseline if one is to
// run in it. The answer depends on nothing but the stored plan and the results
// of the record's round, so it is the same after a crash.
func (r *Runner) Plan(ctx context.Context, record *sim.Record) (sim.Round, *sim.Baseline, error) {
	in, err := r.input(ctx, record.ID, record.Input)
	if err != nil {
		return sim.Round{}, nil, err
	}
	rules, current := Rules(record, in), record.Round
	p := &plan{}
	if current.Plan != "" {
		if p, err = r.plan(ctx, record.ID, current.Plan); err != nil {
			return sim.Round{}, nil, err
		}
	}
	next := sim.Round{Number: current.Number + 1}
	var baseline int // its iterations, if it is the next round
	if current.Pieces() == 0 {
		if current.Number-p.Rounds < maxBaselineRuns {
			baseline, err = r.baselineAgain(ctx, record, in, rules)
		}
	} else {
		p, err = r.advance(ctx, record, rules, p, &next)
		if err == nil && next.Pieces() == 0 && rules.Deterministic {
			baseline = rules.Enough(p.typical())
		}
	}
	if err != nil {
		return sim.Round{}, nil, err
	}
	keys := s3store.Sim(record.ID)
	if next.Plan, err = s3store.PutHashed(ctx, r.store, keys.Plan, p); err != nil {
		return sim.Round{}, nil, err
	}
	r.plans.Remove(keys.Plan(current.Plan))
	r.plans.Add(keys.Plan(next.Plan), p)
	if baseline > 0 {
		return next, Baseline(in, record.Options, baseline), nil
	}
	if next.Pieces() == 0 {
		next.Number, next.Last = current.Number, true
	}
	return next, nil, nil
}

// typical is a sample that the baseline can be expected to resemble.
func (p *plan) typical() stats.Sample {
	if len(p.Finalists) == 0 {
		return stats.Sample{}
	}
	return p.Tallies[p.Finalists[0]].Sample
}

// advance returns the plan that follows p, and describes its pieces in next.
func (r *Runner) advance(ctx context.Context, record *sim.Record, rules race.Rules, p *plan, next *sim.Round) (*plan, error) {
	current := record.Round
	runs, failed, err := r.runs(ctx, record)
	if err != nil {
		return nil, err
	}
	tallies := make(race.Tallies, record.Input.Sets)
	copy(tallies, p.Tallies)
	// With deterministic=1 SimC reports the first thread's iterations only.
	asked := map[int]int{}
	if rules.Deterministic {
		for position, set := range p.Sets {
			asked[set] = p.Iterations[position]
		}
	}
	for _, run := range runs {
		if rules.Deterministic {
			run.iterations = cmp.Or(asked[run.set], current.Iterations(0))
		}
		tallies[run.set] = rules.Record(tallies[run.set], current.Number, run.iterations, run.sample)
	}
	for _, set := range failed {
		tallies[set].Failed = true
	}

	round := rules.Next(tallies, current.Number)
	following := &plan{Rounds: current.Number, Tallies: tallies, Finalists: round.Finalists}
	for _, piece := range round.Pieces {
		following.Sets, following.Iterations = append(following.Sets, piece.Set), append(following.Iterations, piece.Iterations)
	}
	next.TargetError, next.Groups, next.Beyond = round.TargetError, groups(following.Iterations), round.Beyond
	if rules.Deterministic && len(round.Pieces) > 0 {
		next.Beyond += float64(sim.ExpectedIterations(rules.MaxIterations, rules.TargetError))
	}
	return following, nil
}

// run is the result of a piece, or of one part of it.
type run struct {
	set, iterations int
	sample          stats.Sample
}

// runs returns what the record's round has brought. They are in the order of
// their chunks, since sums of floats depend on their order.
func (r *Runner) runs(ctx context.Context, record *sim.Record) (runs []run, failed []int, err error) {
	byChunk := map[int][]run{}
	err = r.eachResult(ctx, record, record.Round.Number, func(res result) error {
		for _, f := range res.failures() {
			failed = append(failed, f.Set)
		}
		if res.report == nil {
			return nil
		}
		for _, s := range res.report.Sets {
			if set, counts := res.Verdict.Sets[s.Name]; counts {
				byChunk[res.Chunk] = append(byChunk[res.Chunk], run{set, s.Iterations, measured(s)})
			}
		}
		return nil
	})
	for _, chunk := range slices.Sorted(maps.Keys(byChunk)) {
		runs = append(runs, byChunk[chunk]...)
	}
	return runs, failed, err
}

// measured is a set's sample. For some metrics, such as time, SimC computes no
// deviation. Half the range then stands in, which no deviation can exceed.
func measured(s report.Set) stats.Sample {
	if f := s.Figures; f.StdDev == 0 {
		return stats.FromStdDev(s.Sample.N, f.Mean, (f.Max-f.Min)/2)
	}
	return s.Sample
}

// baselineAgain returns the iterations of another run of the baseline that was
// the record's round, or 0 if it needs none.
func (r *Runner) baselineAgain(ctx context.Context, record *sim.Record, in *input.Input, rules race.Rules) (iterations int, err error) {
	err = r.eachResult(ctx, record, record.Round.Number, func(res result) error {
		if !res.Verdict.Baseline {
			return nil
		}
		res.report.Player = cmp.Or(reportedPlayer(in), res.report.Player)
		sample, known := res.report.Baseline(in.Metric())
		if ran := res.report.Iterations; known && !rules.Precise(sample) && ran < rules.MaxIterations {
			iterations = min(max(rules.Enough(sample), ran+ran/8), rules.MaxIterations)
		}
		return nil
	})
	return iterations, err
}

// groups sums up descending iterations in bands of equal ratio.
func groups(iterations []int) []sim.Group {
	const narrowest = 1.1
	if len(iterations) == 0 {
		return nil
	}
	ratio := max(math.Pow(float64(iterations[0])/float64(iterations[len(iterations)-1]), 1.0/(maxGroups-1)), narrowest)
	var all []sim.Group
	for rest := iterations; len(rest) > 0; {
		n, sum := 0, 0
		for ; n < len(rest) && float64(rest[n])*ratio >= float64(rest[0]); n++ {
			sum += rest[n]
		}
		all, rest = append(all, sim.Group{Pieces: n, Iterations: (sum + n/2) / n}), rest[n:]
	}
	return all
}
