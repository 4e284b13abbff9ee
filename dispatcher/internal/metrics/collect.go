package metrics

import (
	"maps"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/simfleet/simfleet/dispatcher/internal/health"
)

// samples sends values that have the same labels to one scrape.
type samples struct {
	out    chan<- prometheus.Metric
	labels prometheus.Labels
}

// with returns samples that have one more label.
func (s samples) with(name, value string) samples {
	labels := prometheus.Labels{name: value}
	maps.Copy(labels, s.labels)
	return samples{s.out, labels}
}

func (s samples) gauge(name, help string, value float64) {
	s.send(prometheus.GaugeValue, name, help, value)
}

func (s samples) counter(name, help string, value float64) {
	s.send(prometheus.CounterValue, name, help, value)
}

// flag sends a gauge that is 1 or 0.
func (s samples) flag(name, help string, set bool) {
	value := 0.0
	if set {
		value = 1
	}
	s.gauge(name, help, value)
}

func (s samples) send(kind prometheus.ValueType, name, help string, value float64) {
	s.out <- prometheus.MustNewConstMetric(prometheus.NewDesc("simfleet_"+name, help, nil, s.labels), kind, value)
}

// collect reads the metrics that others keep, once for each scrape.
func (m *Metrics) collect(out chan<- prometheus.Metric) {
	all := samples{out: out}
	for _, service := range health.Services() {
		all.with("service", string(service)).counter("service_errors_total", "Failed calls, by service.", float64(m.health.Failures(service)))
	}
	term, s := m.leading()
	all.flag("leader", "1 on the replica that leads.", s != nil)
	if s == nil {
		return
	}
	all.flag("paused", "1 while the queue is paused.", s.Paused)
	all.flag("chunk_job_missing", "1 while Nomad lacks the chunk job.", term.ChunkJobMissing())
	all.gauge("slots", "Slots in the pool.", float64(s.Slots))
	all.gauge("pending_chunks", "Chunks that wait for a slot in Nomad.", float64(s.PendingChunks))
	all.gauge("nodes_needed", "Nodes that would meet the tiers' goals.", float64(s.NodesNeeded))
	all.counter("attempts_dispatched_total", "Attempts handed to Nomad.", float64(s.Dispatched))
	all.counter("attempts_withdrawn_total", "Pending attempts taken back.", float64(s.Withdrawn))
	all.counter("attempts_twinned_total", "Second attempts beside a slow one.", float64(s.Twins))
	all.counter("attempts_yielded_total", "Attempts cut short to spread their work.", float64(s.Yields))
	all.counter("attempts_lost_total", "Attempts that ended without a result.", float64(s.Lost))
	all.counter("lost_seconds_total", "Slot time of attempts that ended without a result.", s.LostSeconds)
	all.counter("retries_total", "Chunks whose work ran again because SimC failed.", float64(s.Retries))
	all.gauge("nodes_set_aside", "Nodes that get no work, because work fails on them.", float64(len(s.SetAside)))
	for _, node := range s.SetAside[:min(len(s.SetAside), maxNodes)] {
		all.with("node", node.Name).with("job_id", node.Job).with("reason", node.Reason).gauge("node_set_aside", "1 for each node that is set aside.", 1)
	}
	for _, tier := range s.Tiers {
		of := all.with("tier", tier.Name)
		of.gauge("sims_waiting", "Sims that have not started.", float64(tier.Waiting))
		of.gauge("sims_running", "Sims that have started and not ended.", float64(tier.Running))
		of.gauge("busy_slots", "Slots that run a chunk.", float64(tier.BusySlots))
		of.gauge("backlog_seconds", "Work left, in seconds of one slot.", tier.BacklogSeconds)
		of.gauge("longest_wait_seconds", "How long the oldest waiting sim has waited.", tier.LongestWaitSeconds)
		of.gauge("longest_unserved_wait_seconds", "The longest wait of a user who has no sim running.", s.UnservedWait[tier.Name])
		of.gauge("start_goal_seconds", "How soon a sim should start.", tier.StartGoalSeconds)
	}
	m.nodes.collect(all)
}
