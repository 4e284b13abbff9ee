package s3store

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"io"
	"os"
)

const spoolBufferBytes = 32 << 10

// Spool holds data of any size on disk until it is stored. S3 needs the size
// first; without it, minio-go would buffer hundreds of megabytes.
type Spool struct {
	file *os.File
	size int64
	// Hash is the content's hash, as the function Hash computes it.
	Hash string
}

// NewSpool calls write, and keeps its output in a temporary file. The caller must close the spool.
func NewSpool(write func(io.Writer) error) (*Spool, error) {
	file, err := os.CreateTemp("", "simfleet-spool-")
	if err != nil {
		return nil, err
	}
	sum := sha256.New()
	buffer := bufio.NewWriterSize(io.MultiWriter(file, sum), spoolBufferBytes)
	// Unlinked at once, the file cannot outlive a crash.
	if err := errors.Join(os.Remove(file.Name()), write(buffer), buffer.Flush()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	size, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Spool{file: file, size: size, Hash: hashName(sum)}, nil
}

// Reader reads the spool from its start, independently of other readers.
func (s *Spool) Reader() *io.SectionReader { return io.NewSectionReader(s.file, 0, s.size) }

// Close frees the disk space.
func (s *Spool) Close() error { return s.file.Close() }
