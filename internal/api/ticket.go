package api

import (
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/support/format"
)

// The versions of the tickets that this release's dispatcher writes. A worker refuses
// a later one than it knows, so raising one means that every node must be upgraded first.
const (
	TicketFormat = 1
	// PinnedTicketFormat is that of a ticket with an Engine. An older worker would ignore
	// the field and run its own SimC, so it must refuse the ticket instead.
	PinnedTicketFormat = 2
)

// Ticket is the payload of a chunk job: all that a worker needs, and all that it may do.
type Ticket struct {
	Format  int    `json:"format"`
	Attempt string `json:"attempt"`
	// InputURL is presigned for GET, and InputHash is what must come from it.
	InputURL  string `json:"input_url"`
	InputHash string `json:"input_hash"`
	Drop      Drop   `json:"drop"`
	// Engine, if set, is the build to run in place of the node's own SimC.
	Engine *TicketEngine `json:"engine,omitempty"`
	// Dispatchers are the URLs to which the worker reports progress, and Token authorises those reports.
	Dispatchers []string `json:"dispatchers"`
	Token       string   `json:"token"`

	Sets int `json:"sets"`
	// ExtraRuns is how many of those only repeat a set in a further short run. Progress does not count them.
	ExtraRuns int `json:"extra_runs,omitempty"`
	// Parallel asks for one set on each thread.
	Parallel bool `json:"parallel,omitempty"`
	// Threads, if set, is for a worker that would otherwise use all cores.
	Threads int `json:"threads,omitempty"`
	// Stall is how long SimC may make no progress before the worker stops it.
	Stall time.Duration `json:"stall"`
	// LogLimit is how many bytes of SimC's output the worker keeps.
	LogLimit int `json:"log_limit"`
	// HTMLLimit, if set, asks for SimC's HTML report, unless that has more bytes than this.
	HTMLLimit int `json:"html_limit,omitempty"`
	// CombatLogLimit, if set, asks for that many bytes of the combat log of an input with log=1.
	CombatLogLimit int `json:"combat_log_limit,omitempty"`
}

// CheckFormat returns an error if this release cannot read the ticket's version.
func (t Ticket) CheckFormat() error { return format.Check(t.Format, PinnedTicketFormat) }

// TicketEngine tells a worker where to get a build.
type TicketEngine struct {
	// URL is presigned for GET, and Hash is that of the build that must come from it.
	URL      string       `json:"url"`
	Hash     string       `json:"hash"`
	Platform sim.Platform `json:"platform"`
}

// Drop is where a worker uploads its result.
type Drop struct {
	// URL is presigned for PUT.
	URL string `json:"url"`
	// RenewAfter is when the worker should ask for a new one.
	RenewAfter time.Time `json:"renew_after"`
}

// Progress is what a worker tells the dispatcher, about once a second.
type Progress struct {
	Node string `json:"node,omitempty"`
	// Baseline is the finished fraction of the baseline. Sets counts the finished sets, plus the fraction of the
	// current one.
	Baseline float64 `json:"baseline"`
	Sets     float64 `json:"sets"`
	// Seconds is how long SimC took to get this far, without its start-up.
	Seconds float64 `json:"seconds"`
	// RunsPerSet is that of the Ticket.
	RunsPerSet float64 `json:"runs_per_set,omitempty"`
	// Log is the end of SimC's output.
	Log string `json:"log,omitempty"`
	// Uploaded says that the result is in S3.
	Uploaded bool `json:"uploaded,omitempty"`
	// Renew asks for a new Drop.
	Renew bool `json:"renew,omitempty"`
	// Refused says that S3 has refused one of the worker's URLs, and asks for all of them anew.
	Refused bool `json:"refused,omitempty"`
	// FailedRuns, with Uploaded, offers to hold the slot because SimC has failed.
	// It counts that run, and the checks that have failed since.
	FailedRuns int `json:"failed_runs,omitempty"`
	// S3Error is set while a transfer is overdue, and says why.
	S3Error string `json:"s3_error,omitempty"`
}

// Directive is the dispatcher's answer to Progress.
type Directive struct {
	// Stop tells the worker to save its finished sets and exit.
	Stop bool `json:"stop,omitempty"`
	// Drop takes the place of the worker's, whether or not it has asked.
	Drop *Drop `json:"drop,omitempty"`
	// Downloads answers Progress.Refused. It is left out while S3 refuses the dispatcher's keys too.
	Downloads *Downloads `json:"downloads,omitempty"`
	// Hold takes up the offer of Progress.FailedRuns, until the next answer.
	Hold bool `json:"hold,omitempty"`
}

// Downloads has new URLs for Ticket.InputURL and TicketEngine.URL.
type Downloads struct {
	InputURL  string `json:"input_url"`
	EngineURL string `json:"engine_url,omitempty"`
}

// SetsDone converts the runs that SimC has finished into sets, as Progress counts them.
func (t Ticket) SetsDone(runs float64) float64 {
	if t.ExtraRuns == 0 {
		return runs
	}
	return runs * float64(t.Sets-t.ExtraRuns) / float64(t.Sets)
}

// RunsPerSet is the mean number of runs that a set is divided into, or 0 if none is divided.
func (t Ticket) RunsPerSet() float64 {
	if t.ExtraRuns == 0 || t.ExtraRuns == t.Sets {
		return 0
	}
	return float64(t.Sets) / float64(t.Sets-t.ExtraRuns)
}
