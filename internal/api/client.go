package api

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// quick bounds a try of a call that does little, so that a replica that hangs
// is soon passed over.
const quick = 10 * time.Second

func simPath(id string) string { return "/v1/sims/" + url.PathEscape(id) }

// Submit hands in a sim. The input may be gzipped, and is nil if s names an upload.
func (c *Client) Submit(ctx context.Context, s Submission, input []byte) (Status, error) {
	if s.ID == "" {
		s.ID = sim.NewID() // chosen here, so that a second try is the same sim
	}
	return call[Status](ctx, c, request{method: http.MethodPost, path: "/v1/sims", query: s.Query(), body: input})
}

// Upload stores an input for later submissions.
func (c *Client) Upload(ctx context.Context, input []byte) (Upload, error) {
	return call[Upload](ctx, c, request{method: http.MethodPost, path: "/v1/uploads", body: input})
}

// Status describes a sim once it has ended, or after wait.
func (c *Client) Status(ctx context.Context, id string, wait time.Duration) (Status, error) {
	return call[Status](ctx, c, request{
		method: http.MethodGet, path: simPath(id), query: url.Values{"wait": {wait.String()}}, timeout: wait + quick,
	})
}

// Wait returns the status of a sim once it has ended. Until then, it shows the
// status to watch at the given interval; watch may be nil.
func (c *Client) Wait(ctx context.Context, id string, every time.Duration, watch func(Status)) (Status, error) {
	for {
		status, err := c.Status(ctx, id, every)
		if err != nil || status.State.Ended() {
			return status, err
		}
		if watch != nil {
			watch(status)
		}
	}
}

// Sims describes the live sims, oldest first.
func (c *Client) Sims(ctx context.Context) ([]Status, error) {
	return call[[]Status](ctx, c, request{method: http.MethodGet, path: "/v1/sims", timeout: quick})
}

// Cancel ends a live sim.
func (c *Client) Cancel(ctx context.Context, id string) (Status, error) {
	return call[Status](ctx, c, request{method: http.MethodPost, path: simPath(id) + "/cancel", timeout: quick})
}

// Retry continues a failed or cancelled sim.
func (c *Client) Retry(ctx context.Context, id string) (Status, error) {
	return call[Status](ctx, c, request{method: http.MethodPost, path: simPath(id) + "/retry"})
}

// Share returns the URL of a report, at the replica that answered, that needs no token.
func (c *Client) Share(ctx context.Context, id string) (string, error) {
	var share Share
	r := request{method: http.MethodPost, path: simPath(id) + "/share", timeout: quick, read: decodeInto(&share)}
	err := c.do(ctx, &r)
	return r.base + share.Path, err
}

// File gives one of a sim's ResultFiles to read, again from its start if it breaks off.
func (c *Client) File(ctx context.Context, id, name string, read func(io.Reader) error) error {
	return c.do(ctx, &request{method: http.MethodGet, path: simPath(id) + "/files/" + name, read: read})
}

// ChunkFile is File for one of a chunk's ChunkFiles.
func (c *Client) ChunkFile(ctx context.Context, id string, chunk int, name string, read func(io.Reader) error) error {
	return c.do(ctx, &request{method: http.MethodGet, path: fmt.Sprintf("%s/chunks/%d/%s", simPath(id), chunk, name), read: read})
}

// Log is File for SimC's output in all chunks, finished and running.
func (c *Client) Log(ctx context.Context, id string, read func(io.Reader) error) error {
	return c.do(ctx, &request{method: http.MethodGet, path: simPath(id) + "/log", read: read})
}

// Queue describes the backlog and the pool.
func (c *Client) Queue(ctx context.Context) (Queue, error) {
	return call[Queue](ctx, c, request{method: http.MethodGet, path: "/v1/queue", timeout: quick})
}

// Settings returns the settings in force.
func (c *Client) Settings(ctx context.Context) (Settings, error) {
	return call[Settings](ctx, c, request{method: http.MethodGet, path: "/v1/settings", timeout: quick})
}

// ReplaceSettings puts the settings of an HCL text in force.
func (c *Client) ReplaceSettings(ctx context.Context, text []byte) (Settings, error) {
	return call[Settings](ctx, c, request{method: http.MethodPut, path: "/v1/settings", body: text, timeout: quick})
}

// ChangeSetting changes one setting, such as "paused" or "tier.public.share".
func (c *Client) ChangeSetting(ctx context.Context, key, value string) (Settings, error) {
	return call[Settings](ctx, c, request{method: http.MethodPut, path: "/v1/settings/" + url.PathEscape(key), body: []byte(value), timeout: quick})
}

// Health asks whether a leader answers.
func (c *Client) Health(ctx context.Context) (Health, error) {
	return call[Health](ctx, c, request{method: http.MethodGet, path: "/v1/health", timeout: quick})
}

// Report sends a worker's progress.
func (c *Client) Report(ctx context.Context, t Ticket, p Progress) (Directive, error) {
	body, err := json.Marshal(p)
	if err != nil {
		return Directive{}, err
	}
	return call[Directive](ctx, c, request{
		method: http.MethodPost, path: "/v1/attempts/" + t.Attempt + "/progress", body: body, token: t.Token, timeout: 2 * time.Second,
	})
}
