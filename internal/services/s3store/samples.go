package s3store

import (
	"context"
	"fmt"
	"iter"
	"math"
	"strings"
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// Samples holds what the sim has measured itself, for later sims to reuse.
func (s Sim) Samples(hash string) string { return s.Prefix() + "samples/" + hash + ".txt" }

// Reused describes what the sim has taken over from earlier sims.
func (s Sim) Reused(hash string) string { return s.Prefix() + "reused/" + hash + ".json" }

// ReusedSets holds the samples of sets that the sim has taken over.
func (s Sim) ReusedSets(hash string) string { return s.Prefix() + "reused/" + hash + ".txt" }

// Offer says that a sim has left samples. It is all in its key, so one listing finds the offers of a
// family: the sims that may share samples. An offer can outlast its sim, until it expires itself.
type Offer struct {
	Sim       string
	Submitted time.Time
	// Hash and Size are those of the sim's Samples.
	Hash string
	Size int64
}

func offersPrefix(family string) string { return "offers/" + family + "/" }

// PutOffer stores an offer, which expires.
func (s *Store) PutOffer(ctx context.Context, family string, o Offer) error {
	// The time counts down, so that the newest is listed first.
	key := fmt.Sprintf("%s%019d-%d-%s-%s", offersPrefix(family), math.MaxInt64-o.Submitted.UnixNano(), o.Size, o.Hash, o.Sim)
	if err := s.Mark(ctx, Marker{Since: time.Now(), Prefix: key}); err != nil {
		return err
	}
	return s.Put(ctx, key, []byte(o.Sim))
}

// Offers yields the offers of a family, newest first.
func (s *Store) Offers(ctx context.Context, family string) iter.Seq2[Offer, error] {
	return func(yield func(Offer, error) bool) {
		for key, err := range s.Keys(ctx, offersPrefix(family)) {
			if err != nil {
				yield(Offer{}, err)
				return
			}
			var o Offer
			var countdown int64
			fields := strings.Replace(strings.TrimPrefix(key, offersPrefix(family)), "-", " ", 3)
			if _, err := fmt.Sscanf(fields, "%d %d %s %s", &countdown, &o.Size, &o.Hash, &o.Sim); err != nil || sim.CheckID(o.Sim) != nil {
				continue // not ours
			}
			if o.Submitted = time.Unix(0, math.MaxInt64-countdown); !yield(o, nil) {
				return
			}
		}
	}
}
