package process

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

const (
	// maxLine bounds a line. Its tail is kept too, where a progress line has its counters.
	maxLine = 16 << 10
	lineGap = "[...]"
)

// headTail keeps the head and the tail of what it is given, in memory proportional to limit.
type headTail struct {
	limit      int
	head, tail []byte
	total      int64
}

func (c *headTail) add(p []byte) {
	c.total += int64(len(p))
	n := min(len(p), c.limit/2-len(c.head))
	c.head, p = append(c.head, p[:n]...), p[n:]

	keep := c.limit - c.limit/2
	c.tail = append(c.tail, p[max(0, len(p)-keep):]...)
	if len(c.tail) > 2*keep {
		c.tail = c.tail[:copy(c.tail, c.tail[len(c.tail)-keep:])]
	}
}

// join returns at most limit bytes, with gap in place of whatever did not fit.
func (c *headTail) join(gap string) []byte {
	if c.total <= int64(c.limit) {
		return slices.Concat(c.head, c.tail)
	}
	room := c.limit - len(c.head)
	gap = gap[:min(len(gap), room)]
	return slices.Concat(c.head, []byte(gap), c.tail[len(c.tail)-room+len(gap):])
}

func (c *headTail) reset() {
	c.head, c.tail, c.total = c.head[:0], c.tail[:0], 0
}

// logGap stands for the middle of a log that is too long.
func logGap(total int64) string {
	return fmt.Sprintf("\n[the middle of this log of %d bytes is left out]\n", total)
}

// lineWriter cuts a stream into lines of valid UTF-8.
type lineWriter struct {
	line headTail
	emit func(line string)
}

func newLineWriter(emit func(string)) lineWriter {
	return lineWriter{line: headTail{limit: maxLine}, emit: emit}
}

// Write implements io.Writer. A carriage return ends only a parallel progress
// line: anywhere else it may be part of a set's name.
func (w *lineWriter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		i := bytes.IndexAny(rest, "\r\n")
		if i < 0 {
			w.line.add(rest)
			break
		}
		w.line.add(rest[:i])
		if rest[i] == '\n' || bytes.HasPrefix(w.line.head, []byte(parallelPrefix)) {
			w.endLine()
		} else {
			w.line.add(rest[i : i+1])
		}
		rest = rest[i+1:]
	}
	return len(p), nil
}

// flush emits a last line that has no end.
func (w *lineWriter) flush() {
	if w.line.total > 0 {
		w.endLine()
	}
}

func (w *lineWriter) endLine() {
	line := strings.TrimSuffix(string(w.line.join(lineGap)), "\r")
	w.line.reset()
	w.emit(strings.ToValidUTF8(line, "\uFFFD"))
}
