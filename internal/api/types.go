// Package api is the dispatcher's HTTP API: what travels over it, and a client.
package api

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// Status is where a sim stands.
type Status struct {
	ID    string    `json:"id"`
	State sim.State `json:"state"`
	// Reason says why a sim failed or was cancelled.
	Reason string `json:"reason,omitempty"`
	// Rejected says that the sim failed because SimC found fault with its input, which a retry does not change.
	Rejected bool `json:"rejected,omitempty"`
	// Line is the line of the submitted text that a rejection is about, from 1, if one was found.
	Line int `json:"line,omitempty"`
	// Note describes the latest problem of a live sim.
	Note    string      `json:"note,omitempty"`
	Options sim.Options `json:"options"`
	// Kind is what the sim does, such as "smart" or "search".
	Kind string `json:"kind,omitempty"`
	// Engine is the build that the sim is pinned to. Without one, it runs on whichever SimC each node has.
	Engine sim.Engine `json:"engine,omitzero"`
	// Earlier is set in the answer to a submission that started nothing, because the sim was there already.
	Earlier bool `json:"earlier,omitempty"`
	// Notices are about the input. Only the answer to a submission has them. Later
	// they have a route of their own, and are among the result's warnings.
	Notices []string `json:"notices,omitempty"`

	// Retries counts how often the sim was continued after it had ended. The times are those of the last retry.
	Retries   int       `json:"retries,omitempty"`
	Submitted time.Time `json:"submitted,omitzero"`
	Started   time.Time `json:"started,omitzero"`
	Ended     time.Time `json:"ended,omitzero"`

	// Progress is the finished fraction of all expected work.
	Progress float64 `json:"progress"`
	Sets     int     `json:"sets"`
	// Actors is the number of actors if the sim is split by them. Every other count of sets then counts actors.
	Actors int `json:"actors,omitempty"`
	// Choices and Groups are above 0 in a search, whose Sets are 0: it makes its own, round by round.
	Choices int `json:"choices,omitempty"`
	Groups  int `json:"groups,omitempty"`
	Round   int `json:"round"`
	// RoundSets is the sets that the round runs, and RoundSetsDone those it has finished.
	RoundSets     int `json:"round_sets"`
	RoundSetsDone int `json:"round_sets_done"`
	ChunksDone    int `json:"chunks_done"`
	// Attempts are the ones in flight.
	Attempts []Attempt `json:"attempts,omitempty"`

	// QueuePosition counts from 1 among the sims that have not started.
	QueuePosition  int       `json:"queue_position,omitempty"`
	ExpectedStart  time.Time `json:"expected_start,omitzero"`
	ExpectedFinish time.Time `json:"expected_finish,omitzero"`

	// Usage is what the sim has cost since it was submitted or last retried.
	Usage sim.Usage `json:"usage,omitzero"`

	// Webhook is how the webhook of an ended sim has fared. Lists leave it out.
	Webhook *Delivery `json:"webhook,omitempty"`

	// Winner is the best of a done sim's ranking. Only the history has it, which leaves Result out.
	Winner *Winner `json:"winner,omitempty"`
	// Result is the head of the ranking of a sim that is done.
	Result *ranking.Summary `json:"result,omitempty"`
}

// Attempt is one dispatch of a chunk that is in flight.
type Attempt struct {
	Chunk    int     `json:"chunk"`
	Attempt  int     `json:"attempt"`
	Running  bool    `json:"running"`
	Node     string  `json:"node,omitempty"`
	Sets     int     `json:"sets"`
	Baseline bool    `json:"baseline,omitempty"`
	Progress float64 `json:"progress"`
}

// Queue is the backlog and the pool.
type Queue struct {
	// Time is when the figures were taken.
	Time   time.Time `json:"time"`
	Paused bool      `json:"paused"`
	Slots  int       `json:"slots"`
	// BusySlots run a chunk, and PendingChunks wait for one in Nomad.
	BusySlots     int `json:"busy_slots"`
	PendingChunks int `json:"pending_chunks"`
	// NodesNeeded would meet the tiers' goals for the sims that are live.
	NodesNeeded int         `json:"nodes_needed"`
	Tiers       []TierQueue `json:"tiers"`
	// SetAside are not among the Slots.
	SetAside []SetAsideNode `json:"set_aside,omitempty"`
	// Alarms say why no sim can run until an operator acts.
	Alarms []string `json:"alarms,omitempty"`
}

// SetAsideNode is a node that gets no work, because work fails on it.
type SetAsideNode struct {
	// ID and Name are Nomad's, and Job is the chunk job that holds the node's slot.
	ID     string    `json:"id"`
	Name   string    `json:"name"`
	Job    string    `json:"job"`
	Since  time.Time `json:"since"`
	Reason string    `json:"reason"`
	// Detail is the failure's message. It may quote an input, so only an operator is given it.
	Detail string `json:"detail,omitempty"`
}

// TierQueue is one tier's part of the queue.
type TierQueue struct {
	Name string `json:"name"`
	// Waiting sims have not started, and Running ones have.
	Waiting   int `json:"waiting"`
	Running   int `json:"running"`
	BusySlots int `json:"busy_slots"`
	// BacklogSeconds is the work left, in seconds of one slot.
	BacklogSeconds   float64 `json:"backlog_seconds"`
	StartGoalSeconds float64 `json:"start_goal_seconds"`
	// LongestWaitSeconds is how long the oldest waiting sim has waited, and
	// ExpectedWaitSeconds how long it is until the last one starts.
	LongestWaitSeconds  float64 `json:"longest_wait_seconds"`
	ExpectedWaitSeconds float64 `json:"expected_wait_seconds"`
}

// QueueUsers lists the users with live sims that the caller may know of.
type QueueUsers struct {
	// Users has the first few, by their busy slots and then their backlog. Total counts them all.
	Users []UserQueue `json:"users"`
	Total int         `json:"total"`
}

// UserQueue is one user's part of a tier. Its figures mean what those of TierQueue do.
type UserQueue struct {
	User           string  `json:"user"`
	Tier           string  `json:"tier"`
	Waiting        int     `json:"waiting"`
	Running        int     `json:"running"`
	BusySlots      int     `json:"busy_slots"`
	BacklogSeconds float64 `json:"backlog_seconds"`
}

// Settings are those of the dispatcher.
type Settings struct {
	HCL string `json:"hcl"`
}

// Upload names a stored input.
type Upload struct {
	Key string `json:"key"`
}

// Share is a link to a report that needs no token.
type Share struct {
	// Path is on any replica. The other result files are beside the report.
	Path string `json:"path"`
	// URL is Path at the public URL of a cluster that has one.
	URL string `json:"url,omitempty"`
}

// Health is the answer to a health check, which succeeds only while some dispatcher leads.
type Health struct {
	Leader string `json:"leader"`
	Slots  int    `json:"slots"`
	// Troubles names the services whose calls have recently failed. Only an operator also sees the errors.
	Troubles []string `json:"troubles,omitempty"`
}

// Error is the body of every answer that is not a success.
type Error struct {
	Code    int    `json:"-"`
	Message string `json:"error"`
	// RetryAfter is in seconds.
	RetryAfter int `json:"retry_after,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Refusal returns the answer to a request that is at fault.
func Refusal(code int, reason error) *Error { return &Error{Code: code, Message: reason.Error()} }

// NoSuchSim is the answer for an unknown ID.
func NoSuchSim(id string) *Error {
	return Refusal(http.StatusNotFound, fmt.Errorf("there is no sim %q: check the ID, or it may have expired", id))
}

// HasCode reports whether err is an answer with the given HTTP status.
func HasCode(err error, code int) bool {
	answer, ok := errors.AsType[*Error](err)
	return ok && answer.Code == code
}
