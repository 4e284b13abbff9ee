package dispatcher

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/access"
	"github.com/simfleet/simfleet/dispatcher/task"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/support/retry"
	"github.com/simfleet/simfleet/merger"
)

const (
	maxWait = 30 * time.Second
	// submittingWait is how soon a dispatch that has not submitted is looked for again.
	submittingWait = 200 * time.Millisecond
)

// status describes a sim: at once if it has ended, and otherwise when it does
// or the caller's wait is over.
func (t *term) status(r *http.Request) (api.Status, error) {
	var wait time.Duration
	if text := r.URL.Query().Get("wait"); text != "" {
		var err error
		if wait, err = time.ParseDuration(text); err != nil {
			return api.Status{}, api.Refusal(http.StatusBadRequest, fmt.Errorf("wait must be a duration such as 10s, not %q", text))
		}
	}
	f, err := t.resolve(r)
	if err == nil && wait > 0 {
		f, err = t.await(r, f, min(wait, maxWait))
	}
	if err != nil {
		return api.Status{}, err
	}
	return t.describe(r, f)
}

// await returns a sim afresh once it has been archived, or after wait.
func (t *term) await(r *http.Request, f found, wait time.Duration) (found, error) {
	switch {
	case f.Record.State == sim.Submitting:
		retry.Sleep(r.Context(), min(wait, submittingWait))
	case f.live():
		select {
		case <-f.gone:
		case <-r.Context().Done():
		case <-time.After(wait):
		}
	default:
		return f, nil
	}
	return t.resolve(r)
}

func (t *term) sims(r *http.Request) ([]api.Status, error) {
	caller := callerOf(r)
	return ask(r.Context(), t, func(time.Time) []api.Status {
		all := []api.Status{}
		for _, id := range t.core.IDs() {
			if !caller.ActsFor(sim.TenantOf(id)) {
				continue
			}
			if f := t.findLive(id); caller.Owns(f.Record) {
				all = append(all, t.statusOf(caller, f))
			}
		}
		return all
	})
}

// describe is statusOf with the result of a sim that is done.
func (t *term) describe(r *http.Request, f found) (api.Status, error) {
	status := t.statusOf(callerOf(r), f)
	if status.State != sim.Done {
		return status, nil
	}
	summary, err := s3store.Load[merger.Summary](r.Context(), t.Store, s3store.Sim(status.ID).Result(f.Record.Result, task.SummaryFile))
	status.Result = &summary
	return status, err
}

func (t *term) statusOf(caller access.Caller, f found) api.Status {
	r := f.Record
	s := api.Status{
		ID: r.ID, State: r.State, Reason: r.Reason, Options: r.Options,
		Submitted: r.Submitted, Started: r.Started, Ended: r.Ended,
		Progress: f.Fraction, Sets: r.Input.Sets, ChunksDone: r.Tally.Chunks,
		Round: r.Round.Number, RoundSets: r.Round.Pieces(), RoundSetsDone: min(int(f.Sets+1e-6), r.Round.Pieces()),
	}
	if f.live() && !r.State.Ended() {
		s.Note = strings.Join(t.troubles.list(caller.Operator), "; ")
		if s.Note == "" {
			s.Note = f.Note
		}
		expected := t.forecast.Load().Sims[r.ID]
		s.ExpectedFinish = expected.Finish
		if r.State == sim.Queued {
			s.QueuePosition, s.ExpectedStart = expected.Position, expected.Start
		}
	}
	for i, flight := range f.Flights {
		s.Attempts = append(s.Attempts, api.Attempt{
			Chunk: flight.Attempt.Chunk, Attempt: flight.Attempt.Number, Running: flight.Running,
			Node: f.progress[i].Node, Sets: flight.Sets, Baseline: flight.Baseline, Progress: flight.Fraction,
		})
	}
	return s
}

// health needs no token, but tells more to an operator who sends one.
func (t *term) health(r *http.Request) (api.Health, error) {
	caller := callerOf(r)
	if t.gate != nil && len(t.troubles.list(false)) > 0 {
		caller, _ = t.gate.Identify(r) // whoever is not known is no operator
	}
	return ask(r.Context(), t, func(time.Time) api.Health {
		return api.Health{Leader: t.Advertise, Slots: t.core.Pool().Slots, Troubles: t.troubles.list(caller.Operator)}
	})
}
