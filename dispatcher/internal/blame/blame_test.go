package blame_test

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/internal/blame"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

var baseline = &sim.Baseline{Units: 1}

func TestFailedWorkIsNarrowedDown(t *testing.T) {
	all := sim.Span{Hi: 4}
	careful := func(positions ...int) sim.Work { return sim.Work{Span: sim.SpanOf(positions...), Careful: true} }
	retry := func(f blame.Failure) []sim.Work { return slices.DeleteFunc(f.Verdict().Retry, sim.Work.Empty) }

	assert.Equal(t, []sim.Work{careful(0, 1), careful(2, 3)}, retry(blame.Failure{Unfinished: sim.Work{Span: all}}))
	assert.Equal(t, []sim.Work{{Baseline: baseline}, careful(0, 1, 2, 3)},
		retry(blame.Failure{Unfinished: sim.Work{Baseline: baseline, Span: all}}))
	assert.Equal(t, []sim.Work{{Span: sim.SpanOf(2), Careful: true, Strikes: 1}, careful(0, 1, 3)},
		retry(blame.Failure{Unfinished: sim.Work{Span: all}, Suspect: sim.SpanOf(2)}))
}

func TestWorkThatFailsAloneIsGivenUp(t *testing.T) {
	set, base := sim.Work{Span: sim.SpanOf(0)}, sim.Work{Baseline: baseline}
	oneInEight := sim.Crashes{Runs: 400, Count: 50}
	for name, c := range map[string]struct {
		failure blame.Failure
		runs    int
	}{
		"a set that crashes":          {blame.Failure{Unfinished: set}, 3},
		"when one in 8 others crash":  {blame.Failure{Unfinished: set, Crashes: oneInEight}, 8},
		"a baseline, likewise":        {blame.Failure{Unfinished: base, Crashes: oneInEight}, 8},
		"a rejected set, likewise":    {blame.Failure{Unfinished: set, Rejected: true, Crashes: oneInEight}, 2},
		"when nearly all crash":       {blame.Failure{Unfinished: set, Crashes: sim.Crashes{Runs: 100, Count: 99}}, 16},
		"when all crash":              {blame.Failure{Unfinished: set, Crashes: sim.Crashes{Runs: 100, Count: 100}}, 3},
		"when the others were bad":    {blame.Failure{Unfinished: set, Crashes: sim.Crashes{Runs: 100, Count: 21, Explained: 20}}, 3},
		"a rejected set":              {blame.Failure{Unfinished: set, Rejected: true}, 2},
		"a baseline that crashes":     {blame.Failure{Unfinished: base}, 3},
		"a rejected baseline":         {blame.Failure{Unfinished: base, Rejected: true}, 1},
		"the same after a set worked": {blame.Failure{Unfinished: base, Rejected: true, BaseProven: true}, 2},
	} {
		c.failure.Crashes = cmp.Or(c.failure.Crashes, sim.Crashes{Runs: 500, Count: 1})
		c.failure.Pieces = 500
		for range c.runs - 1 {
			v := c.failure.Verdict()
			require.False(t, v.SetFailed || v.BaseFailed, name)
			c.failure.Unfinished = v.Retry[0]
		}
		v, isBase := c.failure.Verdict(), c.failure.Unfinished.Baseline != nil
		assert.Equal(t, isBase, v.BaseFailed, name)
		assert.Equal(t, !isBase, v.SetFailed, name)
	}
}

func TestTheFirstSuspectsLastTryWaitsForTheOtherSets(t *testing.T) {
	v := blame.Failure{Unfinished: sim.Work{Span: sim.SpanOf(0), Strikes: 1}, Crashes: sim.Crashes{Runs: 5, Count: 1}}.Verdict()
	assert.Equal(t, blame.Verdict{Postponed: []sim.Work{{Span: sim.SpanOf(0), Careful: true, Strikes: 2}}}, v)
}

func TestWorkerFailuresBackOffAndThenFailTheSim(t *testing.T) {
	var c sim.Chunk
	assert.Zero(t, blame.WorkerDied.Charge(&c, false))
	for _, want := range []int{1250, 2250, 3250, 4250} {
		assert.Equal(t, blame.Penalty{Backoff: time.Duration(want) * time.Millisecond}, blame.SimCNotStarted.Charge(&c, false))
	}
	assert.Equal(t, blame.Penalty{Backoff: 5 * time.Second}, blame.SimCNotStarted.Charge(&c, true), "another attempt still runs")
	assert.Equal(t, blame.Penalty{FailSim: true, Backoff: 5 * time.Second}, blame.WorkerDied.Charge(&c, false))
}

func TestProbingGivesUpAfterAFewSetsFromAllOverTheInput(t *testing.T) {
	r := &sim.Record{
		Round: sim.Round{Groups: []sim.Group{{Pieces: 1600}}},
		Todo:  []sim.Work{{Span: sim.Span{Lo: 3, Hi: 1600}}},
		Tally: sim.Totals{Bad: 3},
	}
	p := blame.Prober{Record: r}
	var probesByTenth [10]int
	for !p.Exhausted() {
		p.MoveProbeToFront()
		require.Equal(t, 1, r.Todo[0].Span.Len())
		probesByTenth[r.Todo[0].Span.Lo/160]++
		r.Todo = r.Todo[1:]
		r.Tally.Bad++
		r.Tally.BadAlone++
	}
	assert.Equal(t, 24, r.Tally.BadAlone)
	assert.NotContains(t, probesByTenth, 0)
	assert.False(t, p.AllSetsBad(1), "a probe still runs")
	assert.True(t, p.AllSetsBad(0))

	r.Tally.Proven = true
	assert.False(t, p.Active() || p.AllSetsBad(0), "one good set ends the probing")
}
