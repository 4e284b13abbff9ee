// Package deadline drops HTTP clients that stop sending or reading, so that they
// cannot hold files, spools and connections to S3 for ever.
//
// A fixed time for a whole request would cut off a large transfer on a slow line,
// or a long poll. So only the time spent waiting for the client counts, against
// an allowance that every transferred byte tops up.
package deadline

import (
	"io"
	"net/http"
	"slices"
	"time"
)

const (
	// maxSilence is the full allowance: the longest that a client may send or read nothing.
	maxSilence = 30 * time.Second
	// minBytesPerSecond is the slowest transfer that never uses the allowance up.
	minBytesPerSecond = 4 << 10
	// maxWrite is small enough for that slowest client to read well within maxSilence.
	maxWrite = 32 << 10
)

// Handler applies the deadlines to the bodies of requests and of their answers.
func Handler(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		connection := http.NewResponseController(w)
		if r.Body != http.NoBody {
			// The server reads what the handler leaves of the body, and that needs a deadline too.
			_ = connection.SetReadDeadline(time.Now().Add(maxSilence)) // fails only if the connection is closed
			r = r.WithContext(r.Context())                             // a copy: the server inspects its own request's body
			r.Body = &body{ReadCloser: r.Body, allowance: allowance{maxSilence, connection.SetReadDeadline}}
		}
		next.ServeHTTP(&response{w, allowance{maxSilence, connection.SetWriteDeadline}}, r)
	}
}

// allowance is how long one direction of a connection may still keep us waiting.
type allowance struct {
	left        time.Duration
	setDeadline func(time.Time) error
}

func (a *allowance) transfer(readOrWrite func([]byte) (int, error), data []byte) (int, error) {
	began := time.Now()
	if err := a.setDeadline(began.Add(a.left)); err != nil {
		return 0, err
	}
	n, err := readOrWrite(data)
	a.left = min(a.left-time.Since(began)+time.Duration(n)*time.Second/minBytesPerSecond, maxSilence)
	return n, err
}

type body struct {
	io.ReadCloser
	allowance
	// err ended the body. After that the server clears the deadline, and a new one would cancel the request.
	err error
}

func (b *body) Read(data []byte) (n int, _ error) {
	if b.err == nil {
		n, b.err = b.transfer(b.ReadCloser.Read, data)
	}
	return n, b.err
}

type response struct {
	http.ResponseWriter
	allowance
}

func (r *response) Write(data []byte) (written int, err error) {
	for part := range slices.Chunk(data, maxWrite) {
		n, err := r.transfer(r.ResponseWriter.Write, part)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

// Unwrap lets an http.ResponseController reach the connection.
func (r *response) Unwrap() http.ResponseWriter { return r.ResponseWriter }
