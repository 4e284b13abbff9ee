package input

import (
	"bytes"
	"encoding/binary"
	"errors"
	"iter"
	"sync/atomic"

	"github.com/simfleet/simfleet/internal/support/spill"
)

const (
	numberSize = 8
	// readAhead suits a caller that goes through the sets in order, and costs little if it does not.
	readAhead = 8 << 10
)

// numberList is a list of numbers that is on disk if it is long.
type numberList struct {
	spill.Buffer
	scratch [numberSize]byte
}

func (l *numberList) add(n int64) {
	binary.LittleEndian.PutUint64(l.scratch[:], uint64(n))
	_, _ = l.Write(l.scratch[:]) // Flush reports a failure
}

func decodeNumber(data []byte) int64 { return int64(binary.LittleEndian.Uint64(data)) }

// table is a list of texts that is on disk if it is large. An entry is written in parts, and then ended.
type table struct {
	text spill.Buffer
	ends numberList // the offset in text at which each entry ends
}

func (t *table) write(part []byte) { _, _ = t.text.Write(part) } // flush reports a failure
func (t *table) endEntry()         { t.ends.add(t.text.Len()) }
func (t *table) len() int          { return int(t.ends.Len() / numberSize) }
func (t *table) flush() error      { return errors.Join(t.text.Flush(), t.ends.Flush()) }
func (t *table) close() error      { return errors.Join(t.text.Close(), t.ends.Close()) }

func (t *table) usage() spill.Usage { return t.text.Usage().Plus(t.ends.Usage()) }

// firstError keeps the first error that any goroutine gives it.
type firstError struct{ first atomic.Pointer[error] }

func (e *firstError) set(err error) { e.first.CompareAndSwap(nil, &err) }

func (e *firstError) get() error {
	if err := e.first.Load(); err != nil {
		return *err
	}
	return nil
}

// tableReader reads a flushed table. What it cannot read comes back empty, and the reason goes to failure.
// The bytes that it returns must not be changed, and are valid until it is used again.
type tableReader struct {
	text, ends spill.Window
	failure    *firstError
}

func (t *table) reader(readAhead int64, failure *firstError) tableReader {
	return tableReader{t.text.Window(readAhead), t.ends.Window(readAhead), failure}
}

// bounds returns the offsets at which an entry's text starts and ends.
func (r *tableReader) bounds(entry int) (from, to int64) {
	ends, err := r.ends.Range(int64(max(entry-1, 0))*numberSize, int64(entry+1)*numberSize)
	switch {
	case err != nil:
		r.failure.set(err)
		return 0, 0
	case entry == 0:
		return 0, decodeNumber(ends)
	}
	return decodeNumber(ends), decodeNumber(ends[numberSize:])
}

func (r *tableReader) read(from, to int64) []byte {
	text, err := r.text.Range(from, to)
	if err != nil {
		r.failure.set(err)
	}
	return text
}

// linePart is a line with its line feed, or up to bufferSize bytes of a line that is longer than that.
type linePart struct {
	text []byte
	// first is true if the part starts its line.
	first bool
}

func (p linePart) last() bool { return p.text[len(p.text)-1] == '\n' }

// lineParts yields the lines of an entry. A long line comes in parts, so that no caller has to hold it.
func (r *tableReader) lineParts(entry int) iter.Seq[linePart] {
	return func(yield func(linePart) bool) {
		first := true
		for from, to := r.bounds(entry); from < to; {
			block := r.read(from, min(to, from+bufferSize))
			if len(block) == 0 {
				return
			}
			if end := bytes.LastIndexByte(block, '\n'); end >= 0 {
				block = block[:end+1]
			}
			from += int64(len(block))
			for text := range bytes.Lines(block) {
				part := linePart{text, first}
				if !yield(part) {
					return
				}
				first = part.last()
			}
		}
	}
}
