package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
)

const (
	// builtInInput has no items and no talents, so that it outlives any one patch.
	builtInInput = "mage=Doctor\nlevel=80\nrace=human\nspec=frost\nload_default_talents=1\ngear_intellect=5000\nmax_time=30\n"
	// standInBuild starts the name of every build of the stand-in engine.
	standInBuild    = "stand-in "
	trialIterations = 10
)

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
	input := e.Input
	if input == nil {
		input = []byte(builtInInput)
	}
	ctx, cancel := context.WithTimeout(ctx, e.Timeout+3*callTimeout)
	defer cancel()
	lastDied := e.watchChunks(ctx)
	e.leader.Patience = callTimeout
	status, err := e.leader.Submit(ctx, api.Submission{ID: "doctor-" + sim.NewID(), Options: sim.Options{Iterations: trialIterations}}, input)
	if err != nil {
		e.note(Engine, Fault, "the trial sim is not accepted: "+err.Error(), "Correct what that names, and check again.")
		return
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
			"The node must reach S3, and have simfleet and its libraries, in the chroot or image if there is one. A download must match its checksum.")
	default:
		e.judgeTrial(ctx, status)
	}
}

func (e *exam) judgeTrial(ctx context.Context, status api.Status) {
	switch status.State {
	case sim.Done:
		e.nameEngine(ctx, status.ID)
	case sim.Failed, sim.Cancelled:
		fix := fmt.Sprintf("The nodes must have the installed --simc with its libraries, and a chunk enough --memory. `simfleet logs %s` has its output.", status.ID)
		if e.Input == nil {
			fix = "If your SimC has no World of Warcraft mage, give --input FILE. " + fix
		}
		e.note(Engine, Fault, "the trial sim failed: "+status.Reason, fix)
	default:
		verdict, fix := Fault, fmt.Sprintf("Give a longer --timeout, or see `%s` for what holds a chunk up.", e.command("job status", nomadclient.ChunkJob))
		if queue, err := e.leader.Queue(ctx); err == nil && status.State == sim.Queued && queue.BusySlots >= queue.Slots {
			verdict, fix = Warning, "Every slot is busy. Give a longer --timeout, or add nodes."
		}
		e.note(Engine, verdict, strings.TrimSpace(fmt.Sprintf("the trial sim is still %s after %s. %s", status.State, e.Timeout, status.Note)), fix)
	}
}

func (e *exam) nameEngine(ctx context.Context, id string) {
	var data struct{ Simfleet struct{ Builds []string } }
	err := e.leader.File(ctx, id, api.DataJSON, func(body io.Reader) error { return json.NewDecoder(body).Decode(&data) })
	switch builds := strings.Join(data.Simfleet.Builds, "; "); {
	case err != nil:
		e.note(Engine, Fault, "the trial sim's report cannot be fetched: "+err.Error(), e.fixReplica(err))
	case strings.HasPrefix(builds, standInBuild):
		e.note(Engine, Warning, "a sim ran, but on the stand-in engine, whose numbers are not real", "Give --simc a real SimulationCraft: see docs/simc.md.")
	default:
		e.ok(Engine, "a sim ran on SimulationCraft %s", builds)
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
