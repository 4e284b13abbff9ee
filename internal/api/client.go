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

// quickTimeout bounds one try of a cheap call, so that the client soon moves on from a replica that hangs.
const quickTimeout = 10 * time.Second

// progressTimeout bounds one progress report. It is short, because the next report replaces a lost one.
const progressTimeout = 2 * time.Second

func simPath(id string) string { return "/v1/sims/" + url.PathEscape(id) }

// Submit hands in a sim. The input may be gzipped, and is nil if s names an upload.
func (c *Client) Submit(ctx context.Context, s Submission, input []byte) (Status, error) {
	named := s.ID != ""
	if !named {
		s.ID = sim.NewID() // chosen by the client, so that a retry cannot create a second sim
	}
	status, err := call[Status](ctx, c, request{method: http.MethodPost, path: "/v1/sims", query: s.Query(), body: input})
	status.Earlier = status.Earlier && named // A random ID can only have been taken by this call's own first try.
	return status, err
}

// Upload stores an input for later submissions.
func (c *Client) Upload(ctx context.Context, input []byte) (Upload, error) {
	return call[Upload](ctx, c, request{method: http.MethodPost, path: "/v1/uploads", body: input})
}

// Status returns a sim's status as soon as the sim has ended, or else after wait.
func (c *Client) Status(ctx context.Context, id string, wait time.Duration) (Status, error) {
	return call[Status](ctx, c, request{
		method: http.MethodGet, path: simPath(id), query: url.Values{"wait": {wait.String()}}, timeout: wait + quickTimeout,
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
	return call[[]Status](ctx, c, request{method: http.MethodGet, path: "/v1/sims", timeout: quickTimeout})
}

// Cancel ends a live sim.
func (c *Client) Cancel(ctx context.Context, id string) (Status, error) {
	return call[Status](ctx, c, request{method: http.MethodPost, path: simPath(id) + "/cancel", timeout: quickTimeout})
}

// Retry continues a failed or cancelled sim.
func (c *Client) Retry(ctx context.Context, id string) (Status, error) {
	return call[Status](ctx, c, request{method: http.MethodPost, path: simPath(id) + "/retry"})
}

// Share returns a URL at which anyone can read a sim's report without a token. It points to the replica that
// answered.
func (c *Client) Share(ctx context.Context, id string) (string, error) {
	var share Share
	r := request{method: http.MethodPost, path: simPath(id) + "/share", timeout: quickTimeout, read: decodeInto(&share)}
	err := c.do(ctx, &r)
	if share.URL != "" {
		return share.URL, err
	}
	return r.base + share.Path, err
}

// File passes one of a sim's result files to read. If the download breaks off, read is called again with the
// file from its start.
func (c *Client) File(ctx context.Context, id, name string, read func(io.Reader) error) error {
	return c.do(ctx, &request{method: http.MethodGet, path: simPath(id) + "/files/" + name, read: read})
}

// ChunkFile is like File, for one of a chunk's ChunkFiles.
func (c *Client) ChunkFile(ctx context.Context, id string, chunk int, name string, read func(io.Reader) error) error {
	return c.do(ctx, &request{method: http.MethodGet, path: fmt.Sprintf("%s/chunks/%d/%s", simPath(id), chunk, name), read: read})
}

// Log is like File, for SimC's output in all of a sim's chunks, finished and running.
func (c *Client) Log(ctx context.Context, id string, read func(io.Reader) error) error {
	return c.do(ctx, &request{method: http.MethodGet, path: simPath(id) + "/log", read: read})
}

// Queue describes the backlog and the pool.
func (c *Client) Queue(ctx context.Context) (Queue, error) {
	return call[Queue](ctx, c, request{method: http.MethodGet, path: "/v1/queue", timeout: quickTimeout})
}

// Settings returns the settings in force.
func (c *Client) Settings(ctx context.Context) (Settings, error) {
	return call[Settings](ctx, c, request{method: http.MethodGet, path: "/v1/settings", timeout: quickTimeout})
}

// ReplaceSettings puts the settings of an HCL text in force.
func (c *Client) ReplaceSettings(ctx context.Context, text []byte) (Settings, error) {
	return call[Settings](ctx, c, request{method: http.MethodPut, path: "/v1/settings", body: text, timeout: quickTimeout})
}

// ChangeSetting changes one setting, such as "paused" or "tier.public.share".
func (c *Client) ChangeSetting(ctx context.Context, key, value string) (Settings, error) {
	return call[Settings](ctx, c, request{method: http.MethodPut, path: "/v1/settings/" + url.PathEscape(key), body: []byte(value), timeout: quickTimeout})
}

// Health asks whether a leader answers.
func (c *Client) Health(ctx context.Context) (Health, error) {
	return call[Health](ctx, c, request{method: http.MethodGet, path: "/v1/health", timeout: quickTimeout})
}

// Report sends a worker's progress.
func (c *Client) Report(ctx context.Context, t Ticket, p Progress) (Directive, error) {
	body, err := json.Marshal(p)
	if err != nil {
		return Directive{}, err
	}
	return call[Directive](ctx, c, request{
		method: http.MethodPost, path: "/v1/attempts/" + t.Attempt + "/progress", body: body, token: t.Token, timeout: progressTimeout,
	})
}
