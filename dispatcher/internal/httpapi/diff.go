package httpapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/simfleet/simfleet/dispatcher/internal/diff"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// diffWith returns the handler that compares two of the caller's sims.
func (h *handlers) diffWith(comparer *diff.Comparer) func(*http.Request) (api.Diff, error) {
	return func(r *http.Request) (api.Diff, error) {
		options, err := diffOptions(r.URL.Query())
		if err != nil {
			return api.Diff{}, api.Refusal(http.StatusBadRequest, err)
		}
		a, err := h.diffSim(r, r.PathValue("id"))
		if err != nil {
			return api.Diff{}, err
		}
		b, err := h.diffSim(r, r.PathValue("other"))
		if err != nil {
			return api.Diff{}, err
		}
		return comparer.Compare(r.Context(), a, b, options)
	}
}

// diffSim resolves a name as if the request were for that sim alone, so that the same rules of access hold for both.
func (h *handlers) diffSim(r *http.Request, name string) (diff.Sim, error) {
	r = r.Clone(r.Context())
	r.SetPathValue("id", name)
	found, err := h.resolve(r)
	switch {
	case err != nil:
		return diff.Sim{}, err
	case found.Record.State == sim.Submitting:
		return diff.Sim{}, api.Refusal(http.StatusConflict, fmt.Errorf("the sim %s has not handed in its input yet", found.Record.ID))
	case found.Record.State != sim.Done:
		return diff.Sim{Record: found.Record}, nil
	}
	summary, err := h.summary(r.Context(), found.Record)
	return diff.Sim{Record: found.Record, Summary: &summary}, err
}

func diffOptions(query url.Values) (api.DiffOptions, error) {
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), strconv.Itoa(api.DefaultDiffRows)))
	if err != nil || limit < 1 || limit > api.MaxDiffRows {
		return api.DiffOptions{}, fmt.Errorf("limit must be from 1 to %d", api.MaxDiffRows)
	}
	tolerance, err := strconv.ParseFloat(cmp.Or(query.Get("tolerance"), "0"), 64)
	if inRange := tolerance >= 0 && tolerance <= 100; err != nil || !inRange {
		return api.DiffOptions{}, errors.New("tolerance is a percentage from 0 to 100, such as 0.2")
	}
	return api.DiffOptions{Limit: limit, Tolerance: tolerance}, nil
}
