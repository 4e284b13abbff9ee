package task

import (
	"slices"
	"strings"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/node/bundle"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/process"
	"github.com/simfleet/simfleet/internal/simc/report"
)

// judgeActors is judgeSets for a chunk of actors. The verdict has their numbers in place of the sets'.
func (j *judgement) judgeActors(rep *report.Report, positions []int) (unfinished []int) {
	samples := map[string]int{}
	for _, actor := range rep.Actors("dps") {
		samples[actor.Name] = actor.Sample.N
	}
	rejected := j.rejectedActor()
	var simulated, bad []int
	for i, actor := range j.chunk.Actors {
		name := j.in.ActorName(actor)
		switch n := samples[name]; {
		case n > 0 && n+rep.Threads >= j.chunk.Precision.Iterations: // Each thread discards an iteration.
			j.verdict.Sets[name] = actor
			j.noteScenario(name, j.chunk.Scenario)
			simulated = append(simulated, positions[i])
		case j.in.Copies(actor, rejected):
			j.verdict.Failed = append(j.verdict.Failed, bundle.Failure{Set: actor, Error: j.inScenario(j.chunk.Scenario, j.outcome.Message)})
			bad = append(bad, positions[i])
		default:
			j.distrust("an actor has fewer iterations than it should")
			unfinished = append(unfinished, actor)
			if name == j.run.Current {
				j.outcome.Suspect = sim.SpanOf(positions[i])
			}
		}
	}
	j.outcome.Simulated, j.outcome.Bad = sim.SpanOf(simulated...), sim.SpanOf(bad...)
	return unfinished
}

// rejectedActor returns the name of the actor that SimC's error is about, or "". SimC does not escape
// the name, so the longest that fits wins.
func (j *judgement) rejectedActor() (name string) {
	_, rest, found := strings.Cut(j.outcome.Message, "Actor '")
	if !found || j.outcome.Ending != schedule.Rejected {
		return ""
	}
	for actor := range j.in.Actors() {
		if candidate := j.in.ActorName(actor); len(candidate) > len(name) && strings.HasPrefix(rest, candidate+"': ") {
			name = candidate
		}
	}
	return name
}

// runs returns what a result's report has of the pieces: its sets, or its actors if the input has no sets.
// Only those count that the verdict names.
func (res result) runs(in *input.Input) []report.Set {
	if in.Len() == 0 {
		return res.report.Actors(in.Metric())
	}
	return res.report.Sets
}

// dropLeftOutLogs removes the report's log entries about the options of actors that the chunk left out.
// The worker has removed them from the warnings.
func (res result) dropLeftOutLogs() {
	res.report.Logs = slices.DeleteFunc(res.report.Logs, func(entry report.Log) bool {
		warned := func(warning string) bool { return strings.Contains(warning, strings.TrimSpace(entry.Message)) }
		return process.IsUnknownOption(entry.Message) && !slices.ContainsFunc(res.warnings, warned)
	})
}
