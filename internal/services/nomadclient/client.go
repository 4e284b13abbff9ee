// Package nomadclient is the dispatcher's side of Nomad: chunk jobs, the node pool,
// and the users' jobs that follow sims.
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
	// maxWrites leaves room under Nomad's 100 connections for each address.
	maxWrites = 16
)

// Client is a connection to Nomad. Its calls are tried once.
type Client struct {
	api    *nomad.Client
	writes *semaphore.Weighted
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
	return &Client{api: client, writes: semaphore.NewWeighted(maxWrites)}, nil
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

// query makes a read block until Nomad's index has passed after, or for wait.
func query(ctx context.Context, after uint64, wait time.Duration) (*nomad.QueryOptions, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, wait+callTimeout)
	return (&nomad.QueryOptions{WaitIndex: after, WaitTime: wait}).WithContext(ctx), cancel
}

// write runs one change, with few others beside it.
func (c *Client) write(ctx context.Context, action string, change func(*nomad.WriteOptions) error) error {
	if err := c.writes.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.writes.Release(1)
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return wrap(action, change((&nomad.WriteOptions{}).WithContext(ctx)))
}
