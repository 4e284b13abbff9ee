// Package nomadclient makes simfleet's calls to Nomad: for chunk jobs, the node pool,
// tenants and tokens, and followers (users' dispatches that follow a sim).
package nomadclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"golang.org/x/sync/semaphore"
)

// The names of our jobs and service in Nomad.
const (
	ChunkJob = "simfleet-chunk"
	UserJob  = "simfleet"
	Service  = "simfleet"
)

const (
	callTimeout = 15 * time.Second
	// maxWrites limits concurrent writes, to stay well under the 100 connections that
	// Nomad allows from one address.
	maxWrites = 16
)

// jobStatusDead is the status of a job that has ended, or that Nomad is stopping.
const jobStatusDead = "dead"

// Client is a connection to Nomad. Its calls are tried once.
type Client struct {
	api        *nomad.Client
	writeSlots *semaphore.Weighted
	// secured says that Nomad has ACLs, and users dispatch in namespaces of their own.
	secured bool
}

// Open connects to addr or, if that is empty, as the NOMAD_* variables say.
func Open(addr string) (*Client, error) {
	cfg := nomad.DefaultConfig()
	if addr != "" {
		cfg.Address = addr
	}
	client, err := nomad.NewClient(cfg)
	if err != nil {
		return nil, fmt.Errorf("nomad: %w", err)
	}
	return &Client{api: client, writeSlots: semaphore.NewWeighted(maxWrites)}, nil
}

// Ping returns nil if Nomad's servers answer, and have a leader.
func (c *Client) Ping(ctx context.Context) error {
	var leader string
	_, err := c.api.Raw().Query("/v1/status/leader", &leader, (&nomad.QueryOptions{}).WithContext(ctx))
	return wrap("ask for the leading server", err)
}

// Error is a call that Nomad failed or did not answer.
type Error struct {
	Action string
	Err    error
}

func (e *Error) Error() string { return fmt.Sprintf("nomad: %s: %v", e.Action, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

func wrap(action string, err error) error {
	if err == nil {
		return nil
	}
	return &Error{action, err}
}

// Denied reports whether err is Nomad's refusal of a token.
func Denied(err error) bool { return hasStatus(err, http.StatusForbidden) }

func notFound(err error) bool { return hasStatus(err, http.StatusNotFound) }

func hasStatus(err error, code int) bool {
	response, ok := errors.AsType[nomad.UnexpectedResponseError](err)
	return ok && response.StatusCode() == code
}

// blockingQuery returns options for a read that waits until Nomad's index is greater
// than after, for at most wait. With after set to 0, the read returns at once.
func blockingQuery(ctx context.Context, after uint64, wait time.Duration) (*nomad.QueryOptions, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, wait+callTimeout)
	return (&nomad.QueryOptions{WaitIndex: after, WaitTime: wait}).WithContext(ctx), cancel
}

// write runs one change with a timeout, once fewer than maxWrites others are running.
func (c *Client) write(ctx context.Context, action string, change func(*nomad.WriteOptions) error) error {
	if err := c.writeSlots.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.writeSlots.Release(1)
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return wrap(action, change((&nomad.WriteOptions{}).WithContext(ctx)))
}
