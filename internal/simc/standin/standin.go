// Package standin is an engine with SimC's command line, grammar, reports,
// progress lines and answers to signals, whose numbers are made up.
//
// It imports nothing of simfleet and has a parser of its own, so that it
// checks simfleet's input reader and shares none of its mistakes.
package standin

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"sync/atomic"
	"time"
)

// Notice is written to stderr and to the report's logs in every run.
const Notice = "Warning: This is simc-standin, a stand-in for SimulationCraft. Its numbers are not real."

const exitError = 1

// engine is the state of one process.
type engine struct {
	// plan is the parsed input: the base sim, and the sets with their definitions.
	plan

	console *console
	tracer  tracer
	started time.Time
	seed    uint64

	iterations atomic.Int64           // run so far, in all phases
	lastBegun  atomic.Pointer[string] // the set that the signal handler names

	baseline  []actorResult
	combatLog string       // the text for the file that SimC's output= option names
	results   []*setResult // by position in plan.sets; nil until a set has finished
}

// Main runs the engine on a command line and returns its exit code. It takes over SIGINT.
func Main(args []string) int {
	e := &engine{console: &console{}, started: time.Now(), seed: rand.Uint64()}
	e.console.warn(Notice)
	code, err := e.run(args)
	if err != nil {
		e.console.printError("Error: " + err.Error())
		code = exitError
	}
	e.tracer.record(ProcessEnd, "", int(e.iterations.Load()))
	return code
}

func (e *engine) run(args []string) (int, error) {
	options, err := parseArguments(args)
	if err != nil {
		return 0, err
	}
	if e.plan, err = newPlan(options, e.console.warn); err != nil {
		return 0, err
	}
	if e.tracer, err = openTrace(e.base.trace); err != nil {
		return 0, err
	}
	e.tracer.record(ProcessStart, "", 0)
	e.seed = cmp.Or(e.base.seed, e.seed)
	e.printBanner()
	if err := e.base.check(); err != nil {
		return 0, err
	}

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	e.handleInterrupts(cancel)
	if err := e.prepareSets(e.console.warn); err != nil {
		// SimC finds a bad set while it runs the baseline, and cancels that.
		e.console.printError("ERROR! " + err.Error())
		cancel()
	}
	e.simulate(ctx)

	// A phase is one simulation within the process: the baseline, a set, an actor, a stat or a point of a plot.
	// An interrupt merely shortens a run that has a single phase.
	code := 0
	if ctx.Err() != nil && e.hasSeveralPhases() {
		e.console.warn(fmt.Sprintf("Simulation has been canceled after %d iterations! (thread=0)", e.iterationsOfBaseline()))
		code = exitError
	}
	return code, e.writeReports()
}

func (e *engine) hasSeveralPhases() bool {
	s := &e.base
	return len(e.definitions) > 0 || s.singleActorBatch || s.scaling.enabled || len(s.plot.stats) > 0 || len(s.reforge.stats) > 0
}

// iterationsOfBaseline is the count of the actor that ran longest.
func (e *engine) iterationsOfBaseline() (n int) {
	for _, result := range e.baseline {
		n = max(n, result.ran)
	}
	return n
}

func (e *engine) handleInterrupts(cancel func()) {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	go func() {
		for range interrupts {
			e.announceSignal("Interrupt")
			cancel()
		}
	}()
}

func (e *engine) announceSignal(name string) {
	text := fmt.Sprintf("sim_signal_handler: %s! Iteration=%d Seed=%d TargetHealth=0\n", name, e.iterations.Load(), e.seed)
	if set := e.lastBegun.Load(); set != nil {
		text += " ProfileSet=" + *set
	}
	e.console.printError(text)
}
