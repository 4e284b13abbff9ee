package deadline

import (
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// oneConnection is a listener for a connection in memory, which keeps to the virtual clock.
type oneConnection struct {
	net.Listener
	conns chan net.Conn
}

func (l oneConnection) Close() error { return nil }

func (l oneConnection) Accept() (net.Conn, error) {
	if conn, ok := <-l.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

// serve has a client send the head of a request and then do as it likes. It
// returns how long the handler took, and its error.
func serve(t *testing.T, head string, client func(net.Conn), handle func(http.ResponseWriter, *http.Request) error) (took time.Duration, err error) {
	synctest.Test(t, func(*testing.T) {
		ours, theirs := net.Pipe()
		listener, began, done := oneConnection{conns: make(chan net.Conn, 1)}, time.Now(), make(chan error)
		listener.conns <- ours
		close(listener.conns)
		_ = http.Serve(listener, Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { done <- handle(w, r) })))
		var sending sync.WaitGroup
		sending.Go(func() {
			_, _ = io.WriteString(theirs, head+"\r\nHost: test\r\n\r\n")
			client(theirs)
		})
		err = <-done
		took = time.Since(began)
		_ = theirs.Close()
		sending.Wait()
		time.Sleep(time.Second) // the server lingers before it closes a connection
	})
	return took, err
}

// everySecond transfers that many bytes a second, until it fails.
func everySecond(bytes int, transfer func(net.Conn, []byte) (int, error)) func(net.Conn) {
	return func(conn net.Conn) {
		for err := error(nil); err == nil; time.Sleep(time.Second) {
			_, err = transfer(conn, make([]byte, bytes))
		}
	}
}

func TestUploads(t *testing.T) {
	const head = "POST / HTTP/1.1\r\nContent-Length: 1048576"
	receive := func(_ http.ResponseWriter, r *http.Request) error {
		_, err := io.Copy(io.Discard, r.Body)
		return err
	}
	took, err := serve(t, head, func(net.Conn) {}, receive)
	assert.ErrorIs(t, err, os.ErrDeadlineExceeded, "silent")
	assert.Equal(t, maxSilence, took)

	took, err = serve(t, head, everySecond(1, net.Conn.Write), receive)
	assert.ErrorIs(t, err, os.ErrDeadlineExceeded, "a byte a second")
	assert.Less(t, took, 2*maxSilence)

	took, err = serve(t, head, everySecond(minBytesPerSecond, net.Conn.Write), receive)
	assert.NoError(t, err, "slow but steady")
	assert.Greater(t, took, 8*maxSilence)
}

func TestDownloads(t *testing.T) {
	send := func(w http.ResponseWriter, _ *http.Request) error {
		_, err := w.Write(make([]byte, 1<<20))
		return err
	}
	took, err := serve(t, "GET / HTTP/1.1", func(net.Conn) {}, send)
	assert.ErrorIs(t, err, os.ErrDeadlineExceeded, "never read")
	assert.Equal(t, maxSilence, took)

	_, err = serve(t, "GET / HTTP/1.1", everySecond(minBytesPerSecond, func(c net.Conn, b []byte) (int, error) { return io.ReadFull(c, b) }), send)
	assert.NoError(t, err, "slow but steady")
}

func TestTheHandlersOwnTimeDoesNotCount(t *testing.T) {
	_, err := serve(t, "POST / HTTP/1.1\r\nContent-Length: 2", func(conn net.Conn) { _, _ = io.WriteString(conn, "ok") },
		func(_ http.ResponseWriter, r *http.Request) error {
			time.Sleep(2 * maxSilence)
			_, err := io.ReadAll(r.Body)
			_, _ = r.Body.Read(make([]byte, 1))
			time.Sleep(2 * maxSilence)
			return errors.Join(err, r.Context().Err())
		})
	assert.NoError(t, err)
}
