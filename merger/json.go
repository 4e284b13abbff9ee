package merger

import (
	"bufio"
	"errors"
	"io"
	"iter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/simc/report"
)

const (
	// additionsKey is the only key that simfleet adds to SimC's report, at the top level and in a set.
	additionsKey = "simfleet"
	// formatVersion rises when a member of the additions is removed or changes its meaning.
	formatVersion = 1
)

// additions is what simfleet adds to the top level of SimC's report, under additionsKey.
type additions struct {
	Version        int                 `json:"version"`
	ID             string              `json:"id"`
	Chunks         int                 `json:"chunks"`
	BaselinePieces int                 `json:"baseline_pieces,omitzero"`
	WallSeconds    float64             `json:"wall_time_seconds"`
	Builds         []string            `json:"builds"`
	Warnings       []string            `json:"warnings"`
	FailedSets     failedList          `json:"failed_sets"`
	Actors         *actorAdditions     `json:"actors,omitzero"`
	Race           *raceAdditions      `json:"race,omitzero"`
	Search         *ranking.Search     `json:"search,omitzero"`
	Scenarios      []scenarioAdditions `json:"scenarios,omitempty"`
	Offset         *offsetAdditions    `json:"offset,omitzero"`
	Reuse          *ranking.Reuse      `json:"reuse,omitzero"`
	Weights        []ranking.Weights   `json:"weights,omitempty"`
	Plots          []ranking.Plot      `json:"plots,omitempty"`
}

type raceAdditions struct {
	Top         int     `json:"top"`
	TargetError float64 `json:"target_error"`
	Rounds      []round `json:"rounds"`
}

// setAdditions is what simfleet adds to a set's entry, under additionsKey.
type setAdditions struct {
	standing
	Build string `json:"build,omitzero"`
}

// WriteJSON writes data.json: the baseline's report with every set in it once, best first.
func (r *Result) WriteJSON(w io.Writer) error {
	actors, err := r.actorAdditions()
	if err != nil {
		return err
	}
	baselineError, err := r.baselineError()
	if err != nil {
		return err
	}
	ours := additions{
		Version:     formatVersion,
		ID:          r.sim.ID,
		Chunks:      r.chunks,
		WallSeconds: r.sim.Elapsed.Seconds(),
		Builds:      r.builds,
		Warnings:    r.warnings,
		FailedSets:  failedList{r},
		Race:        r.race(),
		Search:      r.search,
		Scenarios:   r.scenarioAdditions(),
		Offset:      r.offsetAdditions(),
		Reuse:       r.reuse(),
		Weights:     r.details.Weights,
		Plots:       r.details.Plots,
		Actors:      actors,
	}
	if r.ofActors() {
		ours.FailedSets = failedList{&Result{}}
	}
	if pieces := len(r.baselinePieces); pieces > 1 {
		ours.BaselinePieces = pieces
	}
	changes := report.Changes{
		Metric:        r.sim.Metric,
		MetricTitle:   r.metricTitle,
		Cancelled:     r.cancelled,
		Totals:        r.totals,
		Logs:          r.logs,
		BaselineError: baselineError,
		Key:           additionsKey,
		WriteValue:    func(out *bufio.Writer) error { return json.MarshalWrite(out, ours, jsontext.AllowInvalidUTF8(true)) },
	}
	var setsErr error
	if r.sim.Sets > 0 && !r.ofActors() {
		changes.Sets = r.entries(&setsErr)
	}
	err = r.baseline.Report.Write(w, changes)
	return errors.Join(setsErr, err)
}

// entries yields each ranked set's entry of results. An error ends it, and is stored in failure.
func (r *Result) entries(failure *error) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		// Each of the few distinct additions is encoded once. The zero value has no encoding: such a set stays
		// as SimC wrote it.
		encoded := map[setAdditions]jsontext.Value{{}: nil}
		var entry []byte
		for s := range r.rankedSets(failure) {
			ours := setAdditions{s.standing, s.build}
			value, known := encoded[ours]
			if r.scoring != nil {
				if value, *failure = json.Marshal(r.scoredSetAdditions(s, ours), jsontext.AllowInvalidUTF8(true)); *failure != nil {
					return
				}
			} else if !known {
				if value, *failure = json.Marshal(ours, jsontext.AllowInvalidUTF8(true)); *failure != nil {
					return
				}
				encoded[ours] = value
			}
			entry = s.set.AppendJSON(entry[:0], s.name, additionsKey, value)
			if !yield(entry) {
				return
			}
		}
	}
}

// failedList is the JSON array of a result's failed sets.
type failedList struct{ result *Result }

// MarshalJSONTo streams the array from the spill.
func (l failedList) MarshalJSONTo(enc *jsontext.Encoder) error {
	if err := enc.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	var readErr error
	for f := range l.result.failedSets(&readErr) {
		if err := json.MarshalEncode(enc, f.FailedSet); err != nil {
			return err
		}
	}
	return errors.Join(readErr, enc.WriteToken(jsontext.EndArray))
}

// race is nil for a plain sim.
func (r *Result) race() *raceAdditions {
	if r.sim.Race == nil {
		return nil
	}
	return &raceAdditions{Top: r.sim.Race.Top, TargetError: r.sim.TargetError, Rounds: r.rounds}
}
