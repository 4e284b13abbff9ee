package httpapi

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/simfleet/simfleet/dispatcher/forecast"
	"github.com/simfleet/simfleet/dispatcher/internal/forecaster"
	"github.com/simfleet/simfleet/dispatcher/internal/leader"
	"github.com/simfleet/simfleet/internal/api"
)

// unknownWait is what a refused user is told to wait if there is no forecast.
const unknownWait = time.Minute

var errNoOutlook = errors.New("the leader has only just started")

// showQueue needs no token, but only an operator learns the message with which a node has failed.
func (h *handlers) showQueue(r *http.Request) (api.Queue, error) {
	outlook := h.Outlook()
	if outlook == nil {
		return api.Queue{}, errNoOutlook
	}
	queue, caller := outlook.Queue, callerOf(r)
	queue.Alarms = h.Health.Alarms()
	if h.Gate != nil && len(queue.SetAside) > 0 {
		caller, _ = h.Gate.Identify(r) // whoever is not known is no operator
	}
	if !caller.Operator {
		queue.SetAside = slices.Clone(queue.SetAside)
		for i := range queue.SetAside {
			queue.SetAside[i].Detail = ""
		}
	}
	return queue, nil
}

// showUsers tells an operator of all users, and a tenant only of itself.
func (h *handlers) showUsers(r *http.Request) (api.QueueUsers, error) {
	switch outlook, caller := h.Outlook(), callerOf(r); {
	case outlook == nil:
		return api.QueueUsers{}, errNoOutlook
	case caller.Operator:
		return outlook.Users.All(), nil
	default:
		return outlook.Users.Of(caller.Tenants()), nil
	}
}

// showHealth needs no token, but tells more to an operator who sends one.
// A leader that can run no sim, because it is cut off from Nomad or S3, answers 503.
func (h *handlers) showHealth(r *http.Request) (api.Health, error) {
	caller := callerOf(r)
	if h.Gate != nil && len(h.Health.Problems(false)) > 0 {
		caller, _ = h.Gate.Identify(r) // whoever is not known is no operator
	}
	troubles := h.Health.Problems(caller.Operator)
	if outages := h.Outages(); outages != 0 {
		err := fmt.Errorf("the leader %s cannot reach %s: a replica that can will take over, if there is one", h.Advertise, outages)
		for _, trouble := range troubles { // such as a right that the keys lack
			err = fmt.Errorf("%w; %s", err, trouble)
		}
		return api.Health{}, err
	}
	return api.Health{Leader: h.Advertise, Slots: h.Leader.Slots(), Troubles: troubles}, nil
}

// forecastOf returns an outlook's forecast. At the start of a term there is no outlook, and it is empty.
func forecastOf(outlook *forecaster.Outlook) forecast.Forecast {
	if outlook == nil {
		return forecast.Forecast{}
	}
	return outlook.Forecast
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
	for _, e := range forecastOf(h.Outlook()).Sims {
		if until := time.Until(e.Finish); !e.Finish.IsZero() && limit.Blocker(e.Options) && (!known || until < wait) {
			wait, known = until, true
		}
	}
	seconds := max(int(math.Ceil(wait.Seconds())), 1)
	return &api.Error{Code: http.StatusTooManyRequests, Message: fmt.Sprintf("%s: try again in %d s", limit.Reason, seconds), RetryAfter: seconds}
}
