package task

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/node/bundle"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/process"
	"github.com/simfleet/simfleet/internal/simc/report"
)

// maxMessage bounds what SimC's or a worker's words add to a record. One that
// Consul refuses for its size would end every term.
const maxMessage = 1000

// shorten cuts a text to about that many bytes.
func shorten(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}

// judge decides what of a run counts. It trusts neither SimC's exit code nor
// its progress: a set counts if the report has it with all its iterations.
func judge(o schedule.Order, in *input.Input, chunk input.Chunk, run process.Result) (schedule.Outcome, bundle.Verdict) {
	outcome := schedule.Outcome{
		Ending: ending(run.Ending), Message: run.Message,
		Seconds: (run.Elapsed - run.Startup).Seconds(), Startup: run.Startup.Seconds(),
	}
	distrust := func(why string) {
		if outcome.Ending == schedule.Finished {
			outcome.Ending, outcome.Message = schedule.Crashed, "SimC exited normally, but "+why
		}
	}
	rep, err := report.Parse(run.Report)
	if len(run.Report) == 0 {
		distrust("wrote no report")
	} else if err != nil {
		distrust(fmt.Sprintf("its report is unusable, as it is when a figure is NaN: %v", err))
	}
	if err != nil {
		rep = &report.Report{}
	}
	if i := slices.IndexFunc(run.Warnings, isSetError); i >= 0 {
		distrust("it said: " + run.Warnings[i])
	}
	reported := make(map[string]report.Set, len(rep.Sets))
	for _, set := range rep.Sets {
		reported[set.Name] = set
	}

	verdict := bundle.Verdict{Sets: map[string]int{}}
	ranToEnd := outcome.Ending == schedule.Finished
	positions := slices.Collect(o.Work.Span.All())
	var simulated, unfinished []int
	for i, expected := range in.Expect(chunk) {
		set, position := chunk.Pieces[i].Set, positions[i]
		result, present := reported[expected.Label]
		switch {
		case present && complete(result, expected.Precision, rep.Threads):
			verdict.Sets[expected.Label] = set
			simulated = append(simulated, position)
		case !present && ranToEnd:
			verdict.Failed = append(verdict.Failed, bundle.Failure{Set: set, Error: omission(rep, expected.Label, in.Metric())})
			simulated = append(simulated, position)
		case outcome.Ending == schedule.Rejected && run.Named == expected.Label:
			outcome.Message = strings.ReplaceAll(outcome.Message, expected.Label, in.Name(set))
			verdict.Failed = append(verdict.Failed, bundle.Failure{Set: set, Error: outcome.Message})
			outcome.Bad = sim.SpanOf(position)
		default:
			distrust("a set has fewer iterations than it should")
			unfinished = append(unfinished, set)
			if expected.Label == cmp.Or(run.Named, run.Current) {
				outcome.Suspect = sim.SpanOf(position)
			}
		}
	}
	outcome.Simulated = sim.SpanOf(simulated...)

	// SimC starts on the sets only after the baseline. A run that was stopped
	// before that writes a report too, with a baseline that looks whole.
	if chunk.Baseline && (ranToEnd || len(simulated) > 0) {
		want := cmp.Or(chunk.Precision, in.Precision())
		if outcome.Baseline = want.TargetError > 0 || rep.Iterations >= want.Iterations; !outcome.Baseline {
			distrust("the baseline has fewer iterations than it should")
		}
	}
	verdict.Baseline = outcome.Baseline
	if len(unfinished) == 1 {
		verdict.Alone = &bundle.Failure{Set: unfinished[0], Error: outcome.Message}
	}
	outcome.Message = shorten(outcome.Message, maxMessage)
	return outcome, verdict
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
// in parallel mode, a set that throws is just left out.
func isSetError(line string) bool { return strings.HasPrefix(line, "Error in profileset worker") }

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
