// Package health remembers which of the services around a dispatcher have
// failed lately, for the API's answers, the log and the metrics.
package health

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// Service is something outside the process that the dispatcher depends on.
type Service string

// The services, as they are named in the log and the metrics.
const (
	Consul Service = "consul"
	Nomad  Service = "nomad"
	S3     Service = "s3"
	// Local is the dispatcher's own machine, such as its disk.
	Local Service = "local"
)

// Services lists them all.
func Services() []Service { return []Service{Consul, Local, Nomad, S3} }

// errorLifetime is how long an error is taken to describe the present. A failed
// call is tried again well within it, so an outage keeps renewing its error.
const errorLifetime = 5 * time.Second

// Tracker keeps each service's latest error. It logs an outage every few
// seconds, rather than once for every call. It is safe for concurrent use.
type Tracker struct {
	log hclog.Logger

	mu       sync.Mutex
	failures map[Service]failures
	raised   raised
}

type failures struct {
	latest         error
	at, lastLogged time.Time
	count          int
}

// NewTracker returns a Tracker that has seen no error.
func NewTracker(log hclog.Logger) *Tracker {
	return &Tracker{log: log, failures: map[Service]failures{}}
}

// SourceOf says which service a task's error came from.
func SourceOf(err error) Service {
	if _, ok := errors.AsType[*nomadclient.Error](err); ok {
		return Nomad
	}
	if _, ok := errors.AsType[*s3store.Error](err); ok {
		return S3
	}
	return Local
}

// Record takes the outcome of a call. It ignores a success, and a call that
// failed because ctx had ended.
func (t *Tracker) Record(ctx context.Context, s Service, err error) {
	if err == nil || ctx.Err() != nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if alarm, ok := errors.AsType[Alarm](err); ok {
		t.raise(alarm, err)
		return
	}
	f := t.failures[s]
	f.latest, f.at = err, time.Now()
	f.count++
	if time.Since(f.lastLogged) > errorLifetime {
		f.lastLogged = f.at
		t.log.Warn("call failed", "service", s, "error", err, "failures", f.count)
	}
	t.failures[s] = f
}

// Failures is how many calls of a service have failed since the process started.
func (t *Tracker) Failures(s Service) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.failures[s].count
}

// Problems has the Alarms, and a line for each service that is failing now. An error
// may name anyone's sim, so only an operator is given its text.
func (t *Tracker) Problems(forOperator bool) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	problems := t.alarms()
	for _, s := range Services() {
		switch f := t.failures[s]; {
		case time.Since(f.at) >= errorLifetime:
		case forOperator:
			problems = append(problems, f.latest.Error())
		default:
			problems = append(problems, string(s)+": a call has failed, and the dispatcher's log says why")
		}
	}
	return problems
}
