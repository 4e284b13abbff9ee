// Package inputs loads the inputs of accepted sims from S3.
package inputs

import (
	"context"
	"errors"
	"io"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/input"
)

// Load reads a sim's flat input. The limits and the operator's consent were
// applied when it was accepted, and do not apply again.
func Load(ctx context.Context, store *s3store.Store, id string, of sim.Input) (*input.Input, error) {
	key := s3store.Sim(id).Flat(of.Hash)
	var in *input.Input
	err := store.ReadVerified(ctx, key, of.Hash, func(body io.Reader) (err error) {
		in, err = input.Read(body, input.Policy{AllowArmory: true})
		return err
	})
	if _, refused := errors.AsType[*input.Error](err); refused {
		return nil, s3store.Damaged(key, errors.Unwrap(err))
	}
	return in, err
}
