package s3store

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Revocations returns how often a sim's shared links have been revoked.
func (s *Store) Revocations(ctx context.Context, id string) (int64, error) {
	prefix := Sim(id).Revocations()
	for key, err := range s.keysAfter(ctx, prefix, "", 1) {
		if err != nil {
			return 0, err
		}
		countdown, err := strconv.ParseInt(strings.TrimPrefix(key, prefix), 10, 64)
		if err != nil {
			return 0, Damaged(key, err)
		}
		return math.MaxInt64 - countdown, nil
	}
	return 0, nil
}

// Revoke raises a sim's Revocations. Each count has a key of its own, and the highest sorts first,
// so no late write can lower it.
func (s *Store) Revoke(ctx context.Context, id string) error {
	count, err := s.Revocations(ctx, id)
	if err != nil {
		return err
	}
	return s.Put(ctx, fmt.Sprintf("%s%019d", Sim(id).Revocations(), math.MaxInt64-count-1), nil)
}
