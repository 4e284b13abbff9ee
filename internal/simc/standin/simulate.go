package standin

import (
	"context"
	"strings"
	"sync"
)

// scaleDelta is the amount of a stat that a scale factor's phase adds.
const scaleDelta = 1000

// stat is something that has a scale factor.
type stat struct{ abbreviation, option string }

var stats = []stat{
	{"Str", "gear_strength"}, {"Agi", "gear_agility"}, {"Int", "gear_intellect"}, {"Crit", "gear_crit_rating"},
	{"Haste", "gear_haste_rating"}, {"Mastery", "gear_mastery_rating"}, {"Vers", "gear_versatility_rating"},
}

type actorResult struct {
	outcome
	scaleFactors map[string]float64
}

// setResult keeps a set's summaries, one for each metric, and not its samples.
type setResult struct {
	name       string
	summaries  []summary
	iterations int
	nan        bool
}

// simulate runs the baseline, the scale factors and the sets, until ctx ends.
func (e *engine) simulate(ctx context.Context) {
	scaled := e.base.scaledStats()
	batches := 1
	if e.base.singleActorBatch {
		batches = len(e.base.actors)
	}
	bar := &progressBar{console: e.console, tabs: e.base.progressType == 1, phases: batches*(1+len(scaled)) + len(e.sets)}
	pace := newPacer()

	for _, out := range e.runActors(ctx, "Baseline", 0, bar, pace) {
		e.baseline = append(e.baseline, actorResult{out, map[string]float64{}})
	}
	for _, s := range scaled {
		outs := e.runActors(ctx, s.abbreviation, scaleDelta*statWeight(s.option), bar, pace)
		if ctx.Err() != nil {
			break
		}
		for i, out := range outs {
			gain := summarize(out.samples, metrics["dps"]).Mean - summarize(e.baseline[i].samples, metrics["dps"]).Mean
			e.baseline[i].scaleFactors[s.abbreviation] = gain / scaleDelta
		}
	}

	e.results = make([]*setResult, len(e.sets))
	if e.base.workThreads > 0 {
		e.runInParallel(ctx)
		return
	}
	for i := 0; i < len(e.sets) && ctx.Err() == nil; i++ {
		bar.begin("Profileset", e.sets[i].name)
		e.runSet(ctx, i, e.base.threads, bar, pace)
	}
}

// runActors runs every actor of the base, with bonus added to its mean. Actors
// fight together, in the time of one, unless single_actor_batch is set.
func (e *engine) runActors(ctx context.Context, label string, bonus float64, bar *progressBar, pace *pacer) []outcome {
	var outs []outcome
	for i, a := range e.base.actors {
		s := e.base.settings
		p := phase{settings: &s, model: a.model, threads: s.threads, pacer: pace, bar: bar}
		p.mean += bonus
		switch {
		case s.singleActorBatch:
			bar.begin(label, a.name)
		case i == 0:
			bar.begin(label, "")
		default:
			s.iterationTime, p.bar = 0, nil
		}
		outs = append(outs, e.runPhase(ctx, p))
	}
	return outs
}

func (s *settings) scaledStats() []stat {
	if !s.scaleFactors {
		return nil
	}
	var scaled []stat
	for _, candidate := range stats {
		if s.scaleOnly == "" || strings.Contains(strings.ToLower(s.scaleOnly), strings.ToLower(candidate.abbreviation)) {
			scaled = append(scaled, candidate)
		}
	}
	return scaled
}

// runSet records a result only for a set that ran to its end.
func (e *engine) runSet(ctx context.Context, i, threads int, bar *progressBar, pace *pacer) {
	s := &e.sets[i]
	e.lastBegun.Store(&s.name)
	e.tracer.record(SetBegun, s.name, s.iterations)
	out := e.runPhase(ctx, phase{settings: &s.settings, model: s.actors[s.reportActor].model, threads: threads, pacer: pace, bar: bar})
	if ctx.Err() != nil {
		return
	}
	result := &setResult{name: s.name, iterations: out.queued, nan: out.nan}
	for _, m := range e.base.metrics {
		result.summaries = append(result.summaries, summarize(out.samples, m))
	}
	e.results[i] = result
	e.tracer.record(SetFinished, s.name, out.ran)
}

// runInParallel gives each set to the next free worker. Like SimC, it prints progress only when it hands out a
// set.
func (e *engine) runInParallel(ctx context.Context) {
	if len(e.sets) == 0 || ctx.Err() != nil {
		return
	}
	workers := e.base.threads / e.base.workThreads
	bar := newParallelBar(e.console, workers, e.base.workThreads, len(e.sets))
	free := make(chan *pacer, workers)
	for range workers {
		free <- newPacer()
	}
	var running sync.WaitGroup
	begun := 0
	for ; begun < len(e.sets); begun++ {
		pace := <-free
		if ctx.Err() != nil {
			break
		}
		// SimC's count is the sets that it has taken up, this one too, less those that are running.
		bar.update(begun + 1 - min(begun, workers-1-len(free)))
		i := begun
		running.Go(func() {
			e.runSet(ctx, i, e.base.workThreads, nil, pace)
			free <- pace
		})
	}
	running.Wait()
	bar.update(begun)
}
