package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/simc/builds"
)

// standInBuild starts the name of every build of the stand-in engine.
const standInBuild = "stand-in "

// checkEngine runs a tiny sim the way that any other goes.
func (e *exam) checkEngine(ctx context.Context) {
	switch {
	case e.leader == nil:
		e.blocked(Engine, Dispatcher)
		return
	case e.poolUnfit || e.slots == 0:
		e.blocked(Engine, Pool)
		return
	}
	inputs := builds.TrialInputs()
	if e.Input != nil {
		inputs = [][]byte{e.Input}
	}
	var failures []api.Status
	for _, input := range inputs {
		failure := e.runTrial(ctx, input)
		if failure == nil {
			return
		}
		failures = append(failures, *failure)
	}
	e.noteFailedTrials(failures...)
}

// runTrial runs one sim. If the sim fails it returns its status, so that the
// caller can try another input. Any other outcome it notes as a finding.
func (e *exam) runTrial(ctx context.Context, input []byte) (failure *api.Status) {
	ctx, cancel := context.WithTimeout(ctx, e.Timeout+3*callTimeout)
	defer cancel()
	lastDied := e.watchChunks(ctx)
	e.leader.Patience = callTimeout
	status, err := e.leader.Submit(ctx, api.Submission{ID: "doctor-" + sim.NewID(), NoReuse: true, Options: sim.Options{Iterations: builds.TrialIterations}}, input)
	if err != nil {
		e.note(Engine, Fault, "the trial sim is not accepted: "+err.Error(), "Correct what that names, and check again.")
		return nil
	}
	id := status.ID
	var died *nomad.Allocation
	for deadline := time.Now().Add(e.Timeout); err == nil && died == nil && !status.State.Ended() && time.Now().Before(deadline); {
		// The dispatcher would try a worker that dies many more times.
		if status, err = e.leader.Status(ctx, id, time.Second); status.Note != "" {
			died = lastDied.Load()
		}
	}
	if !status.State.Ended() {
		defer e.abandon(ctx, id)
	}
	switch {
	case err != nil:
		e.note(Engine, Fault, "the trial sim cannot be followed: "+err.Error(), e.fixReplica(err))
	case died != nil:
		e.note(Engine, Fault, fmt.Sprintf("the worker fails on %s: %s", died.NodeName, lastFailure(died.TaskStates)),
			"The node must reach S3, and have simfleet and its libraries, in the chroot or image if there is one. A download must match its checksum. Engines need a simfleet on the nodes that knows them.")
	case status.State == sim.Failed:
		return &status
	default:
		e.judgeTrial(ctx, status)
	}
	return nil
}

// noteFailedTrials gives every distinct reason, since we cannot tell which of
// the inputs was the one for this engine.
func (e *exam) noteFailedTrials(failures ...api.Status) {
	var reasons, commands []string
	for _, failure := range failures {
		reasons = append(reasons, "the trial sim failed: "+failure.Reason)
		commands = append(commands, "`simfleet logs "+failure.ID+"`")
	}
	logs := strings.Join(commands, " and ")
	fix := "The nodes must have the installed --simc with its libraries, unless `simfleet engine add --default` gives them one, and a chunk enough --memory. Its output is in " + logs + "."
	if engine := failures[0].Engine; engine.Pinned() {
		fix = fmt.Sprintf("The default engine %s must suit the nodes and find its libraries, and a chunk have enough --memory. Its output is in %s.", engine.Name, logs)
	}
	if e.Input == nil {
		fix = "If your SimC is for neither World of Warcraft nor Fellowship, give --input FILE. " + fix
	}
	e.note(Engine, Fault, strings.Join(slices.Compact(reasons), "\n"), fix)
}

func (e *exam) judgeTrial(ctx context.Context, status api.Status) {
	switch status.State {
	case sim.Done:
		e.nameEngine(ctx, status)
		e.checkEngineCache(status.Engine)
		e.keepProvenInput(ctx, status.ID)
	case sim.Cancelled:
		e.noteFailedTrials(status)
	default:
		verdict, fix := Fault, fmt.Sprintf("Give a longer --timeout, or see `%s` for what holds a chunk up.", e.command("job status", nomadclient.ChunkJob))
		if queue, err := e.leader.Queue(ctx); err == nil && status.State == sim.Queued && queue.BusySlots >= queue.Slots {
			verdict, fix = Warning, "Every slot is busy. Give a longer --timeout, or add nodes."
		}
		e.note(Engine, verdict, strings.TrimSpace(fmt.Sprintf("the trial sim is still %s after %s. %s", status.State, e.Timeout, status.Note)), fix)
	}
}

func (e *exam) nameEngine(ctx context.Context, status api.Status) {
	var data struct{ Simfleet struct{ Builds []string } }
	err := e.leader.File(ctx, status.ID, api.DataJSON, func(body io.Reader) error { return json.NewDecoder(body).Decode(&data) })
	which, fix := "", "Give --simc a real SimulationCraft: see docs/simc.md."
	if status.Engine.Pinned() {
		which, fix = " (the default engine, "+status.Engine.Name+")", "Add a real SimulationCraft with `simfleet engine add --default`: see docs/simc.md."
	}
	switch versions := strings.Join(data.Simfleet.Builds, "; "); {
	case err != nil:
		e.note(Engine, Fault, "the trial sim's report cannot be fetched: "+err.Error(), e.fixReplica(err))
	case strings.HasPrefix(versions, standInBuild):
		e.note(Engine, Warning, "a sim ran, but on the stand-in engine, whose numbers are not real"+which, fix)
	default:
		e.ok(Engine, "a sim ran on SimulationCraft %s%s", versions, which)
	}
}

// keepProvenInput fetches a chunk of a trial that is done, as SimC got it: with its includes
// expanded, and its few iterations. If that fails, the nodes are checked as if no trial had run.
func (e *exam) keepProvenInput(ctx context.Context, id string) {
	var input []byte
	err := e.leader.ChunkFile(ctx, id, 1, api.ChunkInput, func(body io.Reader) (err error) {
		input, err = io.ReadAll(body)
		return err
	})
	if err == nil {
		e.provenInput = input
	}
}

// checkEngineCache warns of what makes every chunk of a default engine pay for a download.
func (e *exam) checkEngineCache(engine sim.Engine) {
	if !engine.Pinned() || e.chunkJob == nil {
		return
	}
	task := e.chunkJob.TaskGroups[0].Tasks[0]
	if task.Env["SIMFLEET_ENGINE_CACHE"] == "" {
		e.note(Engine, Warning, "the nodes cannot keep engines, so each chunk fetches its own",
			"Run `simfleet install` again. Under exec or docker, first load nomad/engine-cache.hcl on the nodes, and give --engine-volume engines.")
	}
	if slices.ContainsFunc(task.Artifacts, func(a *nomad.TaskArtifact) bool { return a.RelativeDest != nil && *a.RelativeDest == "local/simc" }) {
		e.note(Engine, Warning, "each chunk downloads --simc, although the default engine takes its place", "Install without that URL.")
	}
}

// watchChunks keeps the latest chunk that failed, until ctx ends. The dispatcher
// purges one at once, so only Nomad's events tell why. If they are not to be
// had, the trial still fails, later and with less to say.
func (e *exam) watchChunks(ctx context.Context) *atomic.Pointer[nomad.Allocation] {
	died := new(atomic.Pointer[nomad.Allocation])
	if !e.nomadAnswers {
		return died
	}
	// The stream replays old events. A listing tells the present index, also one that matches nothing.
	_, now, err := e.Nomad.Allocations().List((&nomad.QueryOptions{Prefix: "00000000"}).WithContext(ctx))
	if err != nil {
		return died
	}
	stream, err := e.Nomad.EventStream().Stream(ctx, map[nomad.Topic][]string{nomad.TopicAllocation: {"*"}}, now.LastIndex, nil)
	if err != nil {
		return died
	}
	go func() {
		for batch := range stream {
			if batch.Err != nil {
				return
			}
			for _, event := range batch.Events {
				alloc, _ := event.Allocation()
				if alloc != nil && alloc.CreateIndex > now.LastIndex && alloc.ClientStatus == nomad.AllocClientStatusFailed &&
					strings.HasPrefix(alloc.JobID, nomadclient.ChunkJob+"/") {
					died.Store(alloc)
				}
			}
		}
	}()
	return died
}

// abandon cancels the trial, also after Ctrl-C.
func (e *exam) abandon(ctx context.Context, id string) {
	if _, err := e.leader.Cancel(context.WithoutCancel(ctx), id); err != nil {
		e.note(Engine, Warning, "the trial sim is left in the queue: "+err.Error(), fmt.Sprintf("Run `simfleet cancel %s`.", id))
	}
}
