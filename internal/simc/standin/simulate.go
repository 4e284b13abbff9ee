package standin

import (
	"context"
	"sync"
)

// actorResult is all that the base's runs found for one actor. One that slept, or whose turn never came, has no samples.
type actorResult struct {
	outcome
	// weights has the scale factors by metric and then by stat.
	weights map[string]map[stat]estimate
	plots   map[stat][]plotPoint
	reforge []reforgePoint
}

// setResult keeps a set's summaries, one for each metric, and not its samples.
type setResult struct {
	name       string
	summaries  []summary
	iterations int
	nan        bool
}

// simulate runs the baseline, the scale factors, the plots and the sets, until ctx ends.
func (e *engine) simulate(ctx context.Context) {
	batches := 1
	if e.base.singleActorBatch {
		batches = len(e.base.actors)
	}
	runs := 1 + e.base.scaling.runs() + e.base.plot.runs() + len(e.base.reforgeShifts())
	bar := &progressBar{console: e.console, tabs: e.base.progressType == 1, phases: batches*runs + len(e.sets)}
	pace := newPacer()

	base := baseRunner{e, bar, pace}
	for _, out := range base.run(ctx, variant{label: baselineLabel}) {
		e.baseline = append(e.baseline, actorResult{outcome: out})
	}
	if e.base.log {
		e.logFight()
	}
	base.runScaleFactors(ctx)
	base.runPlots(ctx)
	base.runReforgePlot(ctx)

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
		result.summaries = append(result.summaries, s.collect(s.actors[s.reportActor], out.samples, m))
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
