package s3store

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/simc/input"
)

// Input reads a sim's flat input. The limits and the operator's consent were
// applied when it was accepted, and do not apply again.
func (s *Store) Input(ctx context.Context, id string, of sim.Input) (*input.Input, error) {
	key := Sim(id).Flat(of.Hash)
	body, _, err := s.Read(ctx, key)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	sum := sha256.New()
	in, err := input.Read(io.TeeReader(body, sum), input.Policy{AllowArmory: true})
	if _, refused := errors.AsType[*input.Error](err); refused {
		return nil, Damaged(key, err)
	}
	if err == nil && hashName(sum) != of.Hash {
		return nil, Damaged(key, errors.New("its content does not have its hash"))
	}
	return in, wrap("get", key, err)
}
