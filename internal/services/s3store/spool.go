package s3store

import (
	"crypto/sha256"
	"errors"
	"io"

	"github.com/simfleet/simfleet/internal/support/spill"
)

// Spool holds data of any size until it is stored, on disk unless it is small. S3 needs
// the size first; without it, minio-go would buffer hundreds of megabytes.
type Spool struct {
	data spill.Buffer
	// Hash is the content's hash, as the function Hash computes it.
	Hash string
}

// NewSpool calls write, and keeps its output. The caller must close the spool.
func NewSpool(write func(io.Writer) error) (*Spool, error) {
	s, sum := &Spool{}, sha256.New()
	err := write(io.MultiWriter(&s.data, sum))
	if err == nil {
		err = s.data.Flush()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.Hash = hashName(sum)
	return s, nil
}

// Reader reads the spool from its start, independently of other readers.
func (s *Spool) Reader() *io.SectionReader { return s.data.Reader() }

// Close frees the disk space.
func (s *Spool) Close() error { return s.data.Close() }
