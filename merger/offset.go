package merger

import (
	"cmp"
	"fmt"
	"math"

	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/report"
)

// offsetAdditions tells in data.json what the comparison of equal runs has shown. It is left out if too few were compared.
type offsetAdditions struct {
	// Percent is the deviation of one thread's offset, or 0 if the runs agreed within their own errors.
	Percent     float64 `json:"percent"`
	Comparisons int     `json:"comparisons"`
}

func (p piece) run() stats.Runs {
	if p.effective > 0 {
		return stats.Runs{Sample: p.set.Sample, Effective: p.effective}
	}
	return stats.RunOf(p.set.Iterations, p.set.Sample)
}

// measureOffset compares the equal runs of the sets and of the baseline. Deterministic runs are the same by design.
func (m *Merger) measureOffset(r *Result) error {
	if len(m.sim.Scenarios) > 0 {
		return m.prepareScoring(r)
	}
	if m.sim.Deterministic {
		return nil
	}
	only := make([]stats.Comparer, 1)
	if m.sim.Reused != nil {
		only[0].Scatter = m.sim.Reused.Scatter.Clone()
	}
	if err := m.compareSets(only, m.readPieces); err != nil {
		return err
	}
	compared := &only[0]
	amongSets := compared.Scatter.Offset()
	for _, piece := range r.baselinePieces {
		if piece.run.N > 0 && !m.sim.ByActors { // whose pieces are of different actors
			compared.Add(stats.BaselineGroup, piece.run)
			r.baselineRuns = r.baselineRuns.Add(piece.run)
		}
	}
	r.scatter, r.offset = compared.Scatter, compared.Scatter.Offset()
	r.setsOffset = m.offsetOfSets(amongSets, r.scatter)
	return nil
}

// compareSets gives each run of a set, as read returns them, to the Comparer of its scenario.
func (m *Merger) compareSets(compared []stats.Comparer, read func(set int) ([]piece, error)) error {
	for index, repeated := range m.repeated {
		if !repeated {
			continue
		}
		pieces, err := read(index)
		if err != nil {
			return err
		}
		for _, p := range pieces {
			if round, comparable := p.comparedIn(); comparable {
				compared[p.scenario].Add(stats.Group{Set: index, Round: round}, p.run())
			}
		}
	}
	return nil
}

// offsetOfSets is the offset in the sets' errors, given that among the sets alone and the scatter of all runs.
func (m *Merger) offsetOfSets(amongSets float64, all stats.Scatter) float64 {
	// A race took its winners to the final error by what the sets alone showed. The baseline's
	// runs came later, and overrule that only if they clearly show an offset that the race missed.
	if m.sim.Race != nil && (amongSets > 0 || !all.Clear()) {
		return amongSets
	}
	return all.Offset()
}

// withOffset adds to a pooled set's error what its runs leave of the offset.
func withOffset(set report.Set, pieces []piece, offset float64) (report.Set, error) {
	var runs stats.Runs
	for _, p := range pieces {
		runs = runs.Add(p.run())
	}
	return set.WithOffset(runs.OffsetStdDev(offset))
}

// baselineFigures are the baseline's in the sim's metric, with the offset in the deviation of the mean.
func (r *Result) baselineFigures() (report.Figures, bool) {
	figures, known := r.baseline.Report.BaselineFigures(r.sim.Metric)
	figures.MeanStdDev = math.Hypot(figures.MeanStdDev, r.baselineRuns.OffsetStdDev(r.offset))
	return figures, known
}

// baselineError is the change to the baseline's report that the offset calls for.
func (r *Result) baselineError() (_ report.BaselineError, err error) {
	if r.offset == 0 {
		return report.BaselineError{}, nil
	}
	change := report.BaselineError{Metric: r.sim.Metric, MeanStdDev: map[int]float64{}}
	if actors := cmp.Or(r.actors, r); actors.ofActors() {
		player := actors.playerIndex()
		for s := range actors.rankedSets(&err) {
			if len(s.inScenarios) > 0 { // The report's players are those of the first.
				s.set = s.inScenarios[0]
			}
			change.MeanStdDev[player(s)] = s.set.Figures.MeanStdDev
		}
	} else if figures, known := r.baselineFigures(); known {
		change.MeanStdDev[r.baseline.Report.Player] = figures.MeanStdDev
	}
	return change, err
}

func (r *Result) offsetAdditions() *offsetAdditions {
	if !r.scatter.Measured() {
		return nil
	}
	return &offsetAdditions{Percent: 100 * r.offset, Comparisons: r.scatter.Comparisons()}
}

// offsetNotice says how large the offset is, if there clearly is one.
func (r *Result) offsetNotice() []string {
	if !r.scatter.Clear() {
		return nil
	}
	notice := fmt.Sprintf("Equal SimC runs differed more than SimC's errors say: a run on one thread is off by up to ±%.2g%%, "+
		"however many iterations it has. The errors shown include this.", 100*stats.Z95*r.offset)
	if r.sim.Race == nil && r.sim.Sets > 0 && (r.sim.ByActors || !r.ofActors()) {
		notice += " A smart sim averages it out of its winners and its baseline."
	}
	return []string{notice}
}
