package dispatcher

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// service is something outside that the dispatcher depends on.
type service string

const (
	consulService service = "consul"
	nomadService  service = "nomad"
	s3Service     service = "s3"
	// localService is the dispatcher's own machine, such as its disk.
	localService service = "local"
)

// troubleMemory is how long an error describes the present. Whatever failed is
// tried again well within it.
const troubleMemory = 5 * time.Second

// troubles keeps each service's latest error, and logs an outage now and then
// rather than once for every call.
type troubles struct {
	log    hclog.Logger
	errors *prometheus.CounterVec

	mu     sync.Mutex
	latest map[service]trouble
}

type trouble struct {
	err        error
	at, logged time.Time
	count      int
}

func newTroubles(log hclog.Logger, errors *prometheus.CounterVec) *troubles {
	return &troubles{log: log, errors: errors, latest: map[service]trouble{}}
}

// blame says which service an error came from.
func blame(err error) service {
	if _, ok := errors.AsType[*nomadclient.Error](err); ok {
		return nomadService
	}
	if _, ok := errors.AsType[*s3store.Error](err); ok {
		return s3Service
	}
	return localService
}

// note takes the outcome of a call. One that failed because ctx ended is no trouble.
func (t *troubles) note(ctx context.Context, s service, err error) {
	if err == nil || ctx.Err() != nil {
		return
	}
	t.errors.WithLabelValues(string(s)).Inc()
	t.mu.Lock()
	defer t.mu.Unlock()
	latest := t.latest[s]
	latest.err, latest.at = err, time.Now()
	latest.count++
	if time.Since(latest.logged) > troubleMemory {
		latest.logged = latest.at
		t.log.Warn("call failed", "service", s, "error", err, "failures", latest.count)
	}
	t.latest[s] = latest
}

// list returns what fails at present. An error may name anyone's sim, so only
// an operator is given its text.
func (t *troubles) list(operator bool) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var present []string
	for _, s := range slices.Sorted(maps.Keys(t.latest)) {
		switch latest := t.latest[s]; {
		case time.Since(latest.at) >= troubleMemory:
		case operator:
			present = append(present, latest.err.Error())
		default:
			present = append(present, string(s)+": a call has failed, and the dispatcher's log says why")
		}
	}
	return present
}
