package task

import (
	"fmt"
	"slices"
	"strings"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/report"
)

// runsUnchanged reports whether a chunk's pieces are runs of the baseline in scenarios. It then has no others.
func runsUnchanged(c input.Chunk) bool {
	return len(c.Pieces) > 0 && c.Pieces[0].Set == input.Unchanged
}

// judgeUnchanged judges a chunk for which runsUnchanged holds. Its runs count together or not at all.
func (j *judgement) judgeUnchanged(rep *report.Report) {
	expects := j.in.Expect(j.chunk)
	for i, run := range expects {
		at := slices.IndexFunc(rep.Sets, func(s report.Set) bool { return s.Name == run.Label })
		scenario := j.chunk.Pieces[i].Scenario
		switch {
		case j.outcome.Ending != schedule.Finished:
			if run.Label == j.run.Named {
				j.outcome.Message = j.inScenario(scenario, strings.ReplaceAll(j.outcome.Message, run.Label, "baseline"))
			}
		case at < 0 || rep.Sets[at].Sample.Mean == 0: // SimC leaves out a set whose mean is 0.
			j.outcome.Ending = schedule.Rejected
			j.outcome.Message = j.inScenario(scenario, fmt.Sprintf("its mean %s is 0, over which there is no gain in percent", j.in.Metric()))
		case !complete(rep.Sets[at], run.Precision, rep.Threads):
			j.distrust("the baseline has fewer iterations than it should")
		}
	}
	if j.outcome.Ending != schedule.Finished || j.chunk.Baseline && !j.judgeBaseline(rep) {
		return
	}
	j.outcome.Baseline = true
	for i, run := range expects {
		j.verdict.Unchanged = append(j.verdict.Unchanged, run.Label)
		j.noteScenario(run.Label, j.chunk.Pieces[i].Scenario)
	}
}

// noteScenario records the scenario of a result that counts.
func (j *judgement) noteScenario(label string, scenario int) {
	if scenario == 0 {
		return
	}
	if j.verdict.Scenarios == nil {
		j.verdict.Scenarios = map[string]int{}
	}
	j.verdict.Scenarios[label] = scenario
}

// inScenario adds a scenario's name to a message, if the sim has scenarios.
func (j *judgement) inScenario(scenario int, message string) string {
	if all := j.in.Scenarios(); all != nil {
		return fmt.Sprintf("%s (in the scenario %q)", message, all[scenario].Name)
	}
	return message
}

// unchanged returns a result's runs of the baseline in scenarios.
func (res result) unchanged() (runs []report.Set) {
	if len(res.verdict.Unchanged) == 0 {
		return nil
	}
	for _, run := range res.report.Sets {
		if slices.Contains(res.verdict.Unchanged, run.Name) {
			runs = append(runs, run)
		}
	}
	return runs
}
