package s3store

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// This file is the index of ended sims. An entry is an empty object whose key points to one record,
// and sorts newest first. The key follows from the record alone, so anyone may write it again. It
// counts only while that record is the sim's last, so a late write shows no deleted or retried sim.

// Index is a folder of entries. Each ended sim is in AllSims, and in one TenantSims or UserSims.
type Index string

// AllSims has every ended sim.
const AllSims Index = "history/all/"

// TenantSims has the sims that a tenant owns, and so none that must be hidden from it.
func TenantSims(t sim.Tenant) Index { return Index("history/tenants/" + Hash([]byte(t)) + "/") }

// UserSims has a user's sims that no tenant owns.
func UserSims(user string) Index { return Index("history/users/" + Hash([]byte(user)) + "/") }

// IndexEntry is what an index knows of a sim.
type IndexEntry struct {
	// Submitted is in nanoseconds since 1970.
	Submitted int64
	ID        string
	Life      int
	State     sim.State
	Label     LabelBits
}

// LabelBits has a bit set for each pair of neighbouring bytes in a label. A search by label can
// thus rule out most sims from a listing alone, though the label is not in the key.
type LabelBits uint64

// BitsOf returns the bits of a label, or of a part of one. They ignore case.
func BitsOf(label string) (bits LabelBits) {
	text := []byte(sim.FoldLabel(label))
	for i := 1; i < len(text); i++ {
		bits |= 1 << (crc32.ChecksumIEEE(text[i-1:i+1]) % 64)
	}
	return bits
}

// MayContain is false if the label cannot contain that part.
func (b LabelBits) MayContain(part LabelBits) bool { return b&part == part }

// placeName starts an entry's name. "!" sorts before every character of an ID, so sims that were
// submitted together are in the order of their IDs.
func placeName(submitted int64, id string) string {
	return fmt.Sprintf("%019d!%s!", math.MaxInt64-max(submitted, 0), id)
}

func indexKeys(r *sim.Record) []string {
	name := fmt.Sprintf("%s%d!%s!%x", placeName(r.Submitted.UnixNano(), r.ID), r.Life, r.State, BitsOf(r.Options.Label))
	own := UserSims(r.Options.User)
	if tenant := sim.TenantOf(r.ID); string(tenant) == r.Options.User {
		own = TenantSims(tenant)
	}
	return []string{string(AllSims) + name, string(own) + name}
}

func parseIndexEntry(name string) (e IndexEntry, err error) {
	var countdown int64
	_, err = fmt.Sscanf(strings.ReplaceAll(name, "!", " "), "%d %s %d %s %x", &countdown, &e.ID, &e.Life, &e.State, &e.Label)
	e.Submitted = math.MaxInt64 - countdown
	return e, err
}

// AddToIndex enters an archived record in the history.
func (s *Store) AddToIndex(ctx context.Context, r *sim.Record) error {
	var writing errgroup.Group
	for _, key := range indexKeys(r) {
		writing.Go(func() error { return s.Put(ctx, key, nil) })
	}
	return writing.Wait()
}

// RemoveFromIndex removes the entries of a sim's last record and of all before it. It finds
// them from the records, so call it before deleting those.
func (s *Store) RemoveFromIndex(ctx context.Context, last *sim.Record) error {
	keys := indexKeys(last)
	for life := range last.Life {
		earlier, err := s.record(ctx, Sim(last.ID).Record(life))
		if err == nil {
			keys = append(keys, indexKeys(earlier)...)
		} else if !Lost(err) {
			return err
		}
	}
	return s.deleteKeys(ctx, string(AllSims), slices.Values(keys))
}

// IndexAfter returns the next count entries that follow the sim with that time and ID, which need not
// exist. It returns fewer only at the end of the index.
func (s *Store) IndexAfter(ctx context.Context, index Index, submitted int64, id string, count int) (entries []IndexEntry, _ error) {
	// "~" sorts after the rest of that sim's own key.
	for key, err := range s.keysAfter(ctx, string(index), string(index)+placeName(submitted, id)+"~", count) {
		if err != nil {
			return nil, err
		}
		entry, err := parseIndexEntry(strings.TrimPrefix(key, string(index)))
		if err != nil {
			continue // not ours
		}
		if entries = append(entries, entry); len(entries) == count {
			break
		}
	}
	return entries, nil
}

// Indexed returns the record that an entry points to. It returns ErrMissing if the sim has been deleted
// or has ended again.
func (s *Store) Indexed(ctx context.Context, e IndexEntry) (*sim.Record, error) {
	record, err := s.record(ctx, Sim(e.ID).Record(e.Life))
	if err != nil {
		return nil, err
	}
	outdated := fmt.Errorf("sim %s as the index has it: %w", e.ID, ErrMissing)
	if record.Submitted.UnixNano() != e.Submitted { // Another sim has taken the ID.
		return nil, outdated
	}
	if record.State == sim.Done { // It cannot be retried.
		return record, nil
	}
	switch _, err := s.Modified(ctx, Sim(e.ID).Record(e.Life+1)); {
	case err == nil:
		return nil, outdated
	case !errors.Is(err, ErrMissing):
		return nil, err
	}
	return record, nil
}
