package report

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/simfleet/simfleet/internal/domain/stats"
)

// StoredSet is a Set without its name, in a form that later releases can read.
type StoredSet struct {
	// Entry is the set's entry of results.
	Entry      jsontext.Value `json:"entry"`
	Samples    int            `json:"samples"`
	Confidence float64        `json:"confidence"`
}

// Stored converts a set that has no offset in its error.
func (s Set) Stored() StoredSet {
	return StoredSet{Entry: s.AppendJSON(nil, "", "", nil), Samples: s.Sample.N, Confidence: s.confidence}
}

// Set is the inverse of [Set.Stored]. The result shares the memory of Entry.
func (s StoredSet) Set() (Set, error) {
	set, _, err := parseSet(s.Entry)
	set.Sample, set.confidence = stats.FromStdDev(s.Samples, set.Figures.Mean, set.Figures.StdDev), s.Confidence
	return set, err
}
