package dispatcher

import (
	"crypto/hmac"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/dispatcher/task"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// progress takes a worker's report.
func (t *term) progress(r *http.Request) (api.Directive, error) {
	const maxBody = 64 << 10
	var p api.Progress
	attempt, ok := sim.ParseAttempt(r.PathValue("attempt"))
	if !ok || json.NewDecoder(io.LimitReader(r.Body, maxBody)).Decode(&p) != nil || min(p.Baseline, p.Sets, p.Seconds) < 0 {
		return api.Directive{}, api.Refusal(http.StatusBadRequest, errors.New("this is not a worker's progress"))
	}
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	fits := func(secret string) bool { return hmac.Equal([]byte(token), []byte(task.Token(secret, attempt))) }
	directive, err := ask(r.Context(), t, func(now time.Time) *api.Directive {
		if secret, live := t.core.Secret(attempt.Sim); !live || !fits(secret) {
			return nil
		}
		return &api.Directive{Stop: t.heard(attempt, p, now)}
	})
	switch {
	case err != nil:
		return api.Directive{}, err
	case directive == nil:
		// Only its own worker learns that a sim has ended, or that it exists.
		if f, err := t.find(r.Context(), attempt.Sim); err == nil && fits(f.Record.Secret) {
			return api.Directive{Stop: true}, nil
		}
		return api.Directive{}, api.Refusal(http.StatusForbidden, errors.New("this is not the attempt's token"))
	case p.Renew && !directive.Stop:
		drop, err := t.runner.Drop(r.Context(), attempt)
		return api.Directive{Drop: &drop}, err
	}
	return *directive, nil
}

// heard runs in the loop, and returns whether the worker should stop.
func (t *term) heard(a sim.Attempt, p api.Progress, now time.Time) bool {
	w := t.watching(a.Sim)
	if _, known := w.progress[a]; !known {
		maps.DeleteFunc(w.progress, func(old sim.Attempt, _ api.Progress) bool { return !t.core.InFlight(old) })
	}
	w.progress[a] = p
	if p.Uploaded {
		t.core.Uploaded(a, now)
		return false
	}
	return t.core.Reported(a, schedule.Progress{Baseline: p.Baseline, Sets: p.Sets, Seconds: p.Seconds}, now)
}
