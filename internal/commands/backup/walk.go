package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/support/format"
)

// FileError says that a file cannot be restored.
type FileError struct{ error }

func (e FileError) Unwrap() error { return e.error }

// visitor is told what a backup holds, in the order of the file.
type visitor interface {
	key(ctx context.Context, key string, value []byte) error
	startSim(ctx context.Context, start simStart) error
	// object takes over its content, and must close it.
	object(ctx context.Context, key string, content *s3store.Spool) error
	endSim(ctx context.Context, end simEnd) error
}

// walk reads a backup from its start. It checks each member before v hears of it: the checksum, and
// that its key is one that simfleet uses. A fault of the file is a FileError.
func walk(ctx context.Context, file io.ReadSeeker, v visitor) (Header, error) {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return Header{}, FileError{err}
	}
	f, err := newFileReader(file)
	if err != nil {
		return Header{}, FileError{err}
	}
	w := walker{visitor: v}
	for ctx.Err() == nil {
		m, err := f.next()
		switch {
		case errors.Is(err, io.EOF) && w.open == nil:
			return f.Header, nil
		case errors.Is(err, io.EOF):
			return f.Header, FileError{errCutOff}
		case err != nil:
			return f.Header, FileError{err}
		}
		if err := w.visit(ctx, m); err != nil {
			return f.Header, err
		}
	}
	return f.Header, ctx.Err()
}

type walker struct {
	visitor
	// open is the sim whose members are being read, if any.
	open *simStart
}

func (w *walker) visit(ctx context.Context, m member) error {
	if key, ok := strings.CutPrefix(m.name, s3Folder); ok && w.allows(key) {
		return w.object(ctx, key, m.Spool)
	}
	defer m.Close()
	switch key, inConsul := strings.CutPrefix(m.name, consulFolder); {
	case inConsul && slices.Contains(consulstore.LastingKeys(), key):
		value, err := m.bytes()
		if err != nil {
			return FileError{err}
		}
		return w.key(ctx, key, value)
	case m.name == simStartName && w.open == nil:
		start, err := decode[simStart](m)
		if err == nil {
			err = start.check()
		}
		if err != nil {
			return FileError{fmt.Errorf("it has a sim that cannot be read: %w", err)}
		}
		w.open = &start
		return w.startSim(ctx, start)
	case m.name == simEndName && w.open != nil:
		end, err := decode[simEnd](m)
		if err != nil {
			return FileError{err}
		}
		w.open = nil
		return w.endSim(ctx, end)
	}
	return FileError{fmt.Errorf("its member %q is nothing that simfleet stores", m.name)}
}

// allows reports whether an object may stand at this place in a backup.
func (w *walker) allows(key string) bool {
	switch {
	case !fs.ValidPath(key): // Some servers would follow a "..".
		return false
	case w.open == nil:
		return strings.HasPrefix(key, s3store.BuildsPrefix) || isShared(key)
	}
	keys := s3store.Sim(w.open.latest().ID)
	return isSimFile(keys, key) || w.open.Ended != nil && strings.HasPrefix(key, keys.Records())
}

func (s simStart) check() error {
	if s.latest() == nil || s.Ended != nil && s.Live != nil && (s.Ended.ID != s.Live.ID || !s.Live.Follows(s.Ended)) {
		return errors.New("its records do not belong together")
	}
	for _, r := range []*sim.Record{s.Ended, s.Live} {
		if r == nil {
			continue
		}
		if err := errors.Join(sim.CheckID(r.ID), format.Check(r.Format, sim.RecordFormat)); err != nil {
			return err
		}
	}
	return nil
}

// isSimFile is true of a sim's objects, except its records, which are copied apart, and results that are not judged yet.
func isSimFile(keys s3store.Sim, key string) bool {
	return strings.HasPrefix(key, keys.Prefix()) && !strings.HasPrefix(key, keys.Records()) && !strings.HasPrefix(key, keys.Drops())
}

// isShared is true of the objects that belong to no sim and no engine. An expiry marker makes the leader delete
// a prefix, so it counts only if that prefix is shared too. A restore gives each sim a marker of its own.
func isShared(key string) bool {
	if marker, ok := s3store.MarkerAt(key); ok {
		key = marker.Prefix
	}
	return fs.ValidPath(key) && slices.ContainsFunc(s3store.SharedPrefixes(), func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// inventory is the visitor of the first reading, which only counts.
type inventory struct {
	Counts
	open simStart
	// gone has the IDs of the sims that the backup does not have whole.
	gone map[string]bool
}

func (i *inventory) key(context.Context, string, []byte) error {
	i.Keys++
	return nil
}

func (i *inventory) startSim(_ context.Context, start simStart) error {
	i.open = start
	return nil
}

func (i *inventory) object(_ context.Context, _ string, content *s3store.Spool) error {
	i.Objects++
	i.Bytes += content.Reader().Size()
	return content.Close()
}

func (i *inventory) endSim(_ context.Context, end simEnd) error {
	if end.Gone {
		i.gone[i.open.latest().ID] = true
	} else {
		i.addSim(i.open)
	}
	return nil
}
