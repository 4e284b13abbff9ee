package httpapi

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/simfleet/simfleet/dispatcher/forecast"
	"github.com/simfleet/simfleet/dispatcher/internal/access"
	"github.com/simfleet/simfleet/dispatcher/internal/leader"
	"github.com/simfleet/simfleet/dispatcher/task"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/support/retry"
)

const (
	maxWait = 30 * time.Second
	// submittingWait is how soon a dispatch that has not submitted is looked for again.
	submittingWait = 200 * time.Millisecond
)

// status describes a sim: at once if it has ended, and otherwise when it does
// or the caller's wait is over.
func (h *handlers) status(r *http.Request) (api.Status, error) {
	var wait time.Duration
	if text := r.URL.Query().Get("wait"); text != "" {
		var err error
		if wait, err = time.ParseDuration(text); err != nil {
			return api.Status{}, api.Refusal(http.StatusBadRequest, fmt.Errorf("wait must be a duration such as 10s, not %q", text))
		}
	}
	found, err := h.resolve(r)
	if err == nil && wait > 0 {
		found, err = h.await(r, found, min(wait, maxWait))
	}
	if err != nil {
		return api.Status{}, err
	}
	return h.describe(r, found)
}

// await returns a sim afresh once it has been archived, or after wait.
func (h *handlers) await(r *http.Request, found leader.Sim, wait time.Duration) (leader.Sim, error) {
	switch {
	case found.Record.State == sim.Submitting:
		retry.Sleep(r.Context(), min(wait, submittingWait))
	case found.Live():
		select {
		case <-found.Archived:
		case <-r.Context().Done():
		case <-time.After(wait):
		}
	default:
		return found, nil
	}
	return h.resolve(r)
}

// describe is statusOf with the result of a sim that is done.
func (h *handlers) describe(r *http.Request, found leader.Sim) (api.Status, error) {
	status := h.statusOf(callerOf(r), found)
	status.Webhook = deliveryOf(r.Context(), h.Webhooks, found.Record)
	if status.State != sim.Done {
		return status, nil
	}
	summary, err := h.summary(r.Context(), found.Record)
	status.Result = &summary
	return status, err
}

// summary loads the result of a sim that is done.
func (h *handlers) summary(ctx context.Context, record *sim.Record) (ranking.Summary, error) {
	summary, err := s3store.Load[ranking.Summary](ctx, h.Store, s3store.Sim(record.ID).Result(record.Result, task.SummaryFile))
	summary.Files, summary.StandIn = api.FilesOf(&summary), summary.RanOnStandIn()
	return summary, err
}

// notices returns what the answer to the sim's submission said about its input.
func (h *handlers) notices(r *http.Request) ([]string, error) {
	found, err := h.resolve(r)
	if err != nil || found.Record.State == sim.Submitting {
		return []string{}, err
	}
	stored, err := h.Store.Notices(r.Context(), found.Record)
	return append([]string{}, stored...), err // a list, and never null
}

func (h *handlers) statusOf(caller access.Caller, found leader.Sim) api.Status {
	return buildStatus(found, forecastOf(h.Outlook()), h.problems(caller))
}

// problems is the note of every live sim while a service fails, and otherwise empty.
func (h *handlers) problems(caller access.Caller) string {
	return strings.Join(h.Health.Problems(caller.Operator), "; ")
}

func buildStatus(found leader.Sim, outlook forecast.Forecast, problems string) api.Status {
	r := found.Record
	s := api.Status{
		ID: r.ID, State: r.State, Reason: r.Reason, Options: r.Options, Kind: r.Kind(), Engine: r.Engine, Usage: r.Usage.Total(),
		Retries: r.Life, Submitted: r.Submitted, Started: r.Started, Ended: r.Ended,
		Progress: found.Fraction, Sets: r.Input.Sets, Actors: r.Input.Actors, Choices: r.Input.Choices, Groups: r.Input.Groups, ChunksDone: r.Tally.Chunks,
		Round: r.Round.Number, RoundSets: r.Round.Pieces(), RoundSetsDone: min(int(found.Sets+1e-6), r.Round.Pieces()),
	}
	if r.Rejection != nil {
		s.Rejected, s.Line = true, r.Rejection.Line
	}
	if found.Live() && !r.State.Ended() {
		s.Note = cmp.Or(problems, found.Note)
		expected := outlook.Sims[r.ID]
		s.ExpectedFinish = expected.Finish
		if r.State == sim.Queued {
			s.QueuePosition, s.ExpectedStart = expected.Position, expected.Start
		}
	}
	for i, attempt := range found.Flights {
		s.Attempts = append(s.Attempts, api.Attempt{
			Chunk: attempt.Attempt.Chunk, Attempt: attempt.Attempt.Number, Running: attempt.Running,
			Node: found.Progress[i].Node, Sets: attempt.Sets, Baseline: attempt.Baseline, Progress: attempt.Fraction,
		})
	}
	return s
}
