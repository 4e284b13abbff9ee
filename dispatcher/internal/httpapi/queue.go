package httpapi

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/simfleet/simfleet/dispatcher/forecast"
	"github.com/simfleet/simfleet/dispatcher/internal/leader"
	"github.com/simfleet/simfleet/internal/api"
)

// unknownWait is what a refused user is told to wait if there is no forecast.
const unknownWait = time.Minute

func (h *handlers) showQueue(*http.Request) (api.Queue, error) {
	outlook := h.Outlook()
	if outlook == nil {
		return api.Queue{}, errors.New("the leader has only just started")
	}
	return outlook.Queue, nil
}

// showHealth needs no token, but tells more to an operator who sends one.
func (h *handlers) showHealth(r *http.Request) (api.Health, error) {
	caller := callerOf(r)
	if h.Gate != nil && len(h.Health.Problems(false)) > 0 {
		caller, _ = h.Gate.Identify(r) // whoever is not known is no operator
	}
	return api.Health{Leader: h.Advertise, Slots: h.Leader.Slots(), Troubles: h.Health.Problems(caller.Operator)}, nil
}

// forecast returns the latest forecast, which is empty at the start of a term.
func (h *handlers) forecast() forecast.Forecast {
	if outlook := h.Outlook(); outlook != nil {
		return outlook.Forecast
	}
	return forecast.Forecast{}
}

// explainLimit turns a *leader.LimitError into the API's refusal, and leaves other
// errors alone. If waiting would help, the refusal says for how long: until the
// first of the sims that are in the way should end.
func (h *handlers) explainLimit(err error) error {
	limit, ok := errors.AsType[*leader.LimitError](err)
	switch {
	case !ok:
		return err
	case limit.Blocker == nil:
		return api.Refusal(http.StatusUnprocessableEntity, limit)
	}
	wait, known := unknownWait, false
	for _, e := range h.forecast().Sims {
		if until := time.Until(e.Finish); !e.Finish.IsZero() && limit.Blocker(e.Options) && (!known || until < wait) {
			wait, known = until, true
		}
	}
	seconds := max(int(math.Ceil(wait.Seconds())), 1)
	return &api.Error{Code: http.StatusTooManyRequests, Message: fmt.Sprintf("%s: try again in %d s", limit.Reason, seconds), RetryAfter: seconds}
}
