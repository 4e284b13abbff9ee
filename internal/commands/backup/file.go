package backup

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"sync"
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/support/format"
)

// This file is the format of a backup: a tar file, packed with gzip, whose members come in this order.
//
//	backup.json       a Header
//	consul/KEY        a key of Consul
//	s3/KEY            the objects of the engines
//	sim/start.json    a simStart, for each sim,
//	s3/sims/ID/...    its objects, with the records last,
//	sim/end.json      and a simEnd
//	s3/KEY            the objects that belong to no sim
//	end.json          a trailer
//
// Each member has the hash of its content in its tar header, and the trailer has a hash of all names and hashes.

// fileFormat is the version of the backups that this release writes.
const fileFormat = 1

const (
	headerName, trailerName  = "backup.json", "end.json"
	simStartName, simEndName = "sim/start.json", "sim/end.json"
	consulFolder, s3Folder   = "consul/", "s3/"
	// hashField is the PAX record with a member's hash. Every tar program knows and ignores a comment.
	hashField = "comment"
	// maxDocumentBytes bounds the members that are read into memory. A value in Consul has 512 KiB at most.
	maxDocumentBytes = 4 << 20
)

// Header describes a backup.
type Header struct {
	Format int       `json:"format"`
	Taken  time.Time `json:"taken"`
	// Release is the version of simfleet that wrote the backup.
	Release string `json:"release"`
}

// simStart has a sim's last ended record, its live record, or both if it is being retried.
type simStart struct {
	Ended *sim.Record `json:"ended,omitempty"`
	Live  *sim.Record `json:"live,omitempty"`
}

// latest returns the record that gives the sim's state.
func (s simStart) latest() *sim.Record {
	if s.Live != nil {
		return s.Live
	}
	return s.Ended
}

type simEnd struct {
	// Gone says that the sim was deleted, or expired, while it was being copied. Some of its objects may be missing.
	Gone bool `json:"gone,omitempty"`
}

type trailer struct {
	SHA256 string `json:"sha256"`
}

// contents is the running hash of the members so far.
type contents struct{ hash.Hash }

func (c contents) add(name, hash string) { fmt.Fprintf(c, "%q %s\n", name, hash) }
func (c contents) trailer() trailer      { return trailer{hex.EncodeToString(c.Sum(nil))} }

// fileWriter writes a backup. Several goroutines may add members at once.
type fileWriter struct {
	mu       sync.Mutex
	packed   *gzip.Writer
	tar      *tar.Writer
	taken    time.Time
	contents contents
}

func newFileWriter(w io.Writer, header Header) (*fileWriter, error) {
	packed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // only fails for an unknown level
	f := &fileWriter{packed: packed, tar: tar.NewWriter(packed), taken: header.Taken, contents: contents{sha256.New()}}
	return f, addJSON(f, headerName, header)
}

func (f *fileWriter) add(name string, content *s3store.Spool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.contents.add(name, content.Hash)
	body := content.Reader()
	err := f.tar.WriteHeader(&tar.Header{Name: name, Size: body.Size(), Mode: 0o600, ModTime: f.taken, PAXRecords: map[string]string{hashField: content.Hash}})
	if err == nil {
		_, err = io.Copy(f.tar, body)
	}
	return err
}

func (f *fileWriter) addBytes(name string, data []byte) error {
	content, err := s3store.NewSpool(func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
	if err != nil {
		return err
	}
	defer content.Close()
	return f.add(name, content)
}

func addJSON[T any](f *fileWriter, name string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return f.addBytes(name, data)
}

func (f *fileWriter) finish() error {
	return errors.Join(addJSON(f, trailerName, f.contents.trailer()), f.tar.Close(), f.packed.Close())
}

// member is one of a backup's, whose content has its hash. Whoever gets it must close it.
type member struct {
	name string
	*s3store.Spool
}

// bytes returns the content of a small member.
func (m member) bytes() ([]byte, error) {
	if m.Reader().Size() > maxDocumentBytes {
		return nil, fmt.Errorf("its member %q is too large", m.name)
	}
	return io.ReadAll(m.Reader())
}

func decode[T any](m member) (value T, err error) {
	data, err := m.bytes()
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	return value, err
}

// fileReader reads a backup from its start.
type fileReader struct {
	Header
	packed   *gzip.Reader
	tar      *tar.Reader
	contents contents
}

var errNoBackup = errors.New("it is not a file from `simfleet backup`")

func newFileReader(r io.Reader) (*fileReader, error) {
	packed, err := gzip.NewReader(r)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNoBackup, err)
	}
	f := &fileReader{packed: packed, tar: tar.NewReader(packed), contents: contents{sha256.New()}}
	first, err := f.tar.Next()
	if err != nil || first.Name != headerName {
		return nil, errNoBackup
	}
	m, err := f.read(first)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	if f.Header, err = decode[Header](m); err != nil {
		return nil, err
	}
	return f, format.Check(f.Format, fileFormat)
}

// next returns the next member, or io.EOF once all of the file is known to be whole.
func (f *fileReader) next() (member, error) {
	want := f.contents.trailer()
	header, err := f.tar.Next()
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return member{}, errCutOff
	} else if err != nil {
		return member{}, fmt.Errorf("it is damaged: %w", err)
	}
	m, err := f.read(header)
	if err != nil || m.name != trailerName {
		return m, err
	}
	defer m.Close()
	if got, err := decode[trailer](m); err != nil || got != want {
		return member{}, errors.New("it is damaged: its members are not those that were written")
	}
	if _, err := io.Copy(io.Discard, f.packed); err != nil { // This checks gzip's own sum.
		return member{}, fmt.Errorf("it is damaged at its end: %w", err)
	}
	return member{}, io.EOF
}

var errCutOff = errors.New("it is cut off")

func (f *fileReader) read(header *tar.Header) (member, error) {
	content, err := s3store.NewSpool(func(w io.Writer) error {
		_, err := io.Copy(w, f.tar)
		return err
	})
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return member{}, errCutOff
	case err != nil:
		return member{}, fmt.Errorf("its member %q cannot be read: %w", header.Name, err)
	case content.Hash != header.PAXRecords[hashField]:
		return member{}, errors.Join(fmt.Errorf("it is damaged: its member %q does not have its checksum", header.Name), content.Close())
	}
	f.contents.add(header.Name, content.Hash)
	return member{header.Name, content}, nil
}
