package standin

import (
	"context"
	"math"
	"math/rand/v2"
	"time"
)

// startCost is the time that it takes to start a phase, in iterations.
const startCost = 8

// progressLines is how many progress lines a phase with a fixed number of iterations prints.
const progressLines = 100

// phase is one run of iterations: the baseline, a scale factor, a point of a plot or a set.
type phase struct {
	*settings
	model
	// stream tells apart the phases of one actor, so that a fixed seed does not give them all the same luck.
	stream  uint64
	threads int
	pacer   *pacer
	// bar is nil in parallel mode, where sets are silent.
	bar *progressBar
}

// outcome is what a phase produced. SimC counts a phase's iterations in three
// ways, which differ as soon as there are several threads.
type outcome struct {
	samples []iteration
	// ran counts all fights, as the report's options do. Threads that share a
	// queue overshoot it, and each thread discards its first fight.
	ran int
	// queued is the main thread's count of its queue, which a set's result shows.
	queued int
	// slept counts the fights of a sleeping actor, which leave no samples.
	slept int
	nan   bool
}

// runPhase draws a phase's samples. Even a cancelled phase has one.
func (e *engine) runPhase(ctx context.Context, p phase) outcome {
	if p.iterations < p.threads {
		p.threads = 1
	}
	random := p.start()
	p.pacer.spend(ctx, p.settings, startCost, 1)

	var (
		out      outcome
		estimate runningError
		started  = time.Now()
		total    = p.iterations
		faultAt  = min(p.iterations/2, p.errorInterval)
	)
	for done := 1; ; done++ {
		if done == faultAt+1 {
			out.nan = e.injectFault(ctx, p.settings)
		}
		p.pacer.spend(ctx, p.settings, 1, p.threads)
		e.iterations.Add(1)
		sample := p.draw(random)
		out.samples = append(out.samples, sample)
		estimate.add(sample.dps)

		if p.targetError > 0 && done > p.threads && (done-p.threads)%p.errorInterval == 0 {
			estimate.update()
			total = estimate.forecast(p.targetError, p.iterations)
		}
		precise := estimate.percent > 0 && estimate.percent < p.targetError
		if done == p.iterations || precise || ctx.Err() != nil {
			break
		}
		if done%p.progressInterval() == 0 {
			p.bar.update(p, tick{done: done, total: total, estimate: estimate, elapsed: time.Since(started)})
		}
	}
	p.pacer.waitForDeadline(ctx, p.settings, p.threads)
	if done := len(out.samples); ctx.Err() == nil && done > 1 {
		p.bar.update(p, tick{done: done, total: done, estimate: estimate, elapsed: time.Since(started)})
	}
	p.count(&out)
	return out
}

// start returns the phase's random numbers, and moves its mean by the offset of this run.
func (p *phase) start() *rand.Rand {
	random := rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))
	if p.deterministic || p.seed != 0 {
		random = rand.New(rand.NewPCG(p.hash^p.seed^p.stream, uint64(p.threads)))
	}
	if p.runOffset > 0 && !p.knownHealth {
		p.mean *= 1 + p.runOffset/100*random.NormFloat64()
	}
	return random
}

// join draws the samples of an actor that took part in another's fights.
func (p phase) join(fights outcome) outcome {
	random, out := p.start(), fights
	out.samples = nil
	for _, fight := range fights.samples {
		sample := p.draw(random)
		sample.seconds = fight.seconds
		out.samples = append(out.samples, sample)
	}
	return out
}

func (p phase) draw(random *rand.Rand) iteration {
	i := iteration{
		dps:     max(p.mean+p.stddev*random.NormFloat64(), 0),
		seconds: p.maxTime * (1 + p.varyLength*(2*random.Float64()-1)),
	}
	if p.tank && i.dps > 0 {
		i.dtps = tankBudget / i.dps
	}
	return i
}

func (p phase) progressInterval() int {
	if p.targetError > 0 {
		return p.errorInterval
	}
	return max(p.iterations/progressLines, 1)
}

// count gives an outcome the counts, and the number of samples, that SimC would have.
func (p phase) count(out *outcome) {
	done := len(out.samples)
	switch {
	case done < p.iterations:
		out.ran, out.queued = done+p.threads, done
	case p.deterministic:
		out.ran, out.queued = done, done/p.threads
	default:
		out.ran, out.queued = done+p.threads-1, done
	}
	if p.iterations/p.threads > 1 {
		out.samples = out.samples[done-(out.ran-p.threads):]
	}
}

// runningError follows the error of the mean, for a target error.
type runningError struct {
	n, mean, squares float64
	// shown and percent are the mean and its 95% half-width at the last update.
	shown, percent float64
}

func (r *runningError) add(x float64) {
	r.n++
	step := x - r.mean
	r.mean += step / r.n
	r.squares += step * (x - r.mean)
}

func (r *runningError) update() {
	if r.mean > 0 {
		r.shown, r.percent = r.mean, 100*confidenceEstimator*math.Sqrt(r.squares)/r.n/r.mean
	}
}

// forecast is the number of iterations that the target will take.
func (r *runningError) forecast(target float64, limit int) int {
	if r.percent == 0 {
		return limit
	}
	ratio := r.percent / target
	return int(min(r.n*ratio*ratio, float64(limit)))
}
