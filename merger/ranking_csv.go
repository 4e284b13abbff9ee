package merger

import (
	"bufio"
	"errors"
	"io"
	"strconv"

	"github.com/simfleet/simfleet/internal/domain/ranking"
)

// HasRanking reports whether the sim has sets, or several actors.
func (r *Result) HasRanking() bool { return r.ranking.records+r.failed.records > 0 }

// WriteRankingCSV writes ranking.csv: the baseline, the sets or actors with the best first, and then
// the failed ones. Unlike data.csv, it says how far each can be trusted. What is unknown is an empty cell.
func (r *Result) WriteRankingCSV(w io.Writer) error {
	out := bufio.NewWriterSize(w, writeBufferSize)
	header := []string{"rank", "name", "state", "mark", "metric", "mean", "error", "gain_percent", "gain_error_percent", "iterations", "last_round", "note"}
	for _, scenario := range r.sim.Scenarios {
		for _, column := range []string{"mean", "error", "gain_percent", "gain_error_percent", "iterations"} {
			header = append(header, textCell(scenario.Name+":"+column))
		}
	}
	printCells(out, header...)
	base, metric := r.emptySummary().Baseline, textCell(r.sim.Metric)
	printRow := func(rank int, row ranking.Row, state string, hasGain bool) {
		note := ""
		if row.OptionIgnored {
			note = "option ignored"
		}
		cells := []string{
			countCell(rank), textCell(row.Name), state, markOf(row), metric, numberCell(&row.Mean), cellIf(!row.ErrorUnknown, row.Error),
			cellIf(hasGain, row.Gain), cellIf(hasGain && !row.GainErrorUnknown, row.GainError), countCell(row.Iterations), countCell(row.Round), note,
		}
		for _, in := range row.InScenarios() {
			cells = append(cells, numberCell(&in.Mean), cellIf(!in.ErrorUnknown, in.Error),
				cellIf(hasGain, in.Gain), cellIf(hasGain && !in.GainErrorUnknown, in.GainError), countCell(in.Iterations))
		}
		printCells(out, cells...)
	}
	if base != nil && !r.ofActors() {
		printRow(0, *base, "baseline", false)
	}
	var readErr error
	rank := 0
	for s := range r.rankedSets(&readErr) {
		state := "finished"
		if r.isReference(s) {
			state = "baseline"
		} else if s.Eliminated {
			state = "eliminated"
		}
		rank++
		printRow(rank, r.row(s, base), state, ranking.HasGains(base) && !r.isReference(s))
	}
	for f := range r.failedSets(&readErr) {
		cells := []string{"", textCell(f.Name), "failed", "", metric, "", "", "", "", "", "", textCell(truncate(f.Error))}
		printCells(out, append(cells, make([]string, len(header)-len(cells))...)...)
	}
	return errors.Join(readErr, out.Flush())
}

func markOf(row ranking.Row) string {
	switch {
	case row.Winner:
		return "winner"
	case row.Sidegrade:
		return "sidegrade"
	}
	return ""
}

func cellIf(known bool, x float64) string {
	if !known {
		return ""
	}
	return numberCell(&x)
}

// countCell is empty for 0.
func countCell(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}
