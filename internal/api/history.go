package api

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// Winner is the best set, actor or combination of a sim.
type Winner struct {
	Name string `json:"name"`
	// Gain is over the baseline, in percent. It is nil if it is unknown, and so is GainError.
	Gain      *float64 `json:"gain,omitempty"`
	GainError *float64 `json:"gain_error,omitempty"`
	// KeepBaseline says that the winner is not clearly better than the baseline.
	KeepBaseline bool `json:"keep_baseline,omitempty"`
}

// WinnerOf returns the best row of a ranking, or nil if there was nothing to choose from.
func WinnerOf(s ranking.Summary) *Winner {
	// Actors have no verdict if there is only one, or if the first was not measured.
	if len(s.Top) == 0 || s.OfActors && s.Verdict == "" {
		return nil
	}
	// In a race, a set that was dropped early may have a higher mean than the winner.
	best := s.Top[max(slices.IndexFunc(s.Top, func(r ranking.Row) bool { return r.Winner }), 0)]
	if s.Verdict == "" { // The first release stored no verdict, and 0 for an unknown error.
		best.ErrorUnknown = best.Iterations < 2
		best.GainErrorUnknown = best.ErrorUnknown
		s.Decide(best, s.TotalSets-s.FailedCount)
	}
	winner := &Winner{Name: best.Name, KeepBaseline: s.KeepBaseline}
	if !ranking.HasGains(s.Baseline) || s.OfActors && best.Name == s.Baseline.Name {
		return winner
	}
	winner.Gain = &best.Gain
	if !best.GainErrorUnknown && !best.ErrorUnknown {
		winner.GainError = &best.GainError
	}
	return winner
}

// StateFilter is a sim.State, or one of the groups of states below.
type StateFilter string

// The groups of states.
const (
	AllStates   StateFilter = "all"
	LiveStates  StateFilter = "live"
	EndedStates StateFilter = "ended"
)

// Check reports a filter that is neither a state nor a group.
func (f StateFilter) Check() error {
	states := []sim.State{sim.Submitting, sim.Queued, sim.Running, sim.Merging, sim.Done, sim.Failed, sim.Cancelled}
	if !slices.ContainsFunc(states, f.Matches) {
		return fmt.Errorf("state must be all, live, ended, queued, running, merging, done, failed or cancelled, not %q", string(f))
	}
	return nil
}

// Matches reports whether the filter lets a state through. The empty filter is AllStates.
func (f StateFilter) Matches(state sim.State) bool {
	switch f {
	case "", AllStates:
		return true
	case LiveStates:
		return !state.Ended()
	case EndedStates:
		return state.Ended()
	}
	return state == sim.State(f)
}

// Filter selects sims from the history. Its zero value selects all.
type Filter struct {
	State StateFilter
	User  string
	// Label is a part of the label, in any case.
	Label string
	// Since and Until select the sims submitted at or after the one, and before the other.
	Since, Until time.Time
}

// Matches reports whether the filter selects a sim.
func (f Filter) Matches(r *sim.Record) bool {
	return f.State.Matches(r.State) && (f.User == "" || f.User == r.Options.User) &&
		strings.Contains(sim.FoldLabel(r.Options.Label), sim.FoldLabel(f.Label)) &&
		!r.Submitted.Before(f.Since) && (f.Until.IsZero() || r.Submitted.Before(f.Until))
}

// AsksForHistory reports whether a query of GET /v1/sims has a filter, even an empty one.
// Without any, that route lists the live sims.
func AsksForHistory(query url.Values) bool {
	return slices.ContainsFunc([]string{"state", "user", "label", "since", "until"}, query.Has)
}

// Query is the inverse of ParseFilter. It always asks for the history.
func (f Filter) Query() url.Values {
	query := url.Values{"state": {string(AllStates)}}
	for name, text := range map[string]string{"state": string(f.State), "user": f.User, "label": f.Label} {
		if text != "" {
			query.Set(name, text)
		}
	}
	for name, t := range map[string]time.Time{"since": f.Since, "until": f.Until} {
		if !t.IsZero() {
			query.Set(name, t.UTC().Format(time.RFC3339Nano))
		}
	}
	return query
}

// ParseFilter reads a filter from a request's query.
func ParseFilter(query url.Values) (f Filter, err error) {
	f = Filter{State: StateFilter(query.Get("state")), User: query.Get("user"), Label: query.Get("label")}
	if f.Since, err = parseTime(query, "since"); err != nil {
		return f, err
	}
	if f.Until, err = parseTime(query, "until"); err != nil {
		return f, err
	}
	return f, f.State.Check()
}

func parseTime(query url.Values, name string) (time.Time, error) {
	text := query.Get(name)
	if text == "" {
		return time.Time{}, nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return t, fmt.Errorf("%s must be a time such as 2026-03-01T18:00:00Z, with any + written as %%2B, not %q", name, text)
	}
	return t, nil
}
