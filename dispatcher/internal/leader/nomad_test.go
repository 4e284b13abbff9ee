package leader

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// heartbeat is how long Nomad takes to miss a node.
const heartbeat = 20 * time.Second

type nomad struct {
	nodes []*node
	jobs  []*job
	// joined counts all nodes that there have been.
	joined int
	// created counts all jobs, and arriving the calls of tasks that are on their way.
	created, arriving int
	poolIndex         uint64
	// stoppedFollowers are the users' jobs that have been stopped.
	stoppedFollowers []string
	// stuck places nothing, as when other jobs hold the nodes.
	stuck bool
}

// pause is the most that a listing waits for a change.
func (n *nomad) pause() time.Duration {
	if len(n.jobs) == 0 {
		return 3 * time.Second
	}
	return time.Second
}

type node struct {
	id string
	// slowness multiplies the time that a run takes.
	slowness float64
	defect   defect
	// everBad stays set when the defect is repaired.
	everBad bool
	// gone has vanished, which Nomad has yet to notice.
	gone   bool
	worker *worker
}

type job struct {
	sim.Job
	order  schedule.Order
	sender *term
	// placed has the node of each allocation.
	placed []*node
	// mayHold is set once its worker has offered to hold the slot, which takes the job out of the window.
	mayHold bool
}

// worker is one allocation of a job.
type worker struct {
	job     *job
	node    *node
	run     *run
	started time.Time
	over    bool
	// waiting is set while it holds its slot or waits for S3, with SimC's run over or not begun.
	waiting bool
}

func (w *world) newNode() *node {
	w.nomad.joined++
	return &node{id: fmt.Sprint("node-", w.nomad.joined), slowness: 1}
}

func (w *world) addNodes(n int) {
	for range n {
		w.nomad.nodes = append(w.nomad.nodes, w.newNode())
	}
	w.publishPool()
}

func (w *world) removeNode(n *node) {
	w.nomad.nodes = slices.DeleteFunc(w.nomad.nodes, func(m *node) bool { return m == n })
	w.publishPool()
}

func (w *world) publishPool() {
	w.nomad.poolIndex++
	w.notePool()
	w.notify(poolChanged)
	w.place()
}

// dispatch creates an attempt's job, unless Nomad still knows its token.
func (w *world) dispatch(o schedule.Order, sender *term) string {
	for _, j := range w.nomad.jobs {
		if j.Attempt == o.Attempt {
			return j.ID
		}
	}
	w.nomad.created++
	j := &job{Job: sim.Job{ID: fmt.Sprint("job-", w.nomad.created), Attempt: o.Attempt}, order: o, sender: sender}
	w.nomad.jobs = append(w.nomad.jobs, j)
	w.place()
	return j.ID
}

func (w *world) list() []sim.Job {
	jobs := make([]sim.Job, len(w.nomad.jobs))
	for i, j := range w.nomad.jobs {
		jobs[i] = j.Job
	}
	return jobs
}

func (w *world) purge(id string) {
	w.nomad.jobs = slices.DeleteFunc(w.nomad.jobs, func(j *job) bool { return j.ID == id })
	for _, k := range w.workers() {
		if k.job.ID == id {
			w.interrupt(k)
		}
	}
	for _, n := range nodes(w) {
		if k := n.worker; k != nil && k.job.ID == id {
			w.stopWaiting(k)
		}
	}
}

// place gives free nodes to pending jobs, in no order.
func (w *world) place() {
	pending := slices.DeleteFunc(slices.Clone(w.nomad.jobs), func(j *job) bool { return j.Phase != sim.JobPending })
	for _, n := range w.nomad.nodes {
		if n.worker == nil && len(pending) > 0 && !w.nomad.stuck {
			i := w.rand.IntN(len(pending))
			pending[i].Phase = sim.JobPlaced
			w.start(pending[i], n)
			pending = slices.Delete(pending, i, i+1)
		}
	}
}

// describeNomad lists the nodes and jobs, for the message of a failed test.
func (w *world) describeNomad() string {
	var b strings.Builder
	for _, n := range w.nomad.nodes {
		fmt.Fprintf(&b, "%s: defect %d, gone %t", n.id, n.defect, n.gone)
		if k := n.worker; k != nil {
			fmt.Fprintf(&b, ", has run %s for %s, waiting %t", k.job.Attempt, w.now.Sub(k.started), k.waiting)
		}
		b.WriteString("\n")
	}
	for _, j := range w.nomad.jobs {
		fmt.Fprintf(&b, "%s: %s in phase %d\n", j.ID, j.Attempt, j.Phase)
	}
	fmt.Fprintf(&b, "set aside: %v; released workers: %t", w.setAside(), w.releasedWorkers)
	return b.String()
}

// workers lists those that are running.
func (w *world) workers() []*worker {
	var all []*worker
	for _, n := range w.nomad.nodes {
		if k := n.worker; k != nil && !k.over {
			all = append(all, k)
		}
	}
	return all
}

func (w *world) start(j *job, n *node) {
	k := &worker{job: j, node: n, run: w.newRun(j.order, n), started: w.now, over: n.gone}
	n.worker, j.placed = k, append(j.placed, n)
	if n.defect == noS3 && !n.gone {
		w.waitForS3(k)
		return
	}
	w.after(seconds(k.run.length), func() {
		if !k.over {
			w.upload(k, k.run.end())
		}
	})
	if w.strikes("mute worker", w.odds.mute) {
		return
	}
	w.every(time.Second, func() bool {
		if !k.over {
			p := k.run.progress(w.now.Sub(k.started).Seconds())
			w.report(k, api.Progress{Baseline: p.Baseline, Sets: p.Sets, Seconds: p.Seconds})
		}
		return !k.over
	})
}

func (w *world) interrupt(k *worker) {
	if !k.over {
		w.upload(k, k.run.interrupt(w.now.Sub(k.started).Seconds()))
	}
}

// upload ends a worker that has a result. A second run of a ticket overwrites the first's.
func (w *world) upload(k *worker, r *result) {
	k.over = true
	w.after(w.latency(), func() {
		r.truncated = w.strikes("truncated result", w.odds.truncate)
		if w.s3.drops[k.job.Attempt] != nil {
			w.seen["overwritten result"]++
		}
		w.s3.drops[k.job.Attempt] = r
		switch {
		case w.strikes("mute worker", w.odds.mute):
		case r.Ending > schedule.Interrupted && !w.releasedWorkers:
			w.holdSlot(k)
			return
		default:
			w.report(k, api.Progress{Uploaded: true})
		}
		w.after(w.latency(), func() { w.exit(k, sim.JobEnded) })
	})
}

func (w *world) exit(k *worker, phase sim.Phase) {
	k.over = true
	if !k.node.gone && k.node.worker == k {
		k.node.worker, k.job.Phase = nil, max(k.job.Phase, phase)
		w.place()
	}
}

func (w *world) killWorker(k *worker) {
	w.story(k.job.Attempt.Sim).deaths++
	w.story(k.job.Attempt.Sim).mishaps[k.job.Attempt.Chunk]++
	w.exit(k, sim.JobDied)
}

// drain gives a node notice.
func (w *world) drain(n *node) {
	if k := n.worker; k != nil && !n.gone {
		w.interrupt(k)
		defer w.stopWaiting(k)
	}
	if !n.gone {
		w.removeNode(n)
	}
}

// loseNode has a node vanish without a word.
func (w *world) loseNode(n *node) {
	if n.worker != nil {
		n.worker.over = true
	}
	w.partition(n)
}

// partition cuts a node off from Nomad, and lets its worker carry on. Nomad
// may then queue the job again.
func (w *world) partition(n *node) {
	if n.gone {
		return
	}
	n.gone = true
	w.notePool()
	w.after(heartbeat, func() {
		if k := n.worker; k != nil && k.job.Phase == sim.JobPlaced {
			k.job.Phase = oneOf(w, sim.JobEnded, sim.JobPending)
		}
		w.removeNode(n)
	})
}

// runTwice starts a worker's ticket on a second node, which it adds.
func (w *world) runTwice(k *worker) {
	n := w.newNode()
	w.start(k.job, n)
	w.nomad.nodes = append(w.nomad.nodes, n)
	w.publishPool()
}

// forget has Nomad lose all jobs. Some workers live on.
func (w *world) forget() {
	w.nomad.jobs = nil
	for _, k := range w.workers() {
		if oneOf(w, true, false) {
			w.exit(k, sim.JobEnded)
		}
	}
}
