package task

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/node/bundle"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/input"
)

// The bounds on the search for an error's line. An error in the baseline ends its sim, so that search is rare.
// Each of a sim's sets may have an error of its own, so those are looked for only in a small input.
const (
	maxBaseSearchBytes = 64 << 20
	maxSetSearchBytes  = 1 << 20
	maxSearchTime      = 5 * time.Second
)

// explainRejection marks an outcome in which SimC found fault with the input, and adds the line at fault if it
// can be found. The error stands without its line, so a search that fails is not repeated.
func (r *Runner) explainRejection(ctx context.Context, o schedule.Order, chunk input.Chunk, outcome *schedule.Outcome) {
	// An exit code without an error says nothing about the input.
	if outcome.Ending != schedule.Rejected || !strings.HasPrefix(strings.ToLower(outcome.Message), "error") {
		return
	}
	outcome.Rejection = &sim.Rejection{}
	ctx, cancel := context.WithTimeout(ctx, maxSearchTime)
	defer cancel()
	text, size, err := r.store.Read(ctx, s3store.Sim(o.Attempt.Sim).Text(o.Input.Hash))
	if err != nil {
		return
	}
	defer text.Close()
	inSets := len(chunk.Pieces) > 0 && !runsUnchanged(chunk)
	if (inSets || !chunk.Baseline) && size > maxSetSearchBytes {
		return
	}
	if at, err := input.Locate(io.LimitReader(text, maxBaseSearchBytes), outcome.Message, inSets); err == nil && at.Line > 0 {
		// The message stays SimC's own, because the scheduler compares it between nodes.
		outcome.Rejection = &sim.Rejection{Line: at.Line, Description: at.Description}
	}
}

// addLine adds a rejection's line to the errors of the sets that it fails. rejection may be nil.
func addLine(verdict *bundle.Verdict, rejection *sim.Rejection) {
	for i := range verdict.Failed {
		verdict.Failed[i].Error = rejection.Explain(verdict.Failed[i].Error)
	}
	if verdict.Alone != nil {
		verdict.Alone.Error = rejection.Explain(verdict.Alone.Error)
	}
}
