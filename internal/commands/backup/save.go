package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/support/version"
)

// saver writes one backup.
type saver struct {
	Cluster
	file *fileWriter
	// records and copies are the live sims in Consul and in S3 when the backup began, by their IDs.
	records map[string][]byte
	copies  map[string][]s3store.LiveCopy

	mu     sync.Mutex
	counts Counts
}

// Save writes a backup to w. With liveOnly, it leaves out the ended sims and all that belongs to no sim, except the engines.
//
// Sims may run meanwhile. Each record is read before the objects that it leads to, which are all stored by
// then and never change. So the backup has each sim whole, as it was at some moment during the call.
func Save(ctx context.Context, from Cluster, w io.Writer, liveOnly bool) (Counts, error) {
	s := &saver{Cluster: from}
	var err error
	if s.file, err = newFileWriter(w, Header{Format: fileFormat, Taken: time.Now().UTC(), Release: version.String()}); err != nil {
		return Counts{}, err
	}
	if s.records, err = s.Consul.Records(ctx); err != nil {
		return Counts{}, err
	}
	if s.copies, err = s.Store.AllLiveCopies(ctx); err != nil {
		return Counts{}, err
	}
	steps := []func(context.Context) error{s.keys, s.builds, s.allSims, s.shared}
	if liveOnly {
		steps = []func(context.Context) error{s.keys, s.builds, s.liveSims}
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return Counts{}, err
		}
	}
	return s.counts, s.file.finish()
}

func (s *saver) keys(ctx context.Context) error {
	for _, key := range consulstore.LastingKeys() {
		value, _, err := s.latestValue(ctx, key)
		if err == nil && len(value) > 0 {
			s.counts.Keys++
			err = s.file.addBytes(consulFolder+key, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// latestValue returns a key of Consul and its version there. If Consul has lost it, the value is that of its copy in S3.
func (c Cluster) latestValue(ctx context.Context, key string) ([]byte, uint64, error) {
	value, err := c.Consul.Value(ctx, key)
	if err != nil || value.Version != 0 || c.Store == nil {
		return value.Data, value.Version, err
	}
	kept, err := s3store.Load[s3store.KeyCopy](ctx, c.Store, s3store.KeyCopyKey(key))
	if s3store.Lost(err) {
		err = nil
	}
	return kept.Value, 0, err
}

func (s *saver) builds(ctx context.Context) error {
	return s.objects(ctx, s3store.BuildsPrefix, func(string) bool { return true })
}

func (s *saver) shared(ctx context.Context) error {
	for _, prefix := range s3store.SharedPrefixes() {
		if err := s.objects(ctx, prefix, isShared); err != nil {
			return err
		}
	}
	return nil
}

func (s *saver) allSims(ctx context.Context) error {
	for id, err := range s.Store.SimIDs(ctx) {
		if err == nil && sim.CheckID(id) == nil {
			err = s.sim(ctx, id)
		}
		if err != nil {
			return err
		}
	}
	for _, id := range slices.Sorted(maps.Keys(s.records)) {
		s.Notice(fmt.Sprintf("the sim %s is left out: it is in Consul, but this bucket has nothing of it", id))
	}
	return nil
}

func (s *saver) liveSims(ctx context.Context) error {
	ids := slices.AppendSeq(slices.Collect(maps.Keys(s.records)), maps.Keys(s.copies))
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		if err := s.sim(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

// sim copies one sim, if the ID has one.
func (s *saver) sim(ctx context.Context, id string) error {
	defer delete(s.records, id)
	var start simStart
	err := try(ctx, func() (err error) {
		start, err = s.readRecords(ctx, id)
		return err
	})
	if errors.Is(err, s3store.ErrDamaged) {
		s.Notice(fmt.Sprintf("the sim %s is left out: %v", id, err))
		return nil
	}
	if err != nil || start.latest() == nil {
		return err
	}
	if err := addJSON(s.file, simStartName, start); err != nil {
		return err
	}
	keys := s3store.Sim(id)
	// A sim that finishes meanwhile leaves its samples again after a restore, and reuse would count both files.
	wanted := func(key string) bool {
		return isSimFile(keys, key) && (start.latest().State.Ended() || !strings.HasPrefix(key, keys.AllSamples()))
	}
	if err := s.objects(ctx, keys.Prefix(), wanted); err != nil {
		return err
	}
	if start.Ended != nil {
		// A sim is found once the record of its first life is there, so that one is restored last.
		for life := start.Ended.Life; life >= 0; life-- {
			if err := s.object(ctx, keys.Record(life)); err != nil {
				return err
			}
		}
	}
	var end simEnd
	err = try(ctx, func() (err error) {
		end.Gone, err = s.gone(ctx, start)
		return err
	})
	if err != nil {
		return err
	}
	if end.Gone {
		s.Notice(fmt.Sprintf("the sim %s is left out: it has been deleted, or has expired", id))
	} else {
		s.counts.addSim(start)
	}
	return addJSON(s.file, simEndName, end)
}

// readRecords returns the records that count under an ID, by the rules of a new leader.
func (s *saver) readRecords(ctx context.Context, id string) (start simStart, _ error) {
	var live []*sim.Record
	if data := s.records[id]; data != nil {
		record, err := sim.DecodeRecord(data)
		if err != nil {
			return start, fmt.Errorf("%w: its record in Consul: %w", s3store.ErrDamaged, err)
		}
		live = append(live, record)
	}
	// The copies are read first, because a sim's ended record is written before its copy goes.
	for _, c := range s.copies[id] {
		if record, err := s.Store.LoadLiveCopy(ctx, c); err == nil {
			live = append(live, record)
		} else if !s3store.Lost(err) {
			return start, err
		}
	}
	ended, err := s.Store.Archived(ctx, id)
	switch {
	case errors.As(err, new(*s3store.BeingDeleted)):
		return start, nil
	case err != nil && !errors.Is(err, s3store.ErrMissing):
		return start, err
	}
	start.Ended = ended
	for _, record := range live {
		if !record.Engine.Trial && record.Follows(ended) && (start.Live == nil || record.Supersedes(start.Live)) {
			start.Live = record
		}
	}
	return start, nil
}

// gone reports whether a sim's objects may have been deleted since its records were read.
func (s *saver) gone(ctx context.Context, start simStart) (bool, error) {
	copied := start.latest()
	now, err := s.Store.Archived(ctx, copied.ID)
	switch {
	case err == nil:
		return now.Secret != copied.Secret, nil
	case errors.As(err, new(*s3store.BeingDeleted)):
		return true, nil
	case !errors.Is(err, s3store.ErrMissing):
		return false, err
	case start.Ended != nil:
		return true, nil
	}
	if _, err = s.Store.Modified(ctx, s3store.Sim(copied.ID).Flat(copied.Input.Hash)); errors.Is(err, s3store.ErrMissing) {
		return true, nil
	}
	return false, err
}

// objects copies those under a prefix that are wanted.
func (s *saver) objects(ctx context.Context, prefix string, wanted func(key string) bool) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelObjects)
	for key, err := range s.Store.Keys(ctx, prefix) {
		if err != nil {
			group.Go(func() error { return err })
		} else if wanted(key) && !strings.HasSuffix(key, "/") { // Some servers list their folders.
			group.Go(func() error { return s.object(ctx, key) })
		}
	}
	return group.Wait()
}

// object copies one, unless it has been deleted since it was listed.
func (s *saver) object(ctx context.Context, key string) error {
	var content *s3store.Spool
	err := try(ctx, func() error {
		body, _, err := s.Store.Read(ctx, key)
		if err != nil {
			return err
		}
		defer body.Close()
		content, err = s3store.NewSpool(func(w io.Writer) error {
			_, err := io.Copy(w, body)
			return err
		})
		return err
	})
	if errors.Is(err, s3store.ErrMissing) {
		return nil
	} else if err != nil {
		return err
	}
	defer content.Close()
	s.mu.Lock()
	s.counts.Objects++
	s.counts.Bytes += content.Reader().Size()
	s.mu.Unlock()
	return s.file.add(s3Folder+key, content)
}
