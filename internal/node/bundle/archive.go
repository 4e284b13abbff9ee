package bundle

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/simfleet/simfleet/internal/support/format"
)

// ErrTooLarge means that a member unpacks to more than MaxSize.
var ErrTooLarge = errors.New("the result is too large")

// maxDirectorySize bounds what is read to find the members. A bundle has six at most, but a zip file can list millions.
const maxDirectorySize = 128 << 10

// Archive is a bundle that is read member by member, so that none needs to be in memory.
type Archive struct {
	members []*zip.File
}

// Member is one file of an archive. One that was left out is empty.
type Member struct{ file *zip.File }

// OpenArchive reads only a bundle's directory.
func OpenArchive(source io.ReaderAt, size int64) (*Archive, error) {
	limited := &limitedReaderAt{source: source, left: maxDirectorySize}
	archive, err := zip.NewReader(limited, size)
	if err != nil {
		return nil, err
	}
	limited.left = math.MaxInt64
	for _, member := range archive.File {
		if member.UncompressedSize64 > MaxSize {
			return nil, fmt.Errorf("%w: its %s has %d bytes, and the limit is %d", ErrTooLarge, member.Name, member.UncompressedSize64, MaxSize)
		}
	}
	return &Archive{members: archive.File}, nil
}

type limitedReaderAt struct {
	source io.ReaderAt
	left   int64
}

func (l *limitedReaderAt) ReadAt(p []byte, offset int64) (int, error) {
	if l.left -= int64(len(p)); l.left < 0 {
		return 0, errors.New("the zip file lists too many members")
	}
	return l.source.ReadAt(p, offset)
}

func (a *Archive) member(name string) Member {
	for _, file := range a.members {
		if file.Name == name {
			return Member{file}
		}
	}
	return Member{}
}

// Report is SimC's JSON report.
func (a *Archive) Report() Member { return a.member(reportFile) }

// Log is SimC's output.
func (a *Archive) Log() Member { return a.member(logFile) }

// HTML is SimC's own HTML report, which only some bundles have.
func (a *Archive) HTML() Member { return a.member(htmlFile) }

// CombatLog is the output of log=1.
func (a *Archive) CombatLog() Member { return a.member(combatFile) }

// RunSize is the bytes of JSON that Run decodes.
func (a *Archive) RunSize() int64 { return a.member(runFile).Size() }

// VerdictSize is the bytes of JSON that Verdict decodes.
func (a *Archive) VerdictSize() int64 { return a.member(verdictFile).Size() }

// Run returns how the attempt went, without the report and the log.
func (a *Archive) Run() (Run, error) {
	var run Run
	if err := a.member(runFile).decode(&run); err != nil {
		return Run{}, fmt.Errorf("%s: %w", runFile, err)
	}
	run.Report, run.Log = nil, nil
	return run, format.Check(run.Format, Format)
}

// Verdict returns the verdict, which is zero unless the bundle is pinned.
func (a *Archive) Verdict() (Verdict, error) {
	var verdict Verdict
	if a.VerdictSize() == 0 {
		return verdict, nil
	}
	err := a.member(verdictFile).decode(&verdict)
	return verdict, err
}

// Check reads the reports and the logs to their ends, which tests their checksums.
func (a *Archive) Check() error {
	return errors.Join(a.Report().CopyTo(io.Discard), a.Log().CopyTo(io.Discard), a.HTML().CopyTo(io.Discard), a.CombatLog().CopyTo(io.Discard))
}

// Pin writes the bundle with the dispatcher's verdict in it. Workers are not trusted, so a verdict
// that the upload already has is dropped.
func (a *Archive) Pin(out io.Writer, v Verdict) error {
	verdict, err := json.Marshal(v)
	if err != nil {
		return err
	}
	w := zip.NewWriter(out)
	for _, name := range []string{runFile, reportFile, logFile, htmlFile, combatFile} {
		if m := a.member(name); m.file != nil {
			if err := w.Copy(m.file); err != nil {
				return err
			}
		}
	}
	return errors.Join(add(w, verdictFile, verdict), w.Close())
}

// Size is the unpacked size that the directory states. Reading fails if the member turns out to be longer.
func (m Member) Size() int64 {
	if m.file == nil {
		return 0
	}
	return int64(m.file.UncompressedSize64)
}

// Open streams the member.
func (m Member) Open() (io.ReadCloser, error) {
	if m.file == nil {
		return io.NopCloser(strings.NewReader("")), nil
	}
	return m.file.Open()
}

// CopyTo writes the whole member to w.
func (m Member) CopyTo(w io.Writer) error {
	body, err := m.Open()
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.Copy(w, body)
	return err
}

// Ends returns the member's first head and last tail bytes, which must not overlap.
func (m Member) Ends(head, tail int64) (first, last []byte, err error) {
	body, err := m.Open()
	if err != nil {
		return nil, nil, err
	}
	defer body.Close()
	first = make([]byte, head)
	if _, err := io.ReadFull(body, first); err != nil {
		return nil, nil, err
	}
	if _, err := io.CopyN(io.Discard, body, m.Size()-head-tail); err != nil {
		return nil, nil, err
	}
	last, err = io.ReadAll(body)
	return first, last, err
}

// Bytes returns the whole member, or nil if it is empty.
func (m Member) Bytes() ([]byte, error) {
	if m.Size() == 0 {
		return nil, nil
	}
	data, _, err := m.Ends(m.Size(), 0)
	return data, err
}

func (m Member) decode(into any) error {
	data, err := m.Bytes()
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
