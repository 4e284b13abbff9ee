package task

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
)

// newScratchFile returns a temporary file. It is unlinked at once, so it cannot outlive a crash.
func newScratchFile() (*os.File, error) {
	file, err := os.CreateTemp("", "simfleet-scratch-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// cancellableWriter fails once its context is cancelled, which stops the loop that writes to it.
type cancellableWriter struct {
	ctx context.Context
	out io.Writer
}

func (w cancellableWriter) Write(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return w.out.Write(p)
}

// maxTableMemory is the largest table that stays in memory.
const maxTableMemory = 16 << 10

// table is an array of rows of one size, all zero at first. A large one is in a
// temporary file, so a cache of tables takes little memory whatever its sims are.
// It has no Close, since a task may still use one that its cache has dropped: the
// garbage collector closes the file.
type table struct {
	rows, rowSize int
	memory        []byte
	file          *os.File
}

func newTable(rows, rowSize int) (*table, error) {
	t := &table{rows: rows, rowSize: rowSize}
	if rows*rowSize <= maxTableMemory {
		t.memory = make([]byte, rows*rowSize)
		return t, nil
	}
	var err error
	if t.file, err = newScratchFile(); err != nil {
		return nil, err
	}
	return t, t.file.Truncate(int64(rows * rowSize))
}

// read returns a copy of one row.
func (t *table) read(row int) ([]byte, error) {
	data := make([]byte, t.rowSize)
	if t.file == nil {
		copy(data, t.memory[row*t.rowSize:])
		return data, nil
	}
	_, err := t.file.ReadAt(data, int64(row*t.rowSize))
	return data, err
}

// write replaces the rows from the given one on.
func (t *table) write(row int, data []byte) error {
	if t.file == nil {
		copy(t.memory[row*t.rowSize:], data)
		return nil
	}
	_, err := t.file.WriteAt(data, int64(row*t.rowSize))
	return err
}

// scan visits every row in order. The data is valid only during the call.
func (t *table) scan(visit func(row int, data []byte)) error {
	var in io.Reader = bytes.NewReader(t.memory)
	if t.file != nil {
		in = bufio.NewReaderSize(io.NewSectionReader(t.file, 0, int64(t.rows*t.rowSize)), streamBufferSize)
	}
	data := make([]byte, t.rowSize)
	for row := range t.rows {
		if _, err := io.ReadFull(in, data); err != nil {
			return err
		}
		visit(row, data)
	}
	return nil
}

// streamBufferSize is the buffer through which a large file is read.
const streamBufferSize = 64 << 10
