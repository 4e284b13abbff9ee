// Package samples has the form in which one sim's results of its sets count again in another.
package samples

import (
	"github.com/simfleet/simfleet/internal/domain/choice"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/report"
)

// Purpose says why samples were taken, which decides where they may count again.
// Samples by which a set was chosen are likely to be lucky ones. The values are stored.
type Purpose int

const (
	// Plain samples are from a plain sim, in which luck does not decide how many a set gets.
	Plain Purpose = iota
	// Selecting samples are from a race, or from the first phase of a search.
	Selecting
	// Contending samples are from the race among a search's best combinations.
	Contending
	// Final samples gave a search's winner its figure. No search chooses by them.
	Final
)

// Run pools all runs that one sim made of one set for one purpose.
type Run struct {
	Purpose Purpose
	// Result has no offset in its error.
	Result report.Set
	// Effective is as in stats.Runs.
	Effective float64
}

// Collection is samples of a sim's sets: those that it has taken itself, or those that it reuses.
type Collection struct {
	// Each visits the sets that have samples, always in the same order. A set comes once for each sim that ran it.
	Each func(visit func(set int, runs []Run) error) error
	// Scatter is what comparing the runs showed before they were pooled.
	Scatter stats.Scatter
	// MetricTitle is SimC's long name for the sets' metric, and Warnings are what it said while it ran them.
	MetricTitle string
	Warnings    []string
	// Combinations are sets that earlier searches have tried. They are numbered after those with which the search opens.
	Combinations []choice.Combination
	// Contenders are the sets that a search chose for its race, ascending. Reused
	// samples have them only if that search was of the same space, and at least as thorough.
	Contenders []int
}
