package leader

import (
	"context"
	"slices"
	"time"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// defect is what is wrong with a node.
type defect int

const (
	healthy defect = iota
	// noEngine lacks a library, and otherProcessor an instruction.
	noEngine
	otherProcessor
	// rejectsOption and rejectsSets have an older build, which knows no input, or not every seventh set.
	rejectsOption
	rejectsSets
	noS3
)

func (d defect) oldBuild() bool { return d == rejectsOption || d == rejectsSets }

// breakNode gives some node a defect. Only one ever gets an older build, since two
// that agree cannot be told from a bad input.
func breakNode(d defect) func(*world) {
	return onAny(nodes, func(w *world, n *node) {
		if !d.oldBuild() || !w.hadOldBuild {
			w.setDefect(n, d)
		}
	})
}

func (w *world) setDefect(n *node, d defect) {
	n.defect, n.everBad, w.hadOldBuild = d, n.everBad || d != healthy, w.hadOldBuild || d.oldBuild()
	w.notePool()
}

// notePool keeps track of the times at which the pool has a bad node and no good one.
func (w *world) notePool() {
	if w.noGoodNode {
		w.lastNoGoodNode = w.now
	}
	bad := slices.ContainsFunc(w.nomad.nodes, func(n *node) bool { return n.everBad })
	w.noGoodNode = bad && !slices.ContainsFunc(w.nomad.nodes, func(n *node) bool { return n.defect == healthy && !n.gone })
}

// lackedGoodNode reports whether that was so during the sim, or so shortly before that a leader may still think so.
func (w *world) lackedGoodNode(s *story) bool {
	return w.noGoodNode || w.lastNoGoodNode.After(s.submitted.Add(-30*time.Second))
}

// meetDefect decides whether the node's defect strikes the run.
func (r *run) meetDefect(d defect) {
	switch unknown := slices.IndexFunc(r.positions, func(p int) bool { return r.sets[p]%7 == 3 }); {
	case d == rejectsSets && unknown >= 0:
		r.defect, r.culprit = d, unknown
	case d != rejectsSets && d != noS3:
		r.defect = d
	}
}

func (r *run) failOnDefect() *result {
	o := schedule.Outcome{Ending: schedule.Rejected, Message: "unknown option"}
	switch r.defect {
	case noEngine:
		r.story.mishaps[r.order.Attempt.Chunk] += 4
		o = schedule.Outcome{Ending: schedule.Broken, NoEngine: true, Message: "simc: no such file"}
	case otherProcessor:
		o = schedule.Outcome{Ending: schedule.Crashed, IllegalInstruction: true, Message: "illegal instruction"}
	case rejectsSets:
		o.Bad = sim.SpanOf(r.positions[r.culprit])
	default:
	}
	return &result{order: r.order, Outcome: o, byBadNode: true}
}

// holdSlot has a worker offer to hold its slot, and check its node while it does.
func (w *world) holdSlot(k *worker) {
	k.waiting, k.job.mayHold = true, true
	failedRuns, answered := 1, time.Time{}
	var ask func(pause time.Duration)
	ask = func(pause time.Duration) {
		var stop bool
		progress := api.Progress{Uploaded: true, FailedRuns: failedRuns}
		w.send(func(ctx context.Context, l *Leader) (err error) {
			stop, err = l.RecordProgress(ctx, k.job.Attempt, progress)
			return err
		}, func(err error) {
			if err == nil {
				answered = w.now
			}
			if stop || w.now.Sub(answered) > 30*time.Second {
				w.stopWaiting(k)
			}
			if k.waiting && !k.node.gone {
				w.checkSetAside()
				w.after(pause, func() { ask(min(4*pause, 2*time.Second)) })
			}
		})
	}
	ask(50 * time.Millisecond)
	var check func()
	check = func() {
		if !k.waiting || k.node.gone {
			return
		}
		r := w.newRun(k.job.order, k.node)
		w.after(seconds(r.length), func() {
			if r.defect == healthy && r.flaw == sound {
				w.stopWaiting(k)
			} else if failedRuns++; failedRuns < 10 {
				w.after(time.Second, check)
			} else {
				w.after(10*time.Second, check)
			}
		})
	}
	w.after(time.Second, check)
}

// waitForS3 has a worker try to get its input, until it can or gives up.
func (w *world) waitForS3(k *worker) {
	k.over, k.waiting, k.job.mayHold = true, true, true
	w.every(time.Second, func() bool {
		var progress api.Progress
		waited := w.now.Sub(k.started)
		switch {
		case !k.waiting || k.node.gone:
			return false
		case k.node.defect != noS3:
			k.waiting, k.job.placed = false, k.job.placed[:len(k.job.placed)-1]
			w.start(k.job, k.node)
			return false
		case waited > 30*time.Minute:
			k.waiting = false
			w.killWorker(k)
			return false
		case waited >= 10*time.Second && !w.releasedWorkers:
			progress.S3Error = "connection refused"
		}
		var stop bool
		w.send(func(ctx context.Context, l *Leader) (err error) {
			stop, err = l.RecordProgress(ctx, k.job.Attempt, progress)
			return err
		}, func(error) {
			if stop {
				w.stopWaiting(k)
			}
		})
		return true
	})
}

func (w *world) stopWaiting(k *worker) {
	if k.waiting {
		k.waiting = false
		w.exit(k, sim.JobEnded)
	}
}

// leftOver reports whether the job should be gone once all sims have ended: all but those that hold a bad node.
func (j *job) leftOver() bool {
	return !slices.ContainsFunc(j.placed, func(n *node) bool { return n.defect != healthy && n.worker != nil && n.worker.job == j })
}

// setAside names the nodes that the leader has set aside.
func (w *world) setAside() (names []string) {
	if w.leader != nil && w.leader.nodesAside.Load() != nil {
		for _, n := range *w.leader.nodesAside.Load() {
			names = append(names, n.Name)
		}
	}
	return names
}

// checkSetAside wants no node set aside that has never had a defect, whatever the inputs and flukes.
func (w *world) checkSetAside() {
	for _, name := range w.setAside() {
		if slices.ContainsFunc(w.nomad.nodes, func(n *node) bool { return n.id == name && !n.everBad }) {
			w.fail("the good node %s is set aside", name)
		}
	}
}
