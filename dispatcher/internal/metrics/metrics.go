// Package metrics is a dispatcher replica's Prometheus endpoint. The alerts and the
// dashboard in nomad/monitoring are built on it.
package metrics

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/simfleet/simfleet/dispatcher/internal/access"
	"github.com/simfleet/simfleet/dispatcher/internal/forecaster"
	"github.com/simfleet/simfleet/dispatcher/internal/health"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// other is the label of all the nodes, or tenants, that have none of their own.
// The parentheses keep it apart from a tenant of that name.
const other = "(other)"

// The causes for which a sim fails.
const (
	causeInput   = "input"
	causeTrial   = "engine_trial"
	causeCluster = "cluster"
)

// Metrics are one replica's own. Only the leader has those of the queue, so a
// sum over all replicas counts nothing twice.
type Metrics struct {
	// public is for anyone, and private names tenants.
	public, private *prometheus.Registry

	health     *health.Tracker
	ended      *prometheus.CounterVec
	failed     *prometheus.CounterVec
	startWait  *prometheus.HistogramVec
	finishTime *prometheus.HistogramVec
	nodes      *nodes
	tenants    *tenants
	// term is nil while this replica does not lead.
	term atomic.Pointer[Term]
}

// Term is where a leader's metrics come from.
type Term struct {
	// Outlook returns the latest forecast, or nil before the first.
	Outlook         func() *forecaster.Outlook
	ChunkJobMissing func() bool
}

// New returns the metrics of a replica that does not lead yet.
func New(tracker *health.Tracker) *Metrics {
	registry := prometheus.NewRegistry()
	with := promauto.With(registry)
	seconds := []float64{1, 2, 5, 10, 20, 30, 60, 120, 240, 300, 600, 1200, 3600, 10_800}
	m := &Metrics{
		public: registry, private: prometheus.NewRegistry(), health: tracker, nodes: newNodes(), tenants: newTenants(),
		ended: with.NewCounterVec(prometheus.CounterOpts{
			Name: "simfleet_sims_ended_total", Help: "Sims that have ended."}, []string{"tier", "state"}),
		failed: with.NewCounterVec(prometheus.CounterOpts{
			Name: "simfleet_sims_failed_total", Help: "Sims that have failed, by cause."}, []string{"cause"}),
		startWait: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "simfleet_start_wait_seconds", Help: "Time from a sim's submission to its start.", Buckets: seconds}, []string{"tier"}),
		finishTime: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "simfleet_finish_seconds", Help: "Time from a sim's submission to its report.", Buckets: seconds}, []string{"tier"}),
	}
	// Prometheus sees no increase in a series that begins at 1, so these begin at 0.
	for _, cause := range []string{causeInput, causeTrial, causeCluster} {
		m.failed.WithLabelValues(cause)
	}
	registry.MustRegister(prometheus.CollectorFunc(m.collect), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.private.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		if _, outlook := m.leading(); outlook != nil {
			m.tenants.collect(samples{out: out}, outlook.Users.Rows(), time.Now())
		}
	}))
	return m
}

// Endpoint serves the metrics. With a gate, only an operator gets the tenants' series.
// A token that is refused, or that Nomad cannot be asked about, counts as none:
// the alerts must go on working then.
func (m *Metrics) Endpoint(gate *access.Gate) http.HandlerFunc {
	public := promhttp.HandlerFor(m.public, promhttp.HandlerOpts{})
	all := promhttp.HandlerFor(prometheus.Gatherers{m.public, m.private}, promhttp.HandlerOpts{})
	return func(w http.ResponseWriter, r *http.Request) {
		caller := access.Caller{Operator: gate == nil}
		if gate != nil && m.term.Load() != nil {
			caller, _ = gate.Identify(r)
		}
		if caller.Operator {
			all.ServeHTTP(w, r)
		} else {
			public.ServeHTTP(w, r)
		}
	}
}

// SetCertificate adds the time at which the API's certificate, or one in its chain, expires. Call it once at most.
func (m *Metrics) SetCertificate(certificate *tls.Certificate) error {
	var first time.Time
	for _, encoded := range certificate.Certificate {
		parsed, err := x509.ParseCertificate(encoded)
		if err != nil {
			return err
		}
		if first.IsZero() || parsed.NotAfter.Before(first) {
			first = parsed.NotAfter
		}
	}
	promauto.With(m.public).NewGauge(prometheus.GaugeOpts{
		Name: "simfleet_certificate_expiry_timestamp_seconds", Help: "When the API's certificate expires."}).Set(float64(first.Unix()))
	return nil
}

// SetTerm names the sources of a leader's metrics, or with nil removes those metrics.
func (m *Metrics) SetTerm(term *Term) { m.term.Store(term) }

// leading returns a nil outlook unless this replica leads, and has made a forecast.
func (m *Metrics) leading() (*Term, *forecaster.Outlook) {
	if term := m.term.Load(); term != nil {
		return term, term.Outlook()
	}
	return nil, nil
}

// SimStarted counts a sim's wait for its start.
func (m *Metrics) SimStarted(r *sim.Record) {
	m.startWait.WithLabelValues(r.Options.Tier).Observe(r.Started.Sub(r.Submitted).Seconds())
}

// SimEnded counts a sim that has ended.
func (m *Metrics) SimEnded(r *sim.Record) {
	m.ended.WithLabelValues(r.Options.Tier, string(r.State)).Inc()
	m.tenants.simEnded(r, time.Now())
	switch r.State {
	case sim.Done:
		m.finishTime.WithLabelValues(r.Options.Tier).Observe(r.Ended.Sub(r.Submitted).Seconds())
	case sim.Failed:
		m.failed.WithLabelValues(causeOf(r)).Inc()
	}
}

// causeOf blames the input only if SimC has rejected it. A crash may be the input's doing too, but an operator should see it.
func causeOf(r *sim.Record) string {
	// A sim that gives up on its sets before it has tried them all has no Rejection of its own, so that it can be retried.
	setsRejected := r.Tally.Rejection != nil && strings.Contains(r.Reason, r.Tally.Complaint)
	switch {
	case r.Engine.Trial:
		return causeTrial
	case r.Rejection != nil || setsRejected:
		return causeInput
	}
	return causeCluster
}
