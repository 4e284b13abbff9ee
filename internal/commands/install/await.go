package install

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	nomadapi "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/jobs"
)

const (
	// awaitTimeout leaves room for the lock of a killed leader to run out.
	awaitTimeout = 90 * time.Second
	// crashLimit is how often a replica may end before waiting is pointless.
	crashLimit     = 3
	dispatcherTask = "dispatcher"

	pollInterval  = 100 * time.Millisecond
	healthTimeout = 3 * time.Second
	logTimeout    = 5 * time.Second

	// These limit what an error quotes: of a failed health check's body, of a replica's
	// latest events, and of the end of its stderr.
	quotedBodyBytes   = 300
	quotedEvents      = 3
	quotedStderrBytes = 1500
)

// Registration is the dispatcher's job as Register submitted it.
type Registration struct {
	client    *nomadapi.Client
	job       *nomadapi.Job
	namespace string
	// ca has the authorities of the replicas' certificates, as PEM.
	ca     string
	evalID string
	// index is Nomad's index at the registration. Allocations that failed before it are ignored.
	index uint64
}

// Await returns the URLs of the replicas once all of them are healthy. It gives
// up early on one that fits on no node or keeps ending.
func (r *Registration) Await(ctx context.Context) ([]string, error) {
	deadline := time.Now().Add(awaitTimeout)
	restartsAtFirst := map[string]uint64{}
	for {
		if err := r.checkPlacement(ctx); err != nil {
			return nil, err
		}
		replicas, err := r.replicas(ctx)
		if err != nil {
			return nil, err
		}
		for _, alloc := range replicas {
			if r.keepsFailing(alloc, restartsAtFirst) {
				return nil, fmt.Errorf("the dispatcher does not stay up%s", r.describe(ctx, alloc))
			}
		}
		addrs, unhealthy := r.healthyAddrs(ctx, replicas)
		if unhealthy == nil {
			return addrs, nil
		}
		// Keep waiting after a certificate error: a replica may not have loaded a new certificate yet.
		if errors.As(unhealthy, new(*tls.CertificateVerificationError)) {
			unhealthy = fmt.Errorf("%w; the certificate must name the replicas' addresses, and %s its authority", unhealthy, api.CAVariable)
		}
		if time.Now().After(deadline) {
			var details strings.Builder
			for _, alloc := range replicas {
				details.WriteString(r.describe(ctx, alloc))
			}
			return nil, fmt.Errorf("the dispatcher is not healthy after %s: %w%s", awaitTimeout, unhealthy, &details)
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("wait for the dispatcher: %w", errors.Join(ctx.Err(), unhealthy))
		case <-time.After(pollInterval):
		}
	}
}

func (r *Registration) query(ctx context.Context) *nomadapi.QueryOptions {
	return queryIn(ctx, r.namespace)
}

func (r *Registration) checkPlacement(ctx context.Context) error {
	eval, _, err := r.client.Evaluations().Info(r.evalID, r.query(ctx))
	if err != nil {
		return fmt.Errorf("ask Nomad where it put the dispatcher: %w", err)
	}
	if len(eval.FailedTGAllocs) == 0 {
		return nil
	}
	return fmt.Errorf("%w, and starts by itself once there is room: see `nomad job status %s`", placementError(r.job, eval.FailedTGAllocs), jobs.DispatcherID)
}

func placementError(job *nomadapi.Job, failed map[string]*nomadapi.AllocationMetric) error {
	group := slices.Min(slices.Collect(maps.Keys(failed)))
	metric := failed[group]
	reasons := slices.Sorted(maps.Keys(metric.ConstraintFiltered))
	for _, dimension := range slices.Sorted(maps.Keys(metric.DimensionExhausted)) {
		reasons = append(reasons, "exhausted: "+dimension)
	}
	if len(reasons) == 0 {
		reasons = []string{"no node is ready and eligible"}
	}
	return fmt.Errorf("the dispatcher's %s fits on no node of the pool %q (%s); it needs the %s driver and a free port",
		group, *job.NodePool, strings.Join(reasons, "; "), job.TaskGroups[0].Tasks[0].Driver)
}

// replicas returns the allocations of the job's present version that Nomad
// still wants.
func (r *Registration) replicas(ctx context.Context) ([]*nomadapi.AllocationListStub, error) {
	job, _, err := r.client.Jobs().Info(jobs.DispatcherID, r.query(ctx))
	if err != nil {
		return nil, fmt.Errorf("read the job %s: %w", jobs.DispatcherID, err)
	}
	allocs, _, err := r.client.Jobs().Allocations(jobs.DispatcherID, false, r.query(ctx))
	if err != nil {
		return nil, fmt.Errorf("list the dispatcher's allocations: %w", err)
	}
	return slices.DeleteFunc(allocs, func(alloc *nomadapi.AllocationListStub) bool {
		return alloc.JobVersion != *job.Version || alloc.DesiredStatus != nomadapi.AllocDesiredStatusRun || alloc.NextAllocation != ""
	}), nil
}

// keepsFailing reports whether a replica has restarted crashLimit times, or is new and
// has failed for good. It counts restarts from the first time that it sees an
// allocation, because one that has run for months may have had any number.
func (r *Registration) keepsFailing(alloc *nomadapi.AllocationListStub, restartsAtFirst map[string]uint64) bool {
	state := alloc.TaskStates[dispatcherTask]
	if state == nil {
		return false
	}
	if _, seen := restartsAtFirst[alloc.ID]; !seen {
		restartsAtFirst[alloc.ID] = state.Restarts
	}
	return state.Restarts >= restartsAtFirst[alloc.ID]+crashLimit || (state.Failed && alloc.CreateIndex > r.index)
}

// addrsOf returns the URL of each of the replicas that runs, by the name of its group.
func (r *Registration) addrsOf(ctx context.Context, replicas []*nomadapi.AllocationListStub) (map[string]string, error) {
	services, _, err := r.client.Services().Get("simfleet", r.query(ctx))
	if err != nil {
		return nil, fmt.Errorf("look up the service simfleet: %w", err)
	}
	addrs := map[string]string{}
	for _, service := range services {
		for _, alloc := range replicas {
			// A replica can answer before Nomad's servers know that it runs.
			if alloc.ID == service.AllocID && alloc.ClientStatus == nomadapi.AllocClientStatusRunning {
				addrs[alloc.TaskGroup] = nomadclient.ServiceURL(service)
			}
		}
	}
	return addrs, nil
}

func (r *Registration) healthyAddrs(ctx context.Context, replicas []*nomadapi.AllocationListStub) ([]string, error) {
	running, err := r.addrsOf(ctx, replicas)
	if err != nil {
		return nil, err
	}
	var addrs []string
	for _, group := range r.job.TaskGroups {
		addr, runs := running[*group.Name]
		if !runs {
			return nil, fmt.Errorf("%s has not started", *group.Name)
		}
		if err := checkHealth(ctx, addr, r.ca); err != nil {
			return nil, err
		}
		addrs = append(addrs, addr)
	}
	return addrs, nil
}

// checkHealth trusts the authorities in ca or, if it has none, those that any client would.
func checkHealth(ctx context.Context, addr, ca string) error {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, addr+"/v1/health", nil)
	if err != nil {
		return err
	}
	transport, err := api.Transport()
	if err != nil {
		return err
	}
	if roots := x509.NewCertPool(); roots.AppendCertsFromPEM([]byte(ca)) {
		transport = transport.Clone()
		transport.TLSClientConfig, transport.DisableKeepAlives = &tls.Config{RootCAs: roots}, true
	}
	resp, err := (&http.Client{Transport: transport}).Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(io.LimitReader(resp.Body, quotedBodyBytes)) // The status alone will do.
		return fmt.Errorf("%s answers %s: %q", req.URL, resp.Status, body)
	}
	return nil
}

// describe gives a replica's last events and the end of its stderr, on lines
// of their own.
func (r *Registration) describe(ctx context.Context, alloc *nomadapi.AllocationListStub) string {
	text := fmt.Sprintf("\n%s (allocation %.8s on node %s) is %s", alloc.TaskGroup, alloc.ID, alloc.NodeName, alloc.ClientStatus)
	if state := alloc.TaskStates[dispatcherTask]; state != nil {
		for _, event := range state.Events[max(0, len(state.Events)-quotedEvents):] {
			text += fmt.Sprintf("\n  %s: %s", event.Type, event.DisplayMessage)
		}
	}
	if stderr := r.lastStderr(ctx, alloc); stderr != "" {
		text += "\nits stderr ends with:\n" + stderr
	}
	return text
}

// lastStderr returns the end of a replica's stderr, or "" if it cannot be read.
func (r *Registration) lastStderr(ctx context.Context, stub *nomadapi.AllocationListStub) string {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	alloc := &nomadapi.Allocation{ID: stub.ID, NodeID: stub.NodeID}
	frames, failed := r.client.AllocFS().Logs(alloc, false, dispatcherTask, "stderr", nomadapi.OriginEnd, quotedStderrBytes, ctx.Done(), r.query(ctx))
	var log []byte
	for {
		select {
		case frame, open := <-frames:
			if open {
				log = append(log, frame.Data...)
				continue
			}
		case <-failed:
		case <-ctx.Done():
		}
		return strings.TrimSpace(string(log))
	}
}
