// Package doctor checks a cluster, and says what to fix.
package doctor

import (
	"context"
	"fmt"
	"time"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// callTimeout bounds each check, so that a service that hangs is reported as a finding.
const callTimeout = 10 * time.Second

// Part is what a finding is about.
type Part string

// The parts, in the order in which they are checked.
const (
	Nomad      Part = "nomad"
	Consul     Part = "consul"
	S3         Part = "s3"
	Jobs       Part = "jobs"
	Dispatcher Part = "dispatcher"
	Pool       Part = "pool"
	Engine     Part = "engine"
	Nodes      Part = "nodes"
)

// Verdict is how a check came out.
type Verdict string

// The verdicts. With a Warning, sims still run. With a Fault, some or all cannot.
const (
	OK      Verdict = "ok"
	Skipped Verdict = "skipped"
	Warning Verdict = "warning"
	Fault   Verdict = "fault"
)

// Finding is the outcome of one check. Each part has at least one.
type Finding struct {
	Part    Part    `json:"part"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
	// Fix is what to do about anything but OK.
	Fix string `json:"fix,omitempty"`
	// Nodes names those that had this result in their own trial.
	Nodes []string `json:"nodes,omitempty"`
}

// Config says how this machine reaches the cluster.
type Config struct {
	// Nomad's namespace changes to simfleet's own if ACLs are on.
	Nomad *nomad.Client
	// Consul is not checked without ConsulAddr, nor S3 without keys.
	ConsulAddr string
	S3         s3store.Config
	API        *api.Client
	// Input, if set, replaces the built-in input of the trial sim. Timeout is how long that sim may
	// take, and then how long the nodes' own trials may.
	Input   []byte
	Timeout time.Duration
}

// exam is one run of the checks. It holds what earlier checks found and later ones need.
type exam struct {
	Config
	report func(Finding)

	nomadAnswers, secured bool
	// store, chunkJob and leader are nil unless they were found in working order.
	store    *s3store.Store
	chunkJob *nomad.Job
	leader   *api.Client
	// slots, nodesNeeded and setAside are as the leader sees them.
	slots, nodesNeeded int
	setAside           []api.SetAsideNode
	// poolUnfit says that there are nodes, and none can run a chunk.
	poolUnfit bool
	// fitNodes are the ready nodes whose configuration suits a chunk, even if they are set aside.
	fitNodes []*node
	// provenInput is the first chunk of the trial sim, if that sim is done.
	provenInput []byte
}

// Run checks every part, and reports each finding as it is made. It leaves
// nothing behind but the trial sim, which expires like any other.
func Run(ctx context.Context, cfg Config, report func(Finding)) error {
	e := &exam{Config: cfg, report: func(f Finding) {
		if ctx.Err() == nil {
			report(f)
		}
	}}
	for _, check := range []func(context.Context){e.checkNomad, e.checkConsul, e.checkS3, e.checkJobs, e.checkDispatcher, e.checkPool} {
		bounded, cancel := context.WithTimeout(ctx, callTimeout)
		check(bounded)
		cancel()
	}
	e.checkEngine(ctx)
	e.checkNodes(ctx)
	return ctx.Err()
}

func (e *exam) ok(part Part, format string, args ...any) {
	e.report(Finding{Part: part, Verdict: OK, Detail: fmt.Sprintf(format, args...)})
}

func (e *exam) note(part Part, verdict Verdict, detail, fix string) {
	e.report(Finding{Part: part, Verdict: verdict, Detail: detail, Fix: fix})
}

// blocked skips a part because of a finding about another.
func (e *exam) blocked(part, by Part) {
	e.note(part, Skipped, "an earlier check did not pass", fmt.Sprintf("See %s above.", by))
}
