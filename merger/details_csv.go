package merger

import (
	"bufio"
	"io"
	"slices"
	"strconv"
	"strings"
)

// HasWeights reports whether the sim measured stat weights.
func (r *Result) HasWeights() bool { return len(r.details.Weights) > 0 }

// HasPlots reports whether the sim has a plot or a reforge plot.
func (r *Result) HasPlots() bool { return len(r.details.Plots) > 0 }

// WriteWeightsCSV writes weights.csv: a row for each stat of each actor. What is unknown is an empty cell.
func (r *Result) WriteWeightsCSV(w io.Writer) error {
	out := bufio.NewWriterSize(w, writeBufferSize)
	printCells(out, "actor", "metric", "stat", "weight", "error", "relative")
	for _, actor := range r.details.Weights {
		for _, s := range actor.Stats {
			printCells(out, textCell(actor.Actor), textCell(actor.Metric), textCell(s.Stat), numberCell(&s.Value), numberCell(s.Error), numberCell(s.Relative))
		}
	}
	return out.Flush()
}

// WritePlotCSV writes plot.csv: a row for each point, with a column for each stat that any plot changes.
func (r *Result) WritePlotCSV(w io.Writer) error {
	var stats []string
	header := []string{"actor", "plot", "metric", "mean", "error"}
	for _, plot := range r.details.Plots {
		for _, stat := range plot.Stats {
			if !slices.Contains(stats, stat) {
				stats, header = append(stats, stat), append(header, textCell(stat))
			}
		}
	}
	out := bufio.NewWriterSize(w, writeBufferSize)
	printCells(out, header...)
	for _, plot := range r.details.Plots {
		for _, point := range plot.Points {
			row := []string{textCell(plot.Actor), textCell(strings.Join(plot.Stats, "/")), textCell(plot.Metric), numberCell(&point.Mean), numberCell(point.Error)}
			for _, stat := range stats {
				amount := 0.0
				if i := slices.Index(plot.Stats, stat); i >= 0 {
					amount = point.Amounts[i]
				}
				row = append(row, numberCell(&amount))
			}
			printCells(out, row...)
		}
	}
	return out.Flush()
}

func printCells(out *bufio.Writer, cells ...string) { printf(out, "%s\n", strings.Join(cells, ",")) }

func numberCell(x *float64) string {
	if x == nil {
		return ""
	}
	return strconv.FormatFloat(*x, 'f', -1, 64)
}
