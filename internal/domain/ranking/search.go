package ranking

import (
	"bufio"
	"fmt"
	"math/big"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/simfleet/simfleet/internal/support/terminal"
)

// Search is what a search has found beyond its ranking. Its differences are in percent of the best
// combination's mean, and negative where they are for the worse. Errors are half-widths of 95% intervals.
type Search struct {
	// Scope says in a sentence how much of the space was simulated.
	Scope     string `json:"scope"`
	Simulated int    `json:"simulated"`
	// Possible is the number of legal combinations in decimal, since it can be too large for a JSON reader's numbers.
	Possible string `json:"possible"`
	// Best names the choices of the best combination.
	Best      []string      `json:"best"`
	RunnersUp []Alternative `json:"runners_up"`
	// Swaps has the best combination with one group changed, best first. TotalSwaps counts them all, listed or not.
	Swaps      []Alternative `json:"swaps"`
	TotalSwaps int           `json:"total_swaps"`
}

// Alternative is a combination, told by how it differs from the best.
type Alternative struct {
	// Set is its name in the ranking, if it was simulated.
	Set string `json:"set,omitempty"`
	// Takes and Drops name the choices that it has and the best has not, and the reverse.
	Takes      []string `json:"takes,omitempty"`
	Drops      []string `json:"drops,omitempty"`
	Difference float64  `json:"difference"`
	Error      float64  `json:"error"`
	// Measured says that the difference comes from runs of this very combination. Otherwise it is the model's estimate.
	Measured bool `json:"measured"`
}

// SearchScope says what a search's result is the best of. atMost says that possible is an upper bound.
func SearchScope(simulated int, possible *big.Int, atMost, whole bool) string {
	if whole {
		return fmt.Sprintf("This is the best of all %s combinations.", Combinations(possible, false))
	}
	return fmt.Sprintf("This is the best that was found, from %s simulated combinations of %s possible. A better one may exist.",
		humanize.Comma(int64(simulated)), Combinations(possible, atMost))
}

// Combinations writes a number of combinations for a reader: in full up to twelve digits, and else as a power of ten.
func Combinations(n *big.Int, atMost bool) string {
	const mostDigits = 12
	text := humanize.BigComma(new(big.Int).Set(n))
	if digits := n.String(); len(digits) > mostDigits {
		text = fmt.Sprintf("%c.%c × 10^%d", digits[0], digits[1], len(digits)-1)
	}
	if atMost {
		return "at most " + text
	}
	return text
}

// print does nothing if s is nil.
func (s *Search) print(out *bufio.Writer) {
	if s == nil {
		return
	}
	printf(out, "%s\n", s.Scope)
	if len(s.Best) > 0 {
		printf(out, "\nThe best combination takes:\n")
	}
	for _, name := range s.Best {
		printf(out, "  %s\n", terminal.Printable(name))
	}
	printAlternatives(out, "Runners-up", s.RunnersUp)
	printAlternatives(out, "Single swaps", s.Swaps)
	printRemainder(out, s.TotalSwaps-len(s.Swaps))
}

func printAlternatives(out *bufio.Writer, title string, list []Alternative) {
	if len(list) > 0 {
		printf(out, "\n%s, against the best combination:\n", title)
	}
	for _, a := range list {
		source := "estimated"
		if a.Measured {
			source = "measured"
		}
		var parts []string
		if len(a.Takes) > 0 {
			parts = append(parts, "with "+strings.Join(a.Takes, ", "))
		}
		if len(a.Drops) > 0 {
			parts = append(parts, "without "+strings.Join(a.Drops, ", "))
		}
		if len(parts) == 0 {
			parts = []string{a.Set}
		}
		printf(out, "  %+7.2f%%  ±%.2f%%  %-9s  %s\n", a.Difference, a.Error, source, terminal.Printable(strings.Join(parts, "; ")))
	}
}
