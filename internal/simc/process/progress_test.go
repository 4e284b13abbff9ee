package process

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/simc/report"
)

// The scheduler takes a baseline's speed from its progress, so that must be the share of the iterations done.
func TestTheBaselineOfEveryKindRisesWithItsIterations(t *testing.T) {
	for _, kind := range []string{"actors", "raid", "weights", "plot", "reforge"} {
		t.Run(kind, func(t *testing.T) {
			stdout := recording(t, "../kinds/"+kind+".txt")
			var done []int
			finished := 0
			for line := range strings.Lines(string(stdout)) {
				if c, ok := parseCounters(strings.TrimSuffix(line, "\n")); ok {
					done = append(done, finished+c.done)
					if c.done == c.total {
						finished += c.total
					}
				}
			}
			seen, _ := follow(recording(t, "../kinds/"+kind+".simc"), stdout, 100)
			require.NotEmpty(t, done)
			require.Len(t, seen, len(done))
			for i, p := range seen {
				assert.InDelta(t, float64(done[i])/float64(finished), p.Baseline, 1e-9)
			}
		})
	}
}

func TestTheSetThatMeasuresTheBaselineCountsAsBaseline(t *testing.T) {
	tracker := newTracker(map[string]bool{report.BaselineSet: true}, nil)
	tracker.read("Baseline\t1\t2\t100\t100\t50.0\t1.0")
	assert.Equal(t, Progress{Baseline: 0.5}, tracker.Progress)
	tracker.read("Profileset\t" + report.BaselineSet + "\t2\t2\t50\t100\t50.0\t1.0")
	assert.Equal(t, Progress{Baseline: 0.75}, tracker.Progress)
	tracker.finish()
	assert.Equal(t, Progress{Baseline: 1}, tracker.Progress)
}
