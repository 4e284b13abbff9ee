package intake

import (
	"fmt"
	"io"
	"net/http"

	"golang.org/x/sync/semaphore"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// A body is small, medium or large by the bytes that have arrived so far. Each size is
// limited on its own, so that large bodies, stalled or not, cannot keep out smaller ones.
const (
	// smallBody is always received. It costs about as much as its connection does.
	smallBody  = 64 << 10
	mediumBody = 4 << 20

	maxMediumBodies = 128
	maxLargeBodies  = 32
	// maxLargeBytes bounds the large bodies together. It is above the highest max_input_mb.
	maxLargeBytes = 2 << 30
)

// receiver bounds the bodies that are on their way in, or are waiting to be read or stored.
type receiver struct {
	mediumBodies, largeBodies, largeBytes *semaphore.Weighted
}

func newReceiver() *receiver {
	return &receiver{
		mediumBodies: semaphore.NewWeighted(maxMediumBodies),
		largeBodies:  semaphore.NewWeighted(maxLargeBodies),
		largeBytes:   semaphore.NewWeighted(maxLargeBytes),
	}
}

// body is an input as it was sent, and the room that it takes in its receiver.
type body struct {
	*s3store.Spool
	receiver *receiver
	size     int64
	// counted is mediumBodies or largeBodies, whichever counts this body. It is nil for a small one.
	counted *semaphore.Weighted
	// largeBytes is the body's share of the receiver's.
	largeBytes int64
}

// receive spools all of from. Doing that before anything else means that a slow sender holds up nobody.
func (r *receiver) receive(from io.Reader, limitMB int) (*body, error) {
	b := &body{receiver: r}
	var err error
	b.Spool, err = s3store.NewSpool(func(w io.Writer) error {
		_, err := io.Copy(w, checkedReader{from, func(n int) error { return b.grow(n, limitMB) }})
		return err
	})
	if err != nil {
		b.release()
		return nil, err
	}
	return b, nil
}

// grow takes room for n more bytes.
func (b *body) grow(n, limitMB int) error {
	b.size += int64(n)
	switch r := b.receiver; {
	case b.size > int64(limitMB)<<20:
		return api.Refusal(http.StatusRequestEntityTooLarge,
			fmt.Errorf("the input is larger than the limit of %d MB: split it into several sims", limitMB))
	case b.size > mediumBody:
		if !b.countIn(r.largeBodies) || !r.largeBytes.TryAcquire(b.size-b.largeBytes) {
			return api.Busy("too many large inputs are being sent at once")
		}
		b.largeBytes = b.size
	case b.size > smallBody:
		if !b.countIn(r.mediumBodies) {
			return api.Busy("too many inputs of this size are being sent at once")
		}
	}
	return nil
}

// countIn moves the body to another count, and reports whether that had room.
func (b *body) countIn(bodies *semaphore.Weighted) bool {
	if b.counted == bodies {
		return true
	}
	if !bodies.TryAcquire(1) {
		return false
	}
	b.release()
	b.counted = bodies
	return true
}

func (b *body) release() {
	if b.counted != nil {
		b.counted.Release(1)
	}
	b.receiver.largeBytes.Release(b.largeBytes)
	b.counted, b.largeBytes = nil, 0
}

func (b *body) close() error {
	defer b.release()
	return b.Close()
}

// checkedReader tells check how much each read brought, and fails with check's error, if there is one.
type checkedReader struct {
	r     io.Reader
	check func(n int) error
}

func (c checkedReader) Read(data []byte) (int, error) {
	n, err := c.r.Read(data)
	if refusal := c.check(n); refusal != nil {
		return 0, refusal
	}
	return n, err
}
