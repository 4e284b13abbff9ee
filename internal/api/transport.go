package api

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/simfleet/simfleet/internal/support/retry"
)

// answerTimeout is how long a replica may take to begin its answer once it has
// the whole request. It covers reading the largest input.
const answerTimeout = 60 * time.Second

// Client calls the dispatcher. Every call is safe to repeat, so it rides out
// a change of leader by trying the replicas in turn.
type Client struct {
	// Addrs returns the replicas' base URLs. It is called before every try. failed says whether the previous try
	// failed, so that it can look the addresses up again.
	Addrs func(ctx context.Context, failed bool) []string
	// Token is the caller's Nomad token, for a cluster with ACLs.
	Token string
	// Patience is how long a call keeps trying. With zero it tries once.
	Patience time.Duration
	// OnTrouble, if set, is called with the error of each try that will be retried.
	OnTrouble func(error)

	// replica selects the address to use, modulo their number. It advances after each failed try.
	replica atomic.Uint32
}

// NewClient returns a client for fixed addresses.
func NewClient(patience time.Duration, addrs ...string) *Client {
	return &Client{Addrs: func(context.Context, bool) []string { return addrs }, Patience: patience}
}

type request struct {
	method, path string
	query        url.Values
	body         []byte
	// largeBody takes the place of a body that is too large for memory.
	largeBody *io.SectionReader
	token     string
	// timeout, if set, bounds one try.
	timeout time.Duration
	// read takes the body of a success. It is called again if the body breaks off.
	read func(io.Reader) error
	// base is the URL of the replica that was tried last.
	base string
	// tries counts how often the request was sent, and header is that of the last answer.
	tries  int
	header http.Header
}

func decodeInto[T any](answer *T) func(io.Reader) error {
	return func(body io.Reader) error { return json.NewDecoder(body).Decode(answer) }
}

// call sends a request whose answer is JSON.
func call[T any](ctx context.Context, c *Client, r request) (T, error) {
	var answer T
	r.read = decodeInto(&answer)
	err := c.do(ctx, &r)
	return answer, err
}

// do sends a request, and tries the next replica after a network error or a status above 500, until Patience
// runs out. Any other answer is final.
func (c *Client) do(ctx context.Context, r *request) error {
	r.token = cmp.Or(r.token, c.Token)
	began, failed, patience := time.Now(), false, c.Patience
	return retry.Do(ctx, func() error {
		replica := c.replica.Load()
		err := errors.New("no dispatcher is known: set SIMFLEET_ADDR, or NOMAD_ADDR to find it through Nomad")
		if addrs := c.Addrs(ctx, failed); len(addrs) > 0 {
			err = r.send(ctx, addrs[int(replica)%len(addrs)])
		}
		if answer, ok := errors.AsType[*Error](err); err == nil || ok && answer.Code <= http.StatusInternalServerError {
			return retry.Permanent(err)
		}
		failed = true
		c.replica.CompareAndSwap(replica, replica+1)
		if IsBusy(err) && patience > 0 {
			patience = max(patience, busyPatience)
		}
		if time.Since(began) >= patience {
			return retry.Permanent(fmt.Errorf("the dispatcher does not answer: %w", err))
		}
		return err
	}, c.OnTrouble)
}

func (r *request) send(ctx context.Context, addr string) error {
	if r.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, r.timeout)
		defer cancel()
	}
	transport, err := Transport()
	if err != nil {
		return Refusal(http.StatusBadRequest, err)
	}
	r.base = strings.TrimSuffix(addr, "/")
	target := r.base + r.path
	if len(r.query) > 0 {
		target += "?" + r.query.Encode()
	}
	req, err := http.NewRequestWithContext(ctx, r.method, target, bytes.NewReader(r.body))
	if err != nil {
		return Refusal(http.StatusBadRequest, err)
	}
	if r.largeBody != nil {
		req.Body, req.ContentLength, req.GetBody = io.NopCloser(io.NewSectionReader(r.largeBody, 0, r.largeBody.Size())), r.largeBody.Size(), nil
		// A refusal then comes before the body is sent. In the middle of it, it could be lost with the connection.
		req.Header.Set("Expect", "100-continue")
	}
	if r.token != "" {
		req.Header.Set("Authorization", "Bearer "+r.token)
	}
	r.tries++
	response, err := (&http.Client{Transport: transport}).Do(req)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		failed.URL, _, _ = strings.Cut(failed.URL, "?") // the query may have a webhook's secret
	}
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		return Refusal(http.StatusBadRequest, fmt.Errorf("%w; %s names the authority to trust", err, CAVariable))
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	r.header = response.Header
	if response.StatusCode < http.StatusMultipleChoices {
		return r.read(response.Body)
	}
	answer := &Error{Code: response.StatusCode}
	if json.NewDecoder(response.Body).Decode(answer) != nil || answer.Message == "" {
		answer.Message = fmt.Sprintf("%s answered %s: is that a simfleet dispatcher?", addr, response.Status)
	}
	return answer
}
