package task

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/node/bundle"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/process"
	"github.com/simfleet/simfleet/internal/simc/report"
)

// maxMessage bounds what SimC's or a worker's words add to a record. If Consul
// refused a record for its size, every leader would fail on the same write.
const maxMessage = 1000

// shorten cuts a text to about that many bytes.
func shorten(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}

// judge decides which parts of a SimC run count. It trusts neither SimC's exit
// code nor its progress: a set counts if the report has it with all its iterations.
//
// The outcome is for the scheduler, and names pieces by their positions in the
// round. The verdict is stored with the result, and names sets.
func judge(o schedule.Order, in *input.Input, chunk input.Chunk, run process.Result, parsed parsedReport) (schedule.Outcome, bundle.Verdict) {
	j := judgement{
		in: in, chunk: chunk, run: run, verdict: bundle.Verdict{Sets: map[string]int{}},
		outcome: schedule.Outcome{
			Ending: ending(run.Ending), Message: run.Message, IllegalInstruction: run.IllegalInstruction(),
			Seconds: (run.Elapsed - run.Startup).Seconds(), Startup: run.Startup.Seconds(),
		},
	}
	if j.briefReportMayHelp(parsed) {
		j.outcome.Ending, j.outcome.TryBrief = schedule.Interrupted, true
		return j.outcome, j.verdict
	}
	rep := j.usableReport(parsed)
	ranToEnd := j.outcome.Ending == schedule.Finished
	var unfinished []int
	switch positions := slices.Collect(o.Work.Span.All()); {
	case len(chunk.Actors) > 0:
		unfinished = j.judgeActors(rep, positions)
	case runsUnchanged(chunk):
		j.judgeUnchanged(rep)
	default:
		unfinished = j.judgeSets(rep, positions, ranToEnd)
	}
	// A run that is stopped during its baseline also writes a report, in which the
	// baseline looks whole. SimC starts on the sets only after the baseline, so a
	// finished set proves that this did not happen.
	// A baseline that also runs as a set needs that set.
	begunSets := j.outcome.Simulated.Len() > 0 && (rep.Unchanged != nil || !in.RunsBaselineAsSet())
	if chunk.Baseline && !runsUnchanged(chunk) && (ranToEnd || begunSets) {
		j.judgeBaseline(rep)
	}
	j.outcome.Runs = j.outcome.Simulated.Len()
	if j.outcome.Ending == schedule.Crashed {
		j.outcome.Runs = min(max(j.outcome.Runs, run.Begun), o.Work.Span.Len())
	}
	if len(unfinished) == 1 {
		j.verdict.Alone = &bundle.Failure{Set: unfinished[0], Error: j.outcome.Message}
	}
	j.outcome.Message = shorten(j.outcome.Message, maxMessage)
	return j.outcome, j.verdict
}

// judgement is the state of one call of judge.
type judgement struct {
	in    *input.Input
	chunk input.Chunk
	run   process.Result

	outcome schedule.Outcome
	verdict bundle.Verdict
}

// distrust counts a run that exited normally as a crash.
func (j *judgement) distrust(why string) {
	if j.outcome.Ending == schedule.Finished {
		j.outcome.Ending, j.outcome.Message = schedule.Crashed, "SimC exited normally, but "+why
	}
}

// parsedReport is a run's report, or why it cannot be parsed. It is zero if SimC wrote none.
type parsedReport struct {
	report *report.Report
	err    error
}

// briefReportMayHelp reports whether SimC stopped in the middle of a report with details. It does so at a NaN,
// which is often only in a detail, such as the damage that a tank takes. Where the baseline ran with sets, the
// scheduler must first find out which of them it was.
func (j *judgement) briefReportMayHelp(parsed parsedReport) bool {
	mixed := j.chunk.Baseline && len(j.chunk.Pieces) > 0 && !runsUnchanged(j.chunk)
	return j.outcome.Ending == schedule.Finished && errors.Is(parsed.err, io.ErrUnexpectedEOF) && !j.chunk.Brief && !mixed
}

// usableReport returns the run's report, or an empty one if it has none that can be used.
func (j *judgement) usableReport(parsed parsedReport) *report.Report {
	rep, err := parsed.report, parsed.err
	if rep == nil && err == nil {
		j.distrust("wrote no report")
	} else if err != nil {
		j.distrust(fmt.Sprintf("its report is unusable, as it is when a figure is NaN: %v", err))
	}
	if i := slices.IndexFunc(j.run.Warnings, isSetError); i >= 0 {
		j.distrust("it said: " + j.run.Warnings[i])
	}
	if rep == nil {
		return &report.Report{}
	}
	return rep
}

// judgeSets sorts the chunk's pieces, which have the given positions, into
// simulated, failed and unfinished. It returns the sets of the unfinished ones. A
// position with several short runs is simulated only if all of them are.
func (j *judgement) judgeSets(rep *report.Report, positions []int, ranToEnd bool) (unfinished []int) {
	reported := make(map[string]report.Set, len(rep.Sets))
	for _, set := range rep.Sets {
		reported[set.Name] = set
	}
	var simulated []int
	expects, first := j.in.Expect(j.chunk), 0
	for _, position := range positions {
		set, end := j.chunk.Pieces[first].Set, first+1
		for end < len(expects) && j.chunk.Pieces[end].Continues {
			end++
		}
		runs, pieces := expects[first:end], j.chunk.Pieces[first:end]
		first = end
		missing := slices.IndexFunc(runs, func(e input.Expect) bool { _, present := reported[e.Label]; return !present })
		short := slices.ContainsFunc(runs, func(e input.Expect) bool { return !complete(reported[e.Label], e.Precision, rep.Threads) })
		find := func(label string) int {
			return slices.IndexFunc(runs, func(e input.Expect) bool { return e.Label == label })
		}
		switch {
		case missing < 0 && !short:
			for i, run := range runs {
				j.verdict.Sets[run.Label] = set
				j.noteScenario(run.Label, pieces[i].Scenario)
			}
			simulated = append(simulated, position)
		case missing >= 0 && ranToEnd:
			why := j.inScenario(pieces[missing].Scenario, omission(rep, runs[missing].Label, j.in.Metric()))
			j.verdict.Failed = append(j.verdict.Failed, bundle.Failure{Set: set, Error: why})
			simulated = append(simulated, position)
		case j.outcome.Ending == schedule.Rejected && find(j.run.Named) >= 0:
			j.outcome.Message = strings.ReplaceAll(j.outcome.Message, j.run.Named, j.in.Name(set))
			j.verdict.Failed = append(j.verdict.Failed, bundle.Failure{Set: set, Error: j.inScenario(pieces[find(j.run.Named)].Scenario, j.outcome.Message)})
			j.outcome.Bad = sim.SpanOf(position)
		default:
			j.distrust("a set has fewer iterations than it should")
			unfinished = append(unfinished, set)
			if find(cmp.Or(j.run.Named, j.run.Current)) >= 0 {
				j.outcome.Suspect = sim.SpanOf(position)
			}
		}
	}
	j.outcome.Simulated = sim.SpanOf(simulated...)
	return unfinished
}

// judgeBaseline reports whether the baseline counts.
func (j *judgement) judgeBaseline(rep *report.Report) bool {
	want := cmp.Or(j.chunk.Precision, j.in.Precision())
	whole := want.TargetError > 0 || rep.Iterations >= want.Iterations
	if !whole {
		j.distrust("the baseline has fewer iterations than it should")
	}
	j.outcome.Baseline, j.verdict.Baseline = whole, whole
	return whole
}

func ending(e process.Ending) schedule.Ending {
	switch e {
	case process.Finished:
		return schedule.Finished
	case process.Interrupted:
		return schedule.Interrupted
	case process.Rejected:
		return schedule.Rejected
	}
	return schedule.Crashed
}

// isSetError recognises the one error after which SimC carries on and exits 0:
// in parallel mode, a set that throws is just left out. The fork does not say
// which. Upstream does, but a worker of an earlier release does not read the name.
func isSetError(line string) bool {
	return strings.HasPrefix(line, "Error in profileset worker") || strings.HasPrefix(line, "Error: Profileset '")
}

// complete reports whether a set ran all its iterations. Where threads work
// through separate queues, as with deterministic=1, SimC reports only the
// first thread's, so the number of samples has to stand in.
func complete(set report.Set, want input.Precision, threads int) bool {
	switch {
	case want.TargetError > 0 || set.Iterations >= want.Iterations:
		return true
	case set.Figures.StdDev == 0: // the samples cannot be counted
		return (set.Iterations+1)*threads >= want.Iterations
	}
	return set.Sample.N+threads >= want.Iterations
}

// omission explains a set that is missing from the report of a whole run.
func omission(rep *report.Report, label, metric string) string {
	for _, c := range rep.Cancelled {
		if c.Name == label {
			return "cancelled by the input's profileset_controller: " + c.Reason
		}
	}
	return fmt.Sprintf("SimC simulated this set and left it out of its report, which it does when the mean %s is 0", metric)
}
