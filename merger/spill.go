package merger

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"slices"
	"sync"

	"github.com/simfleet/simfleet/internal/support/packed"
)

// Spill is empty storage for what is too much to keep in memory, such as a temporary *os.File. The merger writes
// it from the start to the end, and uses it in every long loop: a Spill that begins to fail stops the merge.
type Spill interface {
	io.Writer
	io.ReaderAt
}

// extent is where the spill has one record. The zero value is no record.
type extent struct{ offset, size int }

// section is a run of records that are read in order. Each starts with its size.
type section struct {
	spill io.ReaderAt
	extent
	records int
}

// spillWriter appends records to a Spill. They can be read after the next flush, which also reports any error.
type spillWriter struct {
	spill Spill
	out   *bufio.Writer
	size  int
}

func newSpillWriter(spill Spill) *spillWriter {
	if spill == nil {
		spill = &memorySpill{}
	}
	return &spillWriter{spill: spill, out: bufio.NewWriterSize(spill, writeBufferSize)}
}

// buffer is an empty slice on which to build the next record.
func (w *spillWriter) buffer() []byte { return w.out.AvailableBuffer() }

func (w *spillWriter) add(record []byte) extent {
	at := extent{w.size, len(record)}
	_, _ = w.out.Write(record) // out keeps the error for flush
	w.size += len(record)
	return at
}

// Write lets addText count what is added.
func (w *spillWriter) Write(p []byte) (int, error) {
	w.size += len(p)
	return w.out.Write(p)
}

// addText adds all that write writes, and returns a reader of it.
func (w *spillWriter) addText(write func(io.Writer) error) (*io.SectionReader, error) {
	start := w.size
	if err := write(w); err != nil {
		return nil, err
	}
	return io.NewSectionReader(w.spill, int64(start), int64(w.size-start)), w.flush()
}

func (w *spillWriter) flush() error { return w.out.Flush() }

func (w *spillWriter) read(at extent) (packed.Reader, error) {
	record := make([]byte, at.size)
	if n, err := w.spill.ReadAt(record, int64(at.offset)); n < len(record) {
		return nil, fmt.Errorf("read the spill: %w", err)
	}
	return record, nil
}

// newSection starts a section. Until it is whole, nothing else may be added to the spill.
func (w *spillWriter) newSection() section {
	return section{spill: w.spill, extent: extent{offset: w.size}}
}

func (w *spillWriter) addTo(s *section, record []byte) {
	w.add(binary.AppendUvarint(w.buffer(), uint64(len(record))))
	w.add(record)
	s.size = w.size - s.offset
	s.records++
}

// readSection yields a section's records, each valid until the next. An error ends it, and is stored in failure.
func readSection[T any](s section, unpack func(*packed.Reader) T, failure *error) iter.Seq[T] {
	return func(yield func(T) bool) {
		in := bufio.NewReaderSize(io.NewSectionReader(s.spill, int64(s.offset), int64(s.size)), min(s.size, writeBufferSize))
		var buffer []byte
		var record packed.Reader
		for range s.records {
			size, err := binary.ReadUvarint(in)
			if err == nil {
				buffer = slices.Grow(buffer[:0], int(size))[:size]
				_, err = io.ReadFull(in, buffer)
			}
			if err != nil {
				*failure = fmt.Errorf("read the spill: %w", err)
				return
			}
			if record = buffer; !yield(unpack(&record)) {
				return
			}
		}
	}
}

// memorySpill is the Spill of a sim that has none. It is kept in pages, so that growing copies nothing.
type memorySpill struct {
	mu    sync.RWMutex
	pages [][]byte
}

const memoryPageSize = 64 << 10

func (s *memorySpill) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for rest := p; len(rest) > 0; {
		if len(s.pages) == 0 || len(s.pages[len(s.pages)-1]) == memoryPageSize {
			s.pages = append(s.pages, make([]byte, 0, memoryPageSize))
		}
		last := &s.pages[len(s.pages)-1]
		n := min(len(rest), memoryPageSize-len(*last))
		*last, rest = append(*last, rest[:n]...), rest[n:]
	}
	return len(p), nil
}

func (s *memorySpill) ReadAt(p []byte, offset int64) (int, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	n := 0
	for n < len(p) {
		page, within := (int(offset)+n)/memoryPageSize, (int(offset)+n)%memoryPageSize
		if page >= len(s.pages) || within >= len(s.pages[page]) {
			return n, io.EOF
		}
		n += copy(p[n:], s.pages[page][within:])
	}
	return n, nil
}
