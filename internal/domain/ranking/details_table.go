package ranking

import (
	"bufio"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/simfleet/simfleet/internal/support/terminal"
)

// maxPrintedPoints is how many points of a plot are printed.
const maxPrintedPoints = 11

// print writes nothing for nil.
func (d *Details) print(out *bufio.Writer) {
	if d == nil {
		return
	}
	printAbilities(out, d.Abilities)
	for _, w := range d.Weights {
		w.print(out)
	}
	for _, p := range d.Plots {
		p.print(out)
	}
	if d.Partial {
		printf(out, "\nFurther stat weights and plots are in weights.csv and plot.csv.\n")
	}
}

func printAbilities(out *bufio.Writer, abilities []Ability) {
	if len(abilities) == 0 {
		return
	}
	rows := [][]string{{"damage", "per fight", "ability"}}
	for _, a := range abilities {
		name := a.Name
		if a.Pet != "" {
			name += " (" + a.Pet + ")"
		}
		rows = append(rows, []string{fmt.Sprintf("%.1f%%", a.Percent), fmt.Sprintf("%.1f", a.Executes), name})
	}
	printf(out, "\nTop abilities:\n")
	printColumns(out, rows)
}

func (w Weights) print(out *bufio.Writer) {
	unit := w.Metric + " for each point"
	if w.Normalized {
		unit = w.Metric + ", as SimC normalized them"
	}
	printf(out, "\n%s\n", terminal.Printable(fmt.Sprintf("Stat weights of %s, in %s; errors at 95%% confidence:", w.Actor, unit)))
	largest := 0.0
	for _, weight := range w.Stats {
		largest = max(largest, math.Abs(weight.Value))
	}
	decimals := 3
	if largest < 0.1 { // as for deaths
		decimals = 6
	}
	rows := [][]string{{"weight", "error", "", "stat"}}
	for _, weight := range w.Stats {
		relative := ""
		if weight.Relative != nil {
			rows[0][2], relative = "relative to "+w.MainStat, fmt.Sprintf("%.2f", *weight.Relative)
		}
		rows = append(rows, []string{strconv.FormatFloat(weight.Value, 'f', decimals, 64), errorText(weight.Error, decimals), relative, weight.Stat})
	}
	printColumns(out, rows)
	if w.Pawn != "" {
		printf(out, "  %s\n", terminal.Printable(w.Pawn))
	}
}

// print shows a long plot by its ends, its highest and lowest points, and points spread evenly between.
func (p Plot) print(out *bufio.Writer) {
	if len(p.Points) == 0 {
		return
	}
	printf(out, "\n%s\n", terminal.Printable(fmt.Sprintf("Plot of %s over %s; errors at 95%% confidence:", p.Actor, strings.Join(p.Stats, ", "))))
	highest, lowest := 0, 0
	for i, point := range p.Points {
		if point.Mean > p.Points[highest].Mean {
			highest = i
		}
		if point.Mean < p.Points[lowest].Mean {
			lowest = i
		}
	}
	shown := []int{highest, lowest}
	for i := range maxPrintedPoints {
		shown = append(shown, i*(len(p.Points)-1)/(maxPrintedPoints-1))
	}
	shown = slices.Compact(slices.Sorted(slices.Values(shown)))
	decimals := 1
	if math.Abs(p.Points[highest].Mean) < smallMetric {
		decimals = 3
	}
	rows := [][]string{slices.Concat(p.Stats, []string{p.Metric, "error", ""})}
	for _, i := range shown {
		var row []string
		for _, amount := range p.Points[i].Amounts {
			row = append(row, fmt.Sprintf("%+g", amount))
		}
		rows = append(rows, append(row, strconv.FormatFloat(p.Points[i].Mean, 'f', decimals, 64), errorText(p.Points[i].Error, decimals), ""))
	}
	printColumns(out, rows)
	if more := len(p.Points) - len(shown); more > 0 {
		printf(out, "  ... and %d more in plot.csv\n", more)
	}
}

func errorText(e *float64, decimals int) string {
	if e == nil {
		return unknown
	}
	return "±" + strconv.FormatFloat(*e, 'f', decimals, 64)
}

// printColumns aligns each cell but a row's last to the right, and leaves out columns that are empty.
func printColumns(out *bufio.Writer, rows [][]string) {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(terminal.Printable(cell)))
		}
	}
	for _, row := range rows {
		for i, cell := range row {
			switch cell = terminal.Printable(cell); {
			case widths[i] == 0:
			case i == len(row)-1:
				printf(out, "  %s", cell)
			default:
				printf(out, "  %*s", widths[i], cell)
			}
		}
		printf(out, "\n")
	}
}
