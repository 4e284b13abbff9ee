package httpapi

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/simfleet/simfleet/dispatcher/internal/bundles"
	"github.com/simfleet/simfleet/internal/api"
)

const (
	// maxTails and tailBytes bound the answer of tail.
	maxTails  = 4
	tailBytes = 4 << 10
)

// rankingSoFar is the head of a live sim's ranking. The page polls it, so each
// call reads only the results that are new.
func (h *handlers) rankingSoFar(r *http.Request) (api.Leaders, error) {
	found, err := h.resolve(r)
	if err != nil {
		return api.Leaders{}, err
	}
	if !found.Live() || found.Record.State.Ended() {
		return api.Leaders{}, api.Refusal(http.StatusConflict, fmt.Errorf(
			"the sim %s is %s, and only a live one has leaders: the ranking of one that is done is in its status", found.Record.ID, found.Record.State))
	}
	return h.boards.of(found).Leaders(r.Context(), found.Record)
}

// tail is the end of SimC's output in some running chunks or, if none has any,
// in the chunk that finished last.
func (h *handlers) tail(r *http.Request) ([]api.Tail, error) {
	found, err := h.resolve(r)
	if err != nil {
		return nil, err
	}
	tails := []api.Tail{}
	for i, attempt := range found.Flights {
		if p := found.Progress[i]; p.Log != "" && len(tails) < maxTails {
			tails = append(tails, api.Tail{Chunk: attempt.Attempt.Chunk, Node: p.Node, Running: true, Text: logEnd(p.Log)})
		}
	}
	if len(tails) > 0 {
		return tails, nil
	}
	last, err := h.Store.NewestEntries(r.Context(), found.Record, 1)
	if len(last) == 0 {
		return tails, err
	}
	file, err := bundles.Pinned(r.Context(), h.Store, found.Record.ID, last[0])
	if err != nil {
		return nil, err
	}
	defer file.Close()
	node, _, err := file.NodeAndEnding(r.Context())
	if err != nil {
		return nil, err
	}
	_, end, err := file.Log().Ends(0, min(file.Log().Size(), tailBytes))
	if err != nil {
		return nil, err
	}
	return []api.Tail{{Chunk: last[0].Chunk, Node: node, Text: logEnd(string(end))}}, nil
}

func logEnd(log string) string { return strings.ToValidUTF8(log[max(len(log)-tailBytes, 0):], "") }
