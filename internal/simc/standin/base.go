package standin

import (
	"cmp"
	"context"
	"slices"
	"time"
)

const (
	baselineLabel = "Baseline"
	// sleepingCost is the time of a sleeping actor's fight, as a share of an ordinary one. The enemy still acts.
	sleepingCost = 0.25
)

// variant is one run of the base's actors: the baseline, or a change to it for a scale factor or a plot.
type variant struct {
	label string
	// gain is the damage per second that the change gives an actor. Nil is none.
	gain func(actor) float64
	// iterations and targetError replace the base's, unless they are zero.
	iterations  int
	targetError float64
}

// baseRunner runs variants of the base, one after another.
type baseRunner struct {
	*engine
	bar   *progressBar
	pacer *pacer
}

// run returns an outcome for each actor. They share their fights unless single_actor_batch is set.
func (r baseRunner) run(ctx context.Context, v variant) []outcome {
	if r.base.singleActorBatch {
		return r.runInTurn(ctx, v)
	}
	return r.runTogether(ctx, v)
}

func (r baseRunner) runInTurn(ctx context.Context, v variant) []outcome {
	outs := make([]outcome, len(r.base.actors))
	for i, a := range r.base.actors {
		if i > 0 && ctx.Err() != nil {
			break
		}
		r.bar.begin(v.label, a.name)
		if a.sleeping {
			outs[i] = r.sleep(ctx, r.phaseOf(a, v))
		} else {
			outs[i] = r.runPhase(ctx, r.phaseOf(a, v))
		}
	}
	return outs
}

// runTogether takes as long for a fight as its actors would take one by one.
func (r baseRunner) runTogether(ctx context.Context, v variant) []outcome {
	actors := r.base.actors
	outs := make([]outcome, len(actors))
	var awake []int
	for i, a := range actors {
		if !a.sleeping {
			awake = append(awake, i)
		}
	}
	r.bar.begin(v.label, "")
	if len(awake) == 0 {
		return slices.Repeat([]outcome{r.sleep(ctx, r.phaseOf(actors[0], v))}, len(actors))
	}
	first := r.phaseOf(actors[awake[0]], v)
	first.iterationTime *= time.Duration(len(awake))
	outs[awake[0]] = r.runPhase(ctx, first)
	for _, i := range awake[1:] {
		outs[i] = r.phaseOf(actors[i], v).join(outs[awake[0]])
	}
	return outs
}

// sleep runs the fights of a sleeping actor. As in SimC they print progress, but leave no samples,
// and so never reach a target error.
func (r baseRunner) sleep(ctx context.Context, p phase) outcome {
	p.slowdown *= sleepingCost
	p.fault, p.model = "", model{}
	out := r.runPhase(ctx, p)
	r.iterations.Add(int64(-out.queued))
	return outcome{ran: out.ran, slept: len(out.samples)}
}

// phaseOf gives the phase its own copy of the settings.
func (r baseRunner) phaseOf(a actor, v variant) phase {
	s := r.base.settings
	s.iterations, s.targetError = cmp.Or(v.iterations, s.iterations), cmp.Or(v.targetError, s.targetError)
	p := phase{settings: &s, model: a.model, threads: s.threads, pacer: r.pacer, bar: r.bar}
	if v.gain != nil {
		p.model, p.stream = a.plus(v.gain(a)), hash(v.label)
	}
	return p
}
