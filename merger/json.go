package merger

import (
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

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
	Version     int            `json:"version"`
	ID          string         `json:"id"`
	Chunks      int            `json:"chunks"`
	WallSeconds float64        `json:"wall_time_seconds"`
	Builds      []string       `json:"builds"`
	Warnings    []string       `json:"warnings"`
	FailedSets  []FailedSet    `json:"failed_sets"`
	Race        *raceAdditions `json:"race,omitzero"`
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

// WriteJSON writes data.json: the baseline chunk's report with every set in it once, best first.
func (r *Result) WriteJSON(w io.Writer) error {
	ours := additions{
		Version:     formatVersion,
		ID:          r.sim.ID,
		Chunks:      r.chunks,
		WallSeconds: r.sim.Elapsed.Seconds(),
		Builds:      r.builds,
		Warnings:    r.warnings,
		FailedSets:  r.failed,
		Race:        r.race(),
	}
	value, err := json.Marshal(ours, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	encoded, err := r.encodeSetAdditions()
	if err != nil {
		return err
	}

	changes := report.Changes{
		MetricTitle: r.metricTitle,
		Cancelled:   r.cancelled,
		Totals:      r.totals,
		Logs:        r.logs,
		Key:         additionsKey,
		Value:       value,
	}
	if len(r.sim.Names) > 0 {
		changes.Sets = func(yield func([]byte) bool) {
			var entry []byte
			for _, s := range r.ranking {
				entry = s.set.AppendJSON(entry[:0], s.name, additionsKey, encoded[s.additions()])
				if !yield(entry) {
					return
				}
			}
		}
	}
	return r.baseline.Report.Write(w, changes)
}

// race is nil for a plain sim.
func (r *Result) race() *raceAdditions {
	if r.sim.Race == nil {
		return nil
	}
	return &raceAdditions{Top: r.sim.Race.Top, TargetError: r.sim.TargetError, Rounds: r.rounds}
}

func (s *rankedSet) additions() setAdditions {
	return setAdditions{s.standing, s.build}
}

// encodeSetAdditions encodes each of the few distinct values once. The zero value has no encoding: such a set
// stays as SimC wrote it.
func (r *Result) encodeSetAdditions() (map[setAdditions]jsontext.Value, error) {
	encoded := map[setAdditions]jsontext.Value{{}: nil}
	for _, s := range r.ranking {
		if _, done := encoded[s.additions()]; done {
			continue
		}
		value, err := json.Marshal(s.additions(), jsontext.AllowInvalidUTF8(true))
		if err != nil {
			return nil, err
		}
		encoded[s.additions()] = value
	}
	return encoded, nil
}
