package httpapi

import (
	"crypto/hmac"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/simfleet/simfleet/dispatcher/task"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	maxProgressBytes = 64 << 10
	maxS3ErrorBytes  = 1000
)

// progress takes a worker's report, and answers whether the worker should stop.
// The worker proves who it is with the token from its ticket.
func (h *handlers) progress(r *http.Request) (api.Directive, error) {
	ctx := r.Context()
	var p api.Progress
	attempt, ok := sim.ParseAttempt(r.PathValue("attempt"))
	if !ok || json.NewDecoder(io.LimitReader(r.Body, maxProgressBytes)).Decode(&p) != nil || min(p.Baseline, p.Sets, p.Seconds) < 0 {
		return api.Directive{}, api.Refusal(http.StatusBadRequest, errors.New("this is not a worker's progress"))
	}
	// An unknown sim gets the same answer as a wrong token, so that only a sim's
	// own workers learn that it exists.
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	found, err := h.Leader.Find(ctx, attempt.Sim)
	if err != nil || !hmac.Equal([]byte(token), []byte(task.Token(found.Record.Secret, attempt))) {
		return api.Directive{}, api.Refusal(http.StatusForbidden, errors.New("this is not the attempt's token"))
	}
	// A worker on a node that is set aside outlives its sim.
	if !found.Live() && p.FailedRuns == 0 && p.S3Error == "" {
		return api.Directive{Stop: true}, nil
	}
	p.S3Error = strings.ToValidUTF8(p.S3Error[:min(len(p.S3Error), maxS3ErrorBytes)], "")
	stop, err := h.Leader.RecordProgress(ctx, attempt, p)
	if err != nil || stop || p.Uploaded || !p.Renew {
		return api.Directive{Stop: stop, Hold: !stop && p.Uploaded && p.FailedRuns > 0}, err
	}
	drop, err := h.Results.Drop(ctx, attempt)
	return api.Directive{Drop: &drop}, err
}
