package standin

import (
	"fmt"
	"strings"
	"time"
)

const barWidth = 20

// tick is the state of a phase at one progress line. On the last, done equals total.
type tick struct {
	done, total int
	estimate    runningError
	elapsed     time.Duration
}

// progressBar prints the progress of phases that run one after another.
type progressBar struct {
	console *console
	// tabs selects progressbar_type=1, the form for programs.
	tabs          bool
	phase, phases int
	label, name   string
}

func (b *progressBar) begin(label, name string) {
	b.phase, b.label, b.name = b.phase+1, label, name
}

// update does nothing on a nil bar.
func (b *progressBar) update(p phase, t tick) {
	if b == nil {
		return
	}
	seconds := max(t.elapsed.Seconds(), 1e-6)
	rate := float64(t.done) / seconds / float64(p.threads)
	if !b.tabs {
		end := "\r"
		if t.done == t.total {
			end = "\n"
		}
		b.console.printf("Generating %s %d/%d %s %d/%d %.3f%s",
			strings.TrimSpace(b.label+": "+b.name), b.phase, b.phases, drawBar(t.done, t.total), t.done, t.total, rate, end)
		return
	}

	line := b.label
	if b.name != "" {
		line += "\t" + b.name
	}
	line += fmt.Sprintf("\t%d\t%d\t%d\t%d\t%.3f", b.phase, b.phases, t.done, t.total, rate)
	if p.targetError > 0 {
		line += fmt.Sprintf("\t%.3f\t%.3f", t.estimate.shown, t.estimate.percent)
	}
	if t.done == t.total {
		b.console.printf("%s\t%.3f\n", line, seconds)
		return
	}
	whole := seconds * float64(t.total) / float64(t.done)
	left := max(whole-seconds, 0)
	line += fmt.Sprintf("\t%.3f", left)
	if b.phase > 1 {
		line += fmt.Sprintf("\t%.0fs", left+whole*float64(b.phases-b.phase))
	}
	b.console.printf("%s\n", line)
}

// parallelBar prints the progress of sets that run side by side.
type parallelBar struct {
	console                *console
	workers, threads, sets int
	started                time.Time
}

func newParallelBar(c *console, workers, threads, sets int) parallelBar {
	return parallelBar{c, workers, threads, sets, time.Now()}
}

func (b parallelBar) update(count int) {
	elapsed := time.Since(b.started).Seconds()
	each := elapsed / float64(max(count, 1))
	b.console.printf("Profilesets (%d*%d): %d/%d %s avg=%.3fs done=%.0fs left=%.0fs     \r",
		b.workers, b.threads, count, b.sets, drawBar(count, b.sets), each, elapsed, each*float64(b.sets-count))
}

func drawBar(done, total int) string {
	filled := min(max(barWidth*done/max(total, 1), 1), barWidth)
	return "[" + strings.Repeat("=", filled-1) + ">" + strings.Repeat(".", barWidth-filled) + "]"
}
