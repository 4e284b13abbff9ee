package httpapi

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/simfleet/simfleet/dispatcher/internal/history"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// defaultHistoryPage is the limit of a request that gives none.
const defaultHistoryPage = 50

// listHistory answers with a page of the caller's live and ended sims, newest first.
func (h *handlers) listHistory(w http.ResponseWriter, r *http.Request) {
	query, err := parseHistoryQuery(r)
	if err != nil {
		WriteError(w, api.Refusal(http.StatusBadRequest, err))
		return
	}
	found, err := history.Read(r.Context(), h.Store, h.Leader.LiveSims().Sims, query)
	if err != nil {
		WriteError(w, err)
		return
	}
	outlook, problems := forecastOf(h.Outlook()), h.problems(query.Caller)
	statuses := make([]api.Status, len(found.Items))
	for i, item := range found.Items {
		statuses[i] = buildStatus(item.Sim, outlook, problems)
		statuses[i].Winner = item.Winner
	}
	if found.More {
		w.Header().Set("Link", page{query.Limit, found.Last}.link(query.Filter.Query()))
	}
	writeJSON(w, http.StatusOK, statuses)
}

func parseHistoryQuery(r *http.Request) (history.Query, error) {
	asked, err := parsePage(r.URL.Query())
	if err != nil {
		return history.Query{}, err
	}
	// The ID becomes part of a request to S3.
	if r.URL.Query().Get("after") != "" && sim.CheckID(asked.after.ID) != nil {
		return history.Query{}, fmt.Errorf("after must come from the Link header of the page before, and %q does not", r.URL.Query().Get("after"))
	}
	filter, err := api.ParseFilter(r.URL.Query())
	return history.Query{Caller: callerOf(r), Filter: filter, After: asked.after, Limit: cmp.Or(asked.limit, defaultHistoryPage)}, err
}
