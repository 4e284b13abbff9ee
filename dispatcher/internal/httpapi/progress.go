package httpapi

import (
	"context"
	"crypto/hmac"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/health"
	"github.com/simfleet/simfleet/dispatcher/task"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	maxProgressBytes = 64 << 10
	maxS3ErrorBytes  = 1000
	// signTimeout keeps an answer within the time that a worker waits for it.
	signTimeout = time.Second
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
	directive := api.Directive{Stop: stop, Hold: !stop && p.Uploaded && p.FailedRuns > 0}
	// A worker that is stopped early has yet to upload its finished sets.
	if err == nil && !p.Uploaded && found.Live() && (!stop || hasAttempt(found.Record, attempt)) {
		signing, cancel := context.WithTimeout(ctx, signTimeout)
		defer cancel()
		// Without URLs the answer is still of use, and the worker asks again.
		h.Health.Record(ctx, health.S3, h.addURLs(signing, &directive, attempt, found.Record.Engine, p.Refused))
	}
	return directive, err
}

func hasAttempt(record *sim.Record, a sim.Attempt) bool {
	return slices.ContainsFunc(record.Chunks, func(c *sim.Chunk) bool { return c.Number == a.Chunk && slices.Contains(c.Live, a.Number) })
}

// addURLs signs a worker's URLs with the present keys. Every answer has a drop, which takes no request. So a
// second after a rotation no running worker depends on the old keys, not even one of the first release,
// which gives up at a refusal.
func (h *handlers) addURLs(ctx context.Context, d *api.Directive, a sim.Attempt, engine sim.Engine, refused bool) error {
	if refused {
		// The worker takes a refusal of these URLs for its node's fault, so the keys must be known to work.
		if err := h.Store.Ping(ctx); err != nil {
			return err
		}
	}
	drop, err := h.Results.Drop(ctx, a)
	if err != nil {
		return err
	}
	if d.Drop = &drop; !refused {
		return nil
	}
	downloads, err := h.Results.Downloads(ctx, a, engine)
	if err == nil {
		d.Downloads = &downloads
	}
	return err
}
