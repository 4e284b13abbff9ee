// Package metrics is a dispatcher replica's Prometheus endpoint.
package metrics

import (
	"net/http"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/simfleet/simfleet/dispatcher/internal/forecaster"
	"github.com/simfleet/simfleet/dispatcher/internal/health"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// Metrics are one replica's own. Only the leader has those of the queue, so a
// sum over all replicas counts nothing twice.
type Metrics struct {
	// Handler serves them.
	Handler http.Handler

	health     *health.Tracker
	ended      *prometheus.CounterVec
	startWait  *prometheus.HistogramVec
	finishTime *prometheus.HistogramVec
	// queue is nil while this replica does not lead.
	queue atomic.Pointer[forecaster.Forecaster]
}

// New returns the metrics of a replica that does not lead yet.
func New(tracker *health.Tracker) *Metrics {
	registry := prometheus.NewRegistry()
	with := promauto.With(registry)
	seconds := []float64{1, 2, 5, 10, 20, 30, 60, 120, 240, 300, 600, 1200, 3600, 10_800}
	m := &Metrics{
		Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		health:  tracker,
		ended: with.NewCounterVec(prometheus.CounterOpts{
			Name: "simfleet_sims_ended_total", Help: "Sims that have ended."}, []string{"tier", "state"}),
		startWait: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "simfleet_start_wait_seconds", Help: "Time from a sim's submission to its start.", Buckets: seconds}, []string{"tier"}),
		finishTime: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "simfleet_finish_seconds", Help: "Time from a sim's submission to its report.", Buckets: seconds}, []string{"tier"}),
	}
	registry.MustRegister(prometheus.CollectorFunc(m.collect), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// SetQueue names the source of the queue's metrics, or with nil removes them.
func (m *Metrics) SetQueue(source *forecaster.Forecaster) { m.queue.Store(source) }

// SimStarted counts a sim's wait for its start.
func (m *Metrics) SimStarted(r *sim.Record) {
	m.startWait.WithLabelValues(r.Options.Tier).Observe(r.Started.Sub(r.Submitted).Seconds())
}

// SimEnded counts a sim that has ended.
func (m *Metrics) SimEnded(r *sim.Record) {
	m.ended.WithLabelValues(r.Options.Tier, string(r.State)).Inc()
	if r.State == sim.Done {
		m.finishTime.WithLabelValues(r.Options.Tier).Observe(r.Ended.Sub(r.Submitted).Seconds())
	}
}

// collect reads the metrics that others keep, once for each scrape.
func (m *Metrics) collect(out chan<- prometheus.Metric) {
	var labels prometheus.Labels
	emit := func(kind prometheus.ValueType) func(name, help string, value float64) {
		return func(name, help string, value float64) {
			out <- prometheus.MustNewConstMetric(prometheus.NewDesc("simfleet_"+name, help, nil, labels), kind, value)
		}
	}
	gauge, counter := emit(prometheus.GaugeValue), emit(prometheus.CounterValue)
	for _, service := range health.Services() {
		labels = prometheus.Labels{"service": string(service)}
		counter("service_errors_total", "Failed calls, by service.", float64(m.health.Failures(service)))
	}
	labels = nil
	const leaderHelp = "1 on the replica that leads."
	var s *forecaster.Outlook
	if source := m.queue.Load(); source != nil {
		s = source.Latest()
	}
	if s == nil {
		gauge("leader", leaderHelp, 0)
		return
	}
	gauge("leader", leaderHelp, 1)
	gauge("slots", "Slots in the pool.", float64(s.Slots))
	gauge("pending_chunks", "Chunks that wait for a slot in Nomad.", float64(s.PendingChunks))
	gauge("nodes_needed", "Nodes that would meet the tiers' goals.", float64(s.NodesNeeded))
	counter("attempts_dispatched_total", "Attempts handed to Nomad.", float64(s.Dispatched))
	counter("attempts_withdrawn_total", "Pending attempts taken back.", float64(s.Withdrawn))
	counter("attempts_twinned_total", "Second attempts beside a slow one.", float64(s.Twins))
	counter("attempts_yielded_total", "Attempts cut short to spread their work.", float64(s.Yields))
	counter("attempts_lost_total", "Attempts that ended without a result.", float64(s.Lost))
	counter("lost_seconds_total", "Slot time of attempts that ended without a result.", s.LostSeconds)
	counter("retries_total", "Chunks whose work ran again because SimC failed.", float64(s.Retries))
	gauge("nodes_set_aside", "Nodes that get no work, because work fails on them.", float64(len(s.SetAside)))
	for _, node := range s.SetAside {
		labels = prometheus.Labels{"node": node.Name, "job_id": node.Job, "reason": node.Reason}
		gauge("node_set_aside", "1 for each node that is set aside.", 1)
	}
	for _, tier := range s.Tiers {
		labels = prometheus.Labels{"tier": tier.Name}
		gauge("sims_waiting", "Sims that have not started.", float64(tier.Waiting))
		gauge("sims_running", "Sims that have started and not ended.", float64(tier.Running))
		gauge("busy_slots", "Slots that run a chunk.", float64(tier.BusySlots))
		gauge("backlog_seconds", "Work left, in seconds of one slot.", tier.BacklogSeconds)
		gauge("longest_wait_seconds", "How long the oldest waiting sim has waited.", tier.LongestWaitSeconds)
	}
}
