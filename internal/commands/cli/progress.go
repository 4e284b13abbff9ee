package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/rivo/uniseg"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/support/terminal"
)

const (
	barSteps = 1000
	// barColumns is the width of the bar with its percentage. A terminal narrower than
	// minColumns has too little room left for text, and gets plain lines.
	barColumns = 32
	minColumns = 60
	// lineInterval is how often plain lines repeat while only the numbers change.
	lineInterval = 5 * time.Second
	// barWidth is the width of the bar alone.
	barWidth = 20
	// barPollInterval is how often the status is fetched for a bar, and linePollInterval for plain lines.
	barPollInterval  = 250 * time.Millisecond
	linePollInterval = time.Second
)

// progress shows a live sim: as a bar on a terminal that is wide enough, and as plain lines elsewhere.
type progress struct {
	w            io.Writer
	pollInterval time.Duration

	bar        *progressbar.ProgressBar
	terminalFD int

	last      api.Status
	printedAt time.Time
}

func newProgress(w io.Writer) *progress {
	p := &progress{w: w, pollInterval: linePollInterval}
	if filtered, ok := w.(*safeWriter); ok {
		w = filtered.raw // statusLine makes the bar's text printable
	}
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.pollInterval, p.terminalFD = barPollInterval, int(file.Fd())
		p.bar = progressbar.NewOptions(barSteps,
			progressbar.OptionSetWriter(w), progressbar.OptionSetWidth(barWidth), progressbar.OptionUseANSICodes(true),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false), progressbar.OptionShowDescriptionAtLineEnd())
	}
	return p
}

func (p *progress) show(s api.Status) {
	text := statusLine(s, time.Now())
	if columns, _, err := term.GetSize(p.terminalFD); p.bar != nil && err == nil && columns >= minColumns {
		p.bar.Describe(truncateToWidth(text, columns-barColumns)) // a line that wraps cannot be redrawn
		_ = p.bar.Set(min(int(s.Progress*barSteps), barSteps-1))  // fails only if the terminal has gone
		return
	}
	if s.State != p.last.State || s.Note != p.last.Note || time.Since(p.printedAt) >= lineInterval {
		p.close()
		fmt.Fprintf(p.w, "%3.0f%% %s\n", 100*s.Progress, text)
		p.last, p.printedAt = s, time.Now()
	}
}

func (p *progress) close() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}

// truncateToWidth cuts text to fit a number of terminal columns. Some characters take two.
func truncateToWidth(text string, columns int) string {
	for characters := uniseg.NewGraphemes(text); characters.Next(); {
		if columns -= characters.Width(); columns < 0 {
			start, _ := characters.Positions()
			return text[:start]
		}
	}
	return text
}

// statusLine describes a sim's state and progress in one line.
func statusLine(s api.Status, now time.Time) string {
	until := func(t time.Time) time.Duration { return max(t.Sub(now), time.Second).Round(time.Second) }
	var parts []string
	add := func(given bool, part string) {
		if given {
			parts = append(parts, part)
		}
	}
	running := 0
	for _, a := range s.Attempts {
		if a.Running {
			running++
		}
	}
	active := s.State == sim.Running
	add(!active && !reasonNamesState(s), string(s.State))
	add(s.QueuePosition > 0, fmt.Sprintf("position %d", s.QueuePosition))
	add(s.State == sim.Queued && !s.ExpectedStart.IsZero(), fmt.Sprintf("starts in about %s", until(s.ExpectedStart)))
	add(active && s.Options.Smart && s.Round > 0, fmt.Sprintf("round %d", s.Round))
	add(active && s.RoundSets > 0, fmt.Sprintf("%d/%d %ss", s.RoundSetsDone, s.RoundSets, ranking.Noun(s.Actors > 0)))
	add(active, fmt.Sprintf("%d running", running))
	add(!s.State.Ended() && !s.ExpectedFinish.IsZero(), fmt.Sprintf("about %s left", until(s.ExpectedFinish)))
	add(s.Reason != "", s.Reason)
	add(s.Note != "", s.Note)
	return terminal.Printable(strings.Join(parts, ", "))
}

// reasonNamesState reports whether a sim's reason needs no state before it, as with "cancelled on request".
func reasonNamesState(s api.Status) bool { return strings.HasPrefix(s.Reason, string(s.State)+" ") }
