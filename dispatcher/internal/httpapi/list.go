package httpapi

import (
	"bufio"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/simfleet/simfleet/dispatcher/internal/leader"
	"github.com/simfleet/simfleet/internal/api"
)

const (
	// maxPage is the most sims that a page may have. A list up to that size is never slowed down.
	maxPage = api.MaxPage
	// totalHeader has the number of sims on all pages together.
	totalHeader = "Simfleet-Total"
)

// page is a part of a list of sims. The zero value is all live sims, or the start of the history.
type page struct {
	limit int
	// after is the place of the last sim on the page before.
	after leader.Place
}

func parsePage(query url.Values) (p page, err error) {
	if text := query.Get("limit"); text != "" {
		if p.limit, err = strconv.Atoi(text); err != nil || p.limit < 1 || p.limit > maxPage {
			return p, fmt.Errorf("limit must be a whole number from 1 to %d, not %q", maxPage, text)
		}
	}
	if text := query.Get("after"); text != "" {
		stamp, id, _ := strings.Cut(text, ".")
		if p.after.Submitted, err = strconv.ParseInt(stamp, 10, 64); err != nil {
			return p, fmt.Errorf("after must come from the Link header of the page before, and %q does not", text)
		}
		p.after.ID = id
	}
	return p, nil
}

// link returns the Link header that leads to the page, with the parameters of query as well.
func (p page) link(query url.Values) string {
	query.Set("limit", strconv.Itoa(p.limit))
	query.Set("after", fmt.Sprintf("%d.%s", p.after.Submitted, p.after.ID))
	return fmt.Sprintf(`</v1/sims?%s>; rel="next"`, query.Encode())
}

// listSims answers with the history if the request has a filter, and otherwise with the live sims.
func (h *handlers) listSims(w http.ResponseWriter, r *http.Request) {
	if api.AsksForHistory(r.URL.Query()) {
		h.listHistory(w, r)
	} else {
		h.listLive(w, r)
	}
}

// listLive answers with the caller's live sims, oldest first: all, or a page of
// them. The answer is written as it is made, so a list takes no memory however
// long it is or however slowly it is read.
func (h *handlers) listLive(w http.ResponseWriter, r *http.Request) {
	asked, err := parsePage(r.URL.Query())
	if err != nil {
		WriteError(w, api.Refusal(http.StatusBadRequest, err))
		return
	}
	caller, all := callerOf(r), h.Leader.LiveSims()
	if !caller.Operator {
		all = all.Filter(caller.Owns)
	}
	shown := all.After(asked.after)
	if asked.limit > 0 && len(shown) > asked.limit {
		shown = shown[:asked.limit]
		w.Header().Set("Link", page{asked.limit, shown[asked.limit-1].Place}.link(url.Values{}))
	}
	if err := h.lists.awaitTurn(r.Context(), len(shown)); err != nil {
		WriteError(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set(totalHeader, strconv.Itoa(len(all)))
	out, problems := bufio.NewWriterSize(w, 32<<10), h.problems(caller)
	_ = out.WriteByte('[') // out keeps its first error
	for i, entry := range shown {
		if i > 0 {
			_ = out.WriteByte(',')
		}
		status, err := h.lists.encode(entry.Sim(), h.Outlook(), problems)
		if err == nil {
			_, err = out.Write(status)
		}
		if err != nil {
			panic(http.ErrAbortHandler) // half a list must not pass for a whole one
		}
	}
	_, _ = out.WriteString("]\n")
	_ = out.Flush() // fails only if the caller has gone
}
