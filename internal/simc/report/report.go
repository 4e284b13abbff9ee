// Package report reads SimC's JSON report, and writes one back with other sets in it.
//
// A report refers to the text that it was read from. Only the fields that simfleet needs are interpreted, so the
// others, the order of keys and the text of numbers all survive [Report.Write].
//
// SimC writes a set's results in one of two layouts. In the version 2 layout the first metric's figures are members
// of the set's entry. In the metrics layout the entry has a list of metrics. Both are read, and version 2 is written.
package report

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/simfleet/simfleet/internal/domain/stats"
)

// lenientJSON accepts invalid UTF-8 and duplicate keys. SimC's JSON writer checks for neither.
var lenientJSON = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Report is the result of one SimC process.
type Report struct {
	// Build identifies the engine and its game data. Only results of one build are comparable.
	Build string
	// Iterations is how many the baseline ran, including the one that each thread discards.
	Iterations int
	Threads    int
	// Player is the index of the actor that the sets measure: profileset_report_player_index if the report has it.
	Player int
	// MetricTitle is SimC's long name for the metric of the sets. It is empty in a report without sets.
	MetricTitle string
	// Sets are in the report's order, which means nothing. SimC leaves out those that it did not finish.
	Sets []Set
	// Unchanged is the BaselineSet, if the report has one. It is not among Sets.
	Unchanged *Set
	Cancelled []Cancelled
	Totals    Totals
	Logs      []Log

	// Source is the text that the report was read from. Only [Report.Write] needs it.
	Source *io.SectionReader

	version string
	players []player
	raidDPS *collected
	// confidence is what the report's errors are, in standard errors.
	confidence           float64
	scaling              scaling
	dpsPlot, reforgePlot jsontext.Value
}

// Cancelled is a set that upstream's profileset_controller stopped on purpose.
type Cancelled struct {
	Name       string `json:"profileset_name"`
	Controller string `json:"interrupted_by"`
	Point      string `json:"exit_point"`
	Reason     string `json:"exit_reason"`
}

// Totals are the run statistics that add up over processes. Times are in seconds.
type Totals struct {
	CPU     float64 `json:"elapsed_cpu_seconds"`
	Elapsed float64 `json:"elapsed_time_seconds"`
	Init    float64 `json:"init_time_seconds"`
	Merge   float64 `json:"merge_time_seconds"`
	Analyze float64 `json:"analyze_time_seconds"`
	Events  uint64  `json:"total_events_processed"`
}

// Add returns the totals of both runs.
func (t Totals) Add(o Totals) Totals {
	return Totals{t.CPU + o.CPU, t.Elapsed + o.Elapsed, t.Init + o.Init, t.Merge + o.Merge, t.Analyze + o.Analyze, t.Events + o.Events}
}

// Log is one entry of a report's logs. Equal entries compare equal.
type Log struct {
	Message string
	raw     string
}

// UnmarshalJSON keeps the entry's bytes beside its message.
func (l *Log) UnmarshalJSON(data []byte) error {
	var entry struct {
		Message string `json:"message"`
	}
	err := json.Unmarshal(data, &entry, lenientJSON)
	*l = Log{Message: entry.Message, raw: string(data)}
	return err
}

// Size is the bytes of text that the entry holds.
func (l Log) Size() int { return len(l.Message) + len(l.raw) }

// Interruption reports whether the entry only says that the process was told to stop.
func (l Log) Interruption() bool {
	return strings.HasPrefix(l.Message, "Simulation has been canceled")
}

// document is the part of a report that is interpreted.
type document struct {
	Version       string `json:"version"`
	ReportVersion string `json:"report_version"`
	GitRevision   string `json:"git_revision"`
	BuildDate     string `json:"build_date"`
	BuildTime     string `json:"build_time"`
	Logs          []Log  `json:"logs"`
	Sim           struct {
		Options struct {
			Iterations int     `json:"iterations"`
			Threads    int     `json:"threads"`
			Confidence float64 `json:"confidence_estimator"`
			Player     int     `json:"profileset_report_player_index"`
			Scaling    scaling `json:"scaling"`
			GameData   struct {
				Live gameData `json:"Live"`
				PTR  gameData `json:"PTR"`
				Used string   `json:"version_used"`
			} `json:"dbc"`
		} `json:"options"`
		Players     []player       `json:"players"`
		DPSPlot     jsontext.Value `json:"dps_plot"`
		ReforgePlot jsontext.Value `json:"reforge_plot"`
		Sets        struct {
			Metric     string           `json:"metric"`
			Results    []jsontext.Value `json:"results"`
			Controller controller       `json:"profileset_controller"`
		} `json:"profilesets"`
		Controller controller `json:"profileset_controller"`
		Statistics struct {
			Totals
			RaidDPS *collected `json:"raid_dps"`
		} `json:"statistics"`
	} `json:"sim"`
}

type controller struct {
	Cancelled []Cancelled `json:"cancelled_profilesets"`
}

type gameData struct {
	Version    string `json:"wow_version"`
	HotfixDate string `json:"hotfix_date"`
	HotfixHash string `json:"hotfix_hash"`
}

// Parse reads a report. It keeps data, which the caller must not change afterwards.
func Parse(data []byte) (*Report, error) {
	r, err := Read(bytes.NewReader(data), math.MaxInt64)
	if err != nil {
		return nil, err
	}
	r.Source = io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
	return r, nil
}

// Read streams a report of any size. It returns ErrTooLarge if the parts that it keeps, which are mostly the
// sets, would take more than about maxMemory bytes. It does not set Source.
//
// A file that ends early is an error. SimC leaves one behind, and still exits 0, when a figure is NaN.
func Read(source io.Reader, maxMemory int64) (*Report, error) {
	var doc document
	memory := &budget{left: maxMemory}
	if err := memory.decode(source, &doc); errors.Is(err, ErrTooLarge) {
		return nil, ErrTooLarge
	} else if err != nil {
		return nil, fmt.Errorf("the SimC report is cut off or malformed (SimC stops writing at a NaN): %w", err)
	}
	sim := &doc.Sim
	if len(sim.Players) == 0 {
		return nil, errors.New("not a SimC report: it has no sim.players")
	}
	r := &Report{
		Build:       doc.build(),
		Iterations:  sim.Options.Iterations,
		Threads:     sim.Options.Threads,
		Player:      sim.Options.Player,
		Sets:        make([]Set, 0, len(sim.Sets.Results)),
		Cancelled:   append(sim.Controller.Cancelled, sim.Sets.Controller.Cancelled...),
		Totals:      sim.Statistics.Totals,
		Logs:        doc.Logs,
		version:     doc.ReportVersion,
		players:     sim.Players,
		raidDPS:     sim.Statistics.RaidDPS,
		confidence:  cmp.Or(sim.Options.Confidence, stats.Z95),
		scaling:     sim.Options.Scaling,
		dpsPlot:     sim.DPSPlot,
		reforgePlot: sim.ReforgePlot,
	}
	for i, raw := range sim.Sets.Results {
		set, title, err := parseSet(raw)
		if err == nil {
			set, title, err = set.withoutLeadingMetrics(cmp.Or(sim.Sets.Metric, title))
		}
		if err != nil {
			return nil, fmt.Errorf("the SimC report's set %d is malformed: %w", i+1, err)
		}
		if err := memory.spend(len(set.Name) + len(set.additional)*metricOverhead); err != nil {
			return nil, err
		}
		if set.Iterations == 0 {
			continue // The metrics layout also lists the sets that never ran.
		}
		set.confidence = r.confidence
		r.MetricTitle = cmp.Or(r.MetricTitle, title)
		if set.Name == BaselineSet {
			r.Unchanged = new(set)
		} else {
			r.Sets = append(r.Sets, set)
		}
	}
	r.MetricTitle = cmp.Or(r.MetricTitle, sim.Sets.Metric)
	return r, nil
}

// build prefers the revision to the time of compilation, so that one source compiled twice is one build.
func (d *document) build() string {
	build := d.Version + " git " + d.GitRevision
	if d.GitRevision == "" {
		build = d.Version + " built " + d.BuildDate + " " + d.BuildTime
	}
	data := d.Sim.Options.GameData.Live
	if d.Sim.Options.GameData.Used == "PTR" {
		data = d.Sim.Options.GameData.PTR
	}
	if data.Version != "" {
		build += ", game data " + data.Version
	}
	if data.HotfixDate != "" || data.HotfixHash != "" {
		build += fmt.Sprintf(", hotfix %s %.12s", data.HotfixDate, data.HotfixHash)
	}
	return build
}
