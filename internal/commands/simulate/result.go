package simulate

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/dispatcher/virtual"
	"github.com/simfleet/simfleet/internal/domain/settings"
)

// Result is how a scenario went.
type Result struct {
	Tiers []TierResult
	// Predictions are by the index of Kinds.
	Predictions []Predictions
	// WorkHours is what the accepted sims take on one node, and BootHours what nodes spent booting.
	WorkHours, BootHours float64
	Usage                virtual.Usage
	Counters             schedule.Counters
	// Pool has the nodes at every sampleEvery from the start.
	Pool []int
}

// TierResult counts one tier's sims.
type TierResult struct {
	Name    string
	Refused int
	// Waits has each accepted sim's time to start.
	Waits []time.Duration
	// Started, Finished and Both count the sims that met those goals.
	Started, Finished, Both int
}

// Predictions counts finish times that were predicted at a sim's start. A
// close one is off by at most 20% of the time that the sim then took.
type Predictions struct{ Checked, Close int }

func newResult(cfg settings.Settings, kinds int) Result {
	r := Result{Predictions: make([]Predictions, kinds)}
	for _, name := range cfg.TierNames() {
		r.Tiers = append(r.Tiers, TierResult{Name: name})
	}
	return r
}

func (r *Result) tier(name string) *TierResult {
	return &r.Tiers[slices.IndexFunc(r.Tiers, func(t TierResult) bool { return t.Name == name })]
}

func (t *TierResult) add(wait time.Duration, started, finished bool) {
	t.Waits = append(t.Waits, wait)
	count := func(n *int, met bool) {
		if met {
			*n++
		}
	}
	count(&t.Started, started)
	count(&t.Finished, finished)
	count(&t.Both, started && finished)
}

// Sims counts the tier's sims. One that was refused has missed its goals.
func (t TierResult) Sims() int { return len(t.Waits) + t.Refused }

// Wait is the time to start that the given fraction of sims did not exceed.
func (t TierResult) Wait(fraction float64) time.Duration {
	if len(t.Waits) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(t.Waits))[int(fraction*float64(len(t.Waits)-1))]
}

// Sims counts all sims.
func (r Result) Sims() (n int) {
	for _, t := range r.Tiers {
		n += t.Sims()
	}
	return n
}

// NodeHours is the node time that is paid for, booting included.
func (r Result) NodeHours() float64 { return r.Usage.Nodes/time.Hour.Seconds() + r.BootHours }

// Predicted adds up the predictions for all kinds.
func (r Result) Predicted() (all Predictions) {
	for _, p := range r.Predictions {
		all.Checked, all.Close = all.Checked+p.Checked, all.Close+p.Close
	}
	return all
}

// Column is a named result.
type Column struct {
	Name string
	Result
}

// WriteTable prints results with the same tiers side by side.
func WriteTable(out io.Writer, columns ...Column) error {
	w := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	row := func(label string, cell func(Column) string) {
		cells := []string{label}
		for _, c := range columns {
			cells = append(cells, cell(c))
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	row("", func(c Column) string { return c.Name })
	for i, tier := range columns[0].Tiers {
		of := func(label string, cell func(TierResult) string) {
			row(tier.Name+": "+label, func(c Column) string { return cell(c.Tiers[i]) })
		}
		of("sims (refused)", func(t TierResult) string { return fmt.Sprintf("%d (%d)", t.Sims(), t.Refused) })
		of("started in time", func(t TierResult) string { return percent(t.Started, t.Sims()) })
		of("finished in time", func(t TierResult) string { return percent(t.Finished, t.Sims()) })
		of("met both goals", func(t TierResult) string { return percent(t.Both, t.Sims()) })
		of("wait, 95th percentile", func(t TierResult) string { return fmt.Sprintf("%.1f s", t.Wait(0.95).Seconds()) })
	}
	row("slots busy while work waits", func(c Column) string { return percent(c.Usage.SimulatingWhileWaiting, c.Usage.NodesWhileWaiting) })
	row("node-hours", func(c Column) string { return fmt.Sprintf("%.0f", c.NodeHours()) })
	row("node-hours / work", func(c Column) string { return fmt.Sprintf("%.3f", c.NodeHours()/c.WorkHours) })
	if columns[0].Predicted().Checked > 0 {
		predicted := func(p Predictions) string { return fmt.Sprintf("%s of %d", percent(p.Close, p.Checked), p.Checked) }
		row("finish predicted within 20%", func(c Column) string { return predicted(c.Predicted()) })
		for i, kind := range Kinds() {
			row("  sims of "+kind.Alone.String(), func(c Column) string { return predicted(c.Predictions[i]) })
		}
	}
	return w.Flush()
}

func percent[N int | float64](part, whole N) string {
	if whole == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(whole))
}
