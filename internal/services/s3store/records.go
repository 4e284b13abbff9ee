package s3store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/support/format"
)

// ErrDamaged means that an object is there, and is not what was stored.
var ErrDamaged = errors.New("damaged object")

// Lost reports whether err says that an object is gone or unusable for good.
func Lost(err error) bool { return errors.Is(err, ErrMissing) || errors.Is(err, ErrDamaged) }

// Damaged wraps the reason why the object at key cannot be used.
func Damaged(key string, reason error) error {
	return fmt.Errorf("s3: %w %s: %w", ErrDamaged, key, reason)
}

// DocumentFormat is the version of the JSON documents that Save and PutHashed
// write. Only dispatchers read them.
const DocumentFormat = 1

// document is the frame of every JSON object but the record.
type document[T any] struct {
	Format int `json:"format"`
	Data   T   `json:"data"`
}

// Save stores a value with the format version.
func Save[T any](ctx context.Context, s *Store, key string, value T) error {
	data, err := json.Marshal(document[T]{DocumentFormat, value})
	if err != nil {
		return err
	}
	return s.Put(ctx, key, data)
}

// PutHashed saves a value under the key that its hash gives it, and returns the hash.
func PutHashed[T any](ctx context.Context, s *Store, key func(hash string) string, value T) (string, error) {
	data, err := json.Marshal(document[T]{DocumentFormat, value})
	if err != nil {
		return "", err
	}
	hash := Hash(data)
	return hash, s.Put(ctx, key(hash), data)
}

// Load reads what Save or PutHashed wrote.
func Load[T any](ctx context.Context, s *Store, key string) (T, error) {
	var doc document[T]
	data, err := s.Get(ctx, key)
	if err != nil {
		return doc.Data, err
	}
	if err = json.Unmarshal(data, &doc); err == nil {
		err = format.Check(doc.Format, DocumentFormat)
	}
	if err != nil {
		return doc.Data, Damaged(key, err)
	}
	return doc.Data, nil
}

// Notices returns those about a sim's input. An input without any has no object for them.
func (s *Store) Notices(ctx context.Context, r *sim.Record) ([]string, error) {
	notices, err := Load[[]string](ctx, s, Sim(r.ID).Notices(r.Input.Hash))
	if errors.Is(err, ErrMissing) {
		return nil, nil
	}
	return notices, err
}

// Archive stores the record of a sim that has ended, and enters it in the history.
func (s *Store) Archive(ctx context.Context, r *sim.Record) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := s.Put(ctx, Sim(r.ID).Record(r.Life), data); err != nil {
		return err
	}
	return s.AddToIndex(ctx, r)
}

// Archived returns the last archived record of a sim, or ErrMissing, or a *BeingDeleted.
func (s *Store) Archived(ctx context.Context, id string) (*sim.Record, error) {
	// Every submission asks, and finds nothing. A sim that has ever ended has the record of
	// its first life, and looking for one key costs S3 far less than a listing does.
	if _, err := s.Modified(ctx, Sim(id).Record(0)); err != nil {
		return nil, fmt.Errorf("sim %s: %w", id, err)
	}
	var last string
	var tombstones []string
	for key, err := range s.Keys(ctx, Sim(id).Records()) {
		switch {
		case err != nil:
			return nil, err
		case strings.HasPrefix(key, Sim(id).tombstones()):
			tombstones = append(tombstones, key)
		default:
			last = key
		}
	}
	if last == "" {
		return nil, fmt.Errorf("sim %s: %w", id, ErrMissing)
	}
	record, err := s.record(ctx, last)
	if err == nil && slices.Contains(tombstones, Sim(id).Tombstone(record.Secret)) {
		return nil, &BeingDeleted{record}
	}
	return record, err
}

func (s *Store) record(ctx context.Context, key string) (*sim.Record, error) {
	data, err := s.Get(ctx, key)
	if err != nil {
		return nil, err
	}
	record, err := sim.DecodeRecord(data)
	if err != nil {
		return nil, Damaged(key, err)
	}
	return record, nil
}
