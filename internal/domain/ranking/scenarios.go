package ranking

import (
	"bufio"
	"fmt"
	"strconv"

	"github.com/simfleet/simfleet/internal/support/terminal"
)

// Scenario is one kind of fight in which every set was measured.
type Scenario struct {
	Name string `json:"name"`
	// Weight is its part in the score. The weights add up to 1.
	Weight float64 `json:"weight"`
}

// InScenario is a row's result in one scenario. Its figures are as in Row, and its gain is over the baseline in that scenario.
type InScenario struct {
	Scenario         string  `json:"scenario"`
	Mean             float64 `json:"mean"`
	Error            float64 `json:"error"`
	Gain             float64 `json:"gain"`
	GainError        float64 `json:"gain_error"`
	Iterations       int     `json:"iterations"`
	ErrorUnknown     bool    `json:"error_unknown,omitempty"`
	GainErrorUnknown bool    `json:"gain_error_unknown,omitempty"`
}

// InScenarios returns what r.Scenarios points to, or nil.
func (r Row) InScenarios() []InScenario {
	if r.Scenarios == nil {
		return nil
	}
	return *r.Scenarios
}

func (s Summary) printScenarioBaselines(out *bufio.Writer) {
	printf(out, "Baseline %s:\n", terminal.Printable(s.Baseline.Name))
	for i, base := range s.Baseline.InScenarios() {
		meanError := "± " + s.figure(base.Error)
		if base.ErrorUnknown {
			meanError = "(error unknown)"
		}
		printf(out, "  %s, weight %.3g%%: %s %s %s (%d iterations)\n", terminal.Printable(base.Scenario), 100*s.Scenarios[i].Weight,
			s.figure(base.Mean), meanError, terminal.Printable(s.Metric), base.Iterations)
	}
}

// scoreHeader and scoreCells are a table's header and lines in a sim with scenarios. They have no mean, which is of no fight.
func (s Summary) scoreHeader() cells {
	header := cells{"#", "score", "error"}
	for _, scenario := range s.Scenarios {
		header = append(header, terminal.Printable(scenario.Name))
	}
	return append(header, "iterations", "round", Noun(s.OfActors))
}

func scoreCells(place int, row Row) cells {
	line := cells{strconv.Itoa(place), fmt.Sprintf("%+.2f%%", row.Gain), gainErrorCell(row.GainError, row.GainErrorUnknown)}
	for _, in := range row.InScenarios() {
		line = append(line, fmt.Sprintf("%+.2f%% %s", in.Gain, gainErrorCell(in.GainError, in.GainErrorUnknown)))
	}
	return append(line, strconv.Itoa(row.Iterations), roundCell(row), nameCell(row))
}
