// Package spill keeps data of any size in bounded memory: what does not fit goes to a temporary file.
package spill

import (
	"bytes"
	"errors"
	"io"
	"os"
)

// MemoryLimit is the most that a Buffer keeps in memory.
const MemoryLimit = 256 << 10

// Buffer is written, then flushed, and can then be read by many goroutines at once. The zero value is empty.
// After a failed write, every write and Flush return that error, so it is enough to check Flush.
//
// The file is unlinked from the start, so it cannot outlive the process. Close frees it. So does the garbage
// collector, as for any os.File.
type Buffer struct {
	file *os.File
	// tail is what has not been written to the file. Without a file, that is everything.
	tail []byte
	size int64
	err  error
}

func (b *Buffer) Write(data []byte) (int, error) {
	b.size += int64(len(data))
	if len(b.tail)+len(data) > MemoryLimit {
		b.spill(b.tail)
		b.tail = b.tail[:0]
	}
	if len(data) > MemoryLimit {
		b.spill(data)
	} else {
		b.tail = append(b.tail, data...)
	}
	if b.err != nil {
		return 0, b.err
	}
	return len(data), nil
}

func (b *Buffer) spill(data []byte) {
	if b.err == nil && b.file == nil {
		if b.file, b.err = os.CreateTemp("", "simfleet-"); b.err == nil {
			b.err = os.Remove(b.file.Name())
		}
	}
	if b.err == nil {
		_, b.err = b.file.Write(data)
	}
}

// Flush ends the writing.
func (b *Buffer) Flush() error {
	if b.file != nil {
		b.spill(b.tail)
		b.tail = nil
	}
	return b.err
}

// Len returns the number of bytes written.
func (b *Buffer) Len() int64 { return b.size }

// Usage is what some data occupies.
type Usage struct{ Memory, Disk, Files int64 }

// Plus returns the sum of two usages.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.Memory + v.Memory, u.Disk + v.Disk, u.Files + v.Files}
}

// Minus returns the difference of two usages.
func (u Usage) Minus(v Usage) Usage {
	return Usage{u.Memory - v.Memory, u.Disk - v.Disk, u.Files - v.Files}
}

// Exceeds reports whether any part of u is above that of limit.
func (u Usage) Exceeds(limit Usage) bool {
	return u.Memory > limit.Memory || u.Disk > limit.Disk || u.Files > limit.Files
}

// Usage returns what a flushed buffer occupies.
func (b *Buffer) Usage() Usage {
	if b.file == nil {
		return Usage{Memory: int64(cap(b.tail))}
	}
	return Usage{Disk: b.size, Files: 1}
}

// Reader reads a flushed buffer from its start, independently of other readers.
func (b *Buffer) Reader() *io.SectionReader {
	if b.file == nil {
		return io.NewSectionReader(bytes.NewReader(b.tail), 0, b.size)
	}
	return io.NewSectionReader(b.file, 0, b.size)
}

// Close frees the disk space.
func (b *Buffer) Close() error {
	if b.file == nil {
		return nil
	}
	return b.file.Close()
}

// Window reads ranges of a flushed buffer. It is not safe for concurrent use.
type Window struct {
	buffer    *Buffer
	readAhead int64
	// held is the part of the file that was read last, and start is its offset.
	held  []byte
	start int64
}

// Window returns a Window that reads at least readAhead bytes from the file at a time.
func (b *Buffer) Window(readAhead int64) Window { return Window{buffer: b, readAhead: readAhead} }

// Range returns the bytes from one offset up to another. They must not be changed, and are valid until the next call.
func (w *Window) Range(from, to int64) ([]byte, error) {
	b := w.buffer
	if b.file == nil {
		return b.tail[from:to:to], nil
	}
	if from < w.start || to > w.start+int64(len(w.held)) {
		size := max(to-from, min(w.readAhead, b.size-from))
		if int64(cap(w.held)) < size {
			w.held = make([]byte, size)
		}
		n, err := b.file.ReadAt(w.held[:size], from)
		w.held, w.start = w.held[:n], from
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return nil, err
		}
	}
	return w.held[from-w.start : to-w.start], nil
}
