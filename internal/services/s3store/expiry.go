package s3store

import (
	"context"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
)

// markerPrefix starts the keys of all markers. The keys sort by time, so a search for
// expired objects stops at the first marker that is too new.
const markerPrefix = "expiry/"

// Marker schedules the objects under Prefix for expiry. Since is when they were last
// known to be in use.
type Marker struct {
	Since  time.Time `json:"since"`
	Prefix string    `json:"prefix"`
}

func (m Marker) key() string {
	return fmt.Sprintf("%s%012d-%s", markerPrefix, m.Since.Unix(), strings.ReplaceAll(m.Prefix, "/", "="))
}

// MarkerAt returns the marker that a key names, or false if it names none.
func MarkerAt(key string) (Marker, bool) {
	name, isMarker := strings.CutPrefix(key, markerPrefix)
	stamp, prefix, _ := strings.Cut(name, "-")
	seconds, err := strconv.ParseInt(stamp, 10, 64)
	return Marker{Since: time.Unix(seconds, 0), Prefix: strings.ReplaceAll(prefix, "=", "/")}, isMarker && err == nil && prefix != ""
}

// Sim returns the ID in a marker's prefix of the form sims/ID/. It returns false for any other prefix.
func (m Marker) Sim() (string, bool) {
	id, ok := strings.CutPrefix(m.Prefix, "sims/")
	return strings.TrimSuffix(id, "/"), ok
}

// Mark stores a marker. Call it before writing the objects, so that a crash leaves
// none that never expires.
func (s *Store) Mark(ctx context.Context, m Marker) error {
	return s.Put(ctx, m.key(), []byte(m.Prefix))
}

// Unmark removes a marker.
func (s *Store) Unmark(ctx context.Context, m Marker) error { return s.Delete(ctx, m.key()) }

// Markers yields the markers older than the given time.
func (s *Store) Markers(ctx context.Context, before time.Time) iter.Seq2[Marker, error] {
	return s.MarkersAfter(ctx, Marker{Since: time.Unix(0, 0)}, before)
}

// MarkersAfter is Markers for those that follow a given one.
func (s *Store) MarkersAfter(ctx context.Context, after Marker, before time.Time) iter.Seq2[Marker, error] {
	return func(yield func(Marker, error) bool) {
		for key, err := range s.keysAfter(ctx, markerPrefix, after.key(), 0) {
			if err != nil {
				yield(Marker{}, err)
				return
			}
			m, ok := MarkerAt(key)
			if !ok {
				continue // not ours
			}
			if !m.Since.Before(before) || !yield(m, nil) {
				return
			}
		}
	}
}

// Modified returns when an object was last written.
func (s *Store) Modified(ctx context.Context, key string) (time.Time, error) {
	info, err := s.client.StatObject(ctx, s.cfg.Bucket, key, minio.StatObjectOptions{})
	return info.LastModified, wrap("stat", key, err)
}
