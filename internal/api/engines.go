package api

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// Engines lists the builds of SimC that a sim can name.
type Engines struct {
	// Default is the engine of a sim that names none. Without one, such a sim runs on each node's own SimC.
	Default string `json:"default,omitempty"`
	// Engines are sorted by name.
	Engines []StoredEngine `json:"engines"`
}

// StoredEngine describes a build that has passed its trial.
type StoredEngine struct {
	Name     string       `json:"name"`
	Hash     string       `json:"hash"`
	Platform sim.Platform `json:"platform"`
	// Version is how the build described itself in its trial.
	Version string `json:"version,omitempty"`
	// Bytes is what the program and its libraries take on a node.
	Bytes     int64     `json:"bytes"`
	Libraries int       `json:"libraries"`
	Profiles  int       `json:"profiles"`
	Added     time.Time `json:"added,omitzero"`
}

// AdditionState is where the addition of an engine stands.
type AdditionState string

// The states of an addition.
const (
	AdditionTrying  AdditionState = "trying"
	AdditionAdded   AdditionState = "added"
	AdditionRefused AdditionState = "refused"
)

// Addition is a build on its way to becoming an engine.
type Addition struct {
	State  AdditionState `json:"state"`
	Engine StoredEngine  `json:"engine"`
	// Trial is the ID of the latest trial sim, once there is one.
	Trial string `json:"trial,omitempty"`
	// Reason is why the build was refused.
	Reason string `json:"reason,omitempty"`
	// Replaced is the hash of another build that had the name before.
	Replaced string `json:"replaced,omitempty"`
}

// The time that the trial of a build may take, with its wait for a node.
const (
	DefaultTrialTimeout = 10 * time.Minute
	MaxTrialTimeout     = time.Hour
)

// AddOptions are the parameters of an addition.
type AddOptions struct {
	// Default makes the engine the default once it is added.
	Default bool
	Timeout time.Duration
}

func enginePath(name string) string { return "/v1/engines/" + url.PathEscape(name) }

// Engines lists the cluster's engines.
func (c *Client) Engines(ctx context.Context) (Engines, error) {
	return call[Engines](ctx, c, request{method: http.MethodGet, path: "/v1/engines", timeout: quickTimeout})
}

// AddEngine sends a gzipped tar archive of a build, however long that takes, and starts its trial.
func (c *Client) AddEngine(ctx context.Context, name string, o AddOptions, archive *io.SectionReader) (Addition, error) {
	query := url.Values{"default": {strconv.FormatBool(o.Default)}, "timeout": {o.Timeout.String()}}
	return call[Addition](ctx, c, request{method: http.MethodPut, path: enginePath(name), query: query, largeBody: archive})
}

// Addition returns the latest addition under a name as soon as it has ended, or else after
// wait. Only the leader that took the build knows it, so after a change the answer is 404.
func (c *Client) Addition(ctx context.Context, name string, wait time.Duration) (Addition, error) {
	return call[Addition](ctx, c, request{
		method: http.MethodGet, path: enginePath(name) + "/addition", query: url.Values{"wait": {wait.String()}}, timeout: wait + quickTimeout,
	})
}

// RemoveEngine removes an engine that no live sim uses.
func (c *Client) RemoveEngine(ctx context.Context, name string) (Engines, error) {
	return call[Engines](ctx, c, request{method: http.MethodDelete, path: enginePath(name)})
}

// SetDefaultEngine chooses the engine of the sims that name none. An empty name leaves the cluster without one.
func (c *Client) SetDefaultEngine(ctx context.Context, name string) (Engines, error) {
	return call[Engines](ctx, c, request{method: http.MethodPut, path: "/v1/default-engine", body: []byte(name), timeout: quickTimeout})
}

// UploadFor is Upload for an input that includes the profiles of the given engine. An empty name is the default.
func (c *Client) UploadFor(ctx context.Context, engine string, input []byte) (Upload, error) {
	r := request{method: http.MethodPost, path: "/v1/uploads", body: input}
	if engine != "" {
		r.query = url.Values{"engine": {engine}}
	}
	return call[Upload](ctx, c, r)
}
