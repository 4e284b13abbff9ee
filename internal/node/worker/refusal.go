package worker

import (
	"context"
	"encoding/xml"
	"errors"
	"io"
	"time"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/support/retry"
)

// A presigned URL dies with the keys that signed it, when they expire or are rotated. So a refusal
// by S3 says nothing about the chunk or the node until URLs from keys that work are refused too.

// maxRefusal is how long a worker tries such URLs. New keys can take some seconds to be known in all of S3.
const maxRefusal = time.Minute

// errNoURLs means that S3 refused the worker's URLs, and that no dispatcher had better ones in time.
var errNoURLs = errors.New("S3 refuses the ticket's URLs, and no dispatcher has given new ones")

// refusedError is S3's answer to a URL that it does not accept.
type refusedError struct{ error }

// blamesToken reports whether the body of a 400 is Amazon's for temporary keys that have ended.
func blamesToken(body io.Reader) bool {
	const maxErrorBytes = 64 << 10
	var answer struct{ Code string }
	_ = xml.NewDecoder(io.LimitReader(body, maxErrorBytes)).Decode(&answer) // any other body has no code
	return answer.Code == "ExpiredToken" || answer.Code == "InvalidToken" || answer.Code == "TokenRefreshRequired"
}

// urls are those that the worker uses now: the ticket's, or the latest from a dispatcher.
type urls struct {
	api.Downloads
	drop api.Drop
}

func (r *reporter) currentURLs() urls {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.urls
}

// takeURLs keeps the URLs that a dispatcher's answer has.
func (r *reporter) takeURLs(d api.Directive) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if d.Drop != nil {
		r.urls.drop = *d.Drop
	}
	if d.Downloads != nil {
		r.urls.Downloads = *d.Downloads
	}
}

// replaceRefusedURLs asks a dispatcher for new URLs. It returns refusal, marked as permanent if there is no use in trying again.
func (r *reporter) replaceRefusedURLs(ctx context.Context, refusal error) error {
	if len(r.ticket.Dispatchers) == 0 {
		return retry.Permanent(refusal)
	}
	p := r.report()
	p.Renew, p.Refused = true, true
	directive, _ := r.deliver(ctx, p)

	r.mu.Lock()
	defer r.mu.Unlock()
	switch tried := time.Since(r.soundSince); {
	case directive.Downloads == nil:
		// The keys may have ended just after the last answer. But a node that was
		// reported as cut off stays so: it gets no URLs once it is set aside.
		if tried < transferOverdue {
			r.soundSince = time.Time{}
		}
	case r.soundSince.IsZero():
		r.soundSince = time.Now()
	case tried > maxRefusal:
		return retry.Permanent(refusal)
	}
	return refusal
}
