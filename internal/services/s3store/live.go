package s3store

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// This file has what lets a leader tell that Consul has lost something, and mend it.

// livePrefix starts the keys of all live copies.
const livePrefix = "live/"

// LiveCopy names the copy of a live sim's record, from which the sim goes on if Consul forgets it.
// The copy may lag behind the record. It counts only while the sim has its input, and has not ended in that life.
type LiveCopy struct {
	ID   string
	Life int
	// SecretHash tells apart the sims that have had the same ID.
	SecretHash string
}

// LiveCopyOf returns the name of a record's copy.
func LiveCopyOf(r *sim.Record) LiveCopy {
	return LiveCopy{ID: r.ID, Life: r.Life, SecretHash: Hash([]byte(r.Secret))}
}

// Key has the whole name, so that one request lists a thousand copies.
func (c LiveCopy) Key() string {
	return fmt.Sprintf("%s%d!%s", Sim(c.ID).liveCopies(), c.Life, c.SecretHash)
}

func (s Sim) liveCopies() string { return livePrefix + string(s) + "!" }

// SaveLiveCopy stores the copy of a record.
func (s *Store) SaveLiveCopy(ctx context.Context, r *sim.Record) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return s.Put(ctx, LiveCopyOf(r).Key(), data)
}

// DeleteLiveCopy removes the copy of a record, if there is one.
func (s *Store) DeleteLiveCopy(ctx context.Context, r *sim.Record) error {
	return s.Delete(ctx, LiveCopyOf(r).Key())
}

// LoadLiveCopy returns the record in a copy.
func (s *Store) LoadLiveCopy(ctx context.Context, c LiveCopy) (*sim.Record, error) {
	record, err := s.record(ctx, c.Key())
	if err == nil && LiveCopyOf(record) != c {
		return nil, Damaged(c.Key(), fmt.Errorf("it holds another record, of the sim %q", record.ID))
	}
	return record, err
}

// AllLiveCopies lists the copies, by their sims' IDs.
func (s *Store) AllLiveCopies(ctx context.Context) (map[string][]LiveCopy, error) {
	return s.liveCopies(ctx, livePrefix)
}

// LiveCopies lists the copies under one ID.
func (s *Store) LiveCopies(ctx context.Context, id string) ([]LiveCopy, error) {
	copies, err := s.liveCopies(ctx, Sim(id).liveCopies())
	return copies[id], err
}

func (s *Store) liveCopies(ctx context.Context, prefix string) (map[string][]LiveCopy, error) {
	copies := map[string][]LiveCopy{}
	for key, err := range s.Keys(ctx, prefix) {
		if err != nil {
			return nil, err
		}
		parts := strings.Split(strings.TrimPrefix(key, livePrefix), "!")
		if len(parts) != 3 || sim.CheckID(parts[0]) != nil {
			continue // not ours
		}
		if life, err := strconv.Atoi(parts[1]); err == nil {
			copies[parts[0]] = append(copies[parts[0]], LiveCopy{ID: parts[0], Life: life, SecretHash: parts[2]})
		}
	}
	return copies, nil
}

// LastChunk returns the highest number of a chunk that the sim has ever dispatched, or 0. A chunk's
// input is stored before Nomad hears of it, and stays for as long as the sim does.
func (s *Store) LastChunk(ctx context.Context, id string) (last int, _ error) {
	for name, err := range s.folders(ctx, Sim(id).Prefix()+"chunks/") {
		if err != nil {
			return 0, err
		}
		if number, err := strconv.Atoi(name); err == nil {
			last = max(last, number)
		}
	}
	return last, nil
}

// SimIDs yields the IDs under which any object is stored.
func (s *Store) SimIDs(ctx context.Context) iter.Seq2[string, error] { return s.folders(ctx, "sims/") }

// folders yields each NAME for which a key starts with prefix + "NAME/".
func (s *Store) folders(ctx context.Context, prefix string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for object := range s.client.ListObjectsIter(ctx, s.cfg.Bucket, minio.ListObjectsOptions{Prefix: prefix}) {
			if object.Err != nil {
				yield("", wrap("list", prefix, s.lacking(rightList, object.Err)))
				return
			}
			if name, ok := strings.CutSuffix(strings.TrimPrefix(object.Key, prefix), "/"); ok && !yield(name, nil) {
				return
			}
		}
		// minio-go ends a cancelled listing as if it were whole.
		if err := ctx.Err(); err != nil {
			yield("", wrap("list", prefix, err))
		}
	}
}

// KeyCopy is the copy of a key in Consul that only operators change.
type KeyCopy struct {
	Value []byte `json:"value"`
	// Seen identifies the latest writes of the key, oldest first. The last one wrote Value.
	Seen []string `json:"seen"`
}

// KeyCopyKey holds the KeyCopy of a key in Consul.
func KeyCopyKey(consulKey string) string { return "consul/" + consulKey + ".json" }
