package intake

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/simfleet/simfleet/dispatcher/internal/memory"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/input"
)

const (
	// maxWait is how long an input waits for its turn before its sender is told to try again.
	// A client gives up on an answer after 60 s, so work that started later might be wasted.
	maxWait = 35 * time.Second
	// maxParseTime is far more than the largest input needs.
	maxParseTime = 5 * time.Minute
)

var errNoTurn = api.Busy("the dispatcher is busy reading other inputs of this size")

// sizeClass is a range of sizes of input, after gzip, templates and includes.
type sizeClass struct {
	maxBytes int64
	// memory is the most that parsing such an input takes.
	memory int64
	// accepted bounds the inputs that are being parsed or stored, and with them their memory and disk space.
	accepted *semaphore.Weighted
}

func newSizeClasses() [3]sizeClass {
	return [...]sizeClass{
		{maxBytes: 128 << 10, memory: memory.Small / 2, accepted: semaphore.NewWeighted(128)},
		{maxBytes: 4 << 20, memory: memory.Medium, accepted: semaphore.NewWeighted(16)},
		{maxBytes: math.MaxInt64, memory: memory.Large, accepted: semaphore.NewWeighted(3)},
	}
}

// parse reads a body in the smallest class that it fits. A small body can expand to any size, so the way to find
// that class is to try: a failed try stops at the class's limit, and costs little beside the next.
func (i *Intake) parse(ctx context.Context, raw *body, policy input.Policy, o sim.Options) (a *Accepted, err error) {
	for _, class := range i.classes {
		limited := policy
		limited.Limits.Bytes = min(policy.Limits.Bytes, class.maxBytes)
		if raw.size > limited.Limits.Bytes {
			continue
		}
		a, err = class.parse(ctx, raw, limited, o)
		refusal, refused := errors.AsType[*input.Error](err)
		if !refused {
			break
		}
		if !refusal.TooLarge || limited.Limits == policy.Limits {
			return nil, api.Refusal(http.StatusUnprocessableEntity, err)
		}
	}
	return a, err
}

// parse waits for the input's turn, reads it, and writes its flat form.
func (c sizeClass) parse(ctx context.Context, raw *body, policy input.Policy, o sim.Options) (accepted *Accepted, err error) {
	waiting, stopWaiting := context.WithTimeoutCause(ctx, maxWait, errNoTurn)
	defer stopWaiting()
	if c.accepted.Acquire(waiting, 1) != nil {
		return nil, context.Cause(waiting)
	}
	defer func() {
		if accepted == nil {
			c.accepted.Release(1)
		}
	}()
	release, err := memory.Reserve(waiting, c.memory)
	if err != nil {
		return nil, context.Cause(waiting)
	}
	defer release()

	ctx, cancel := context.WithTimeout(ctx, maxParseTime)
	defer cancel()
	open := func() io.Reader { return checkedReader{raw.Reader(), func(int) error { return ctx.Err() }} }
	in, advice, err := readText(open, policy, o)
	if err != nil {
		return nil, err
	}
	flat, err := s3store.NewSpool(func(w io.Writer) error {
		_, err := in.WriteTo(w)
		return err
	})
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	return &Accepted{Input: in, raw: raw, flat: flat, counted: c.accepted, advice: advice}, nil
}
