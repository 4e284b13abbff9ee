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
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/support/terminal"
)

const (
	barSteps = 1000
	// barColumns is the room of the bar and its percentage. A terminal of fewer
	// than leastColumns would have none left for words.
	barColumns   = 32
	leastColumns = 60
	// lineEvery is how often plain lines repeat while only the numbers change.
	lineEvery = 5 * time.Second
)

// progress shows a live sim: as a bar on a terminal that is wide enough, and as plain lines elsewhere.
type progress struct {
	w     io.Writer
	every time.Duration

	bar      *progressbar.ProgressBar
	terminal int

	last    api.Status
	printed time.Time
}

func newProgress(w io.Writer) *progress {
	p := &progress{w: w, every: time.Second}
	if filtered, ok := w.(*output); ok {
		w = filtered.raw // describe makes the bar's text printable
	}
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.every, p.terminal = 250*time.Millisecond, int(file.Fd())
		p.bar = progressbar.NewOptions(barSteps,
			progressbar.OptionSetWriter(w), progressbar.OptionSetWidth(20), progressbar.OptionUseANSICodes(true),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false), progressbar.OptionShowDescriptionAtLineEnd())
	}
	return p
}

func (p *progress) show(s api.Status) {
	text := describe(s, time.Now())
	if columns, _, err := term.GetSize(p.terminal); p.bar != nil && err == nil && columns >= leastColumns {
		p.bar.Describe(fit(text, columns-barColumns))            // a line that wraps cannot be redrawn
		_ = p.bar.Set(min(int(s.Progress*barSteps), barSteps-1)) // fails only if the terminal has gone
		return
	}
	if s.State != p.last.State || s.Note != p.last.Note || time.Since(p.printed) >= lineEvery {
		p.close()
		fmt.Fprintf(p.w, "%3.0f%% %s\n", 100*s.Progress, text)
		p.last, p.printed = s, time.Now()
	}
}

func (p *progress) close() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}

// fit cuts text to a number of columns, of which some characters take two.
func fit(text string, columns int) string {
	for characters := uniseg.NewGraphemes(text); characters.Next(); {
		if columns -= characters.Width(); columns < 0 {
			start, _ := characters.Positions()
			return text[:start]
		}
	}
	return text
}

// describe says in a line where a sim stands.
func describe(s api.Status, now time.Time) string {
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
	add(!active, string(s.State))
	add(s.QueuePosition > 0, fmt.Sprintf("position %d", s.QueuePosition))
	add(s.State == sim.Queued && !s.ExpectedStart.IsZero(), fmt.Sprintf("starts in about %s", until(s.ExpectedStart)))
	add(active && s.Options.Smart, fmt.Sprintf("round %d", s.Round))
	add(active && s.RoundSets > 0, fmt.Sprintf("%d/%d sets", s.RoundSetsDone, s.RoundSets))
	add(active, fmt.Sprintf("%d running", running))
	add(!s.State.Ended() && !s.ExpectedFinish.IsZero(), fmt.Sprintf("about %s left", until(s.ExpectedFinish)))
	add(s.Reason != "", s.Reason)
	add(s.Note != "", s.Note)
	return terminal.Printable(strings.Join(parts, ", "))
}
