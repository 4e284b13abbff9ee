package dispatcher

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/simfleet/simfleet/dispatcher/intake"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// upload stores an input for the caller's tenants. An operator's is for operators.
func (t *term) upload(r *http.Request) (api.Upload, error) {
	ctx, caller := r.Context(), callerOf(r)
	accepted, err := t.intake.Read(ctx, r.Body, *t.settings.Load())
	if err != nil {
		return api.Upload{}, err
	}
	defer accepted.Close()
	key, err := t.intake.Upload(ctx, accepted)
	for tenant := range caller.Tiers {
		if err == nil && !caller.Operator {
			err = t.Store.Put(ctx, s3store.UploaderKey(key, tenant), []byte(tenant))
		}
	}
	return api.Upload{Key: key}, err
}

// readInput reads a submission's body, or the upload that it names. A key is
// only a hash, so having it gives a tenant no right to the input.
func (t *term) readInput(r *http.Request, s submission, cfg settings.Settings) (*intake.Accepted, error) {
	ctx := r.Context()
	if s.Input == "" {
		return t.intake.Read(ctx, r.Body, cfg)
	}
	// What is no plain name stays out of S3 keys. ReadUpload refuses it.
	if !callerOf(r).Operator && sim.CheckID(s.Input) == nil {
		_, err := t.Store.Get(ctx, s3store.UploaderKey(s.Input, s.tenant))
		if errors.Is(err, s3store.ErrMissing) {
			return nil, api.Refusal(http.StatusUnprocessableEntity,
				fmt.Errorf("%s has no uploaded input %q: give the key that `simfleet upload FILE` prints", s.tenant, s.Input))
		} else if err != nil {
			return nil, err
		}
	}
	return t.intake.ReadUpload(ctx, s.Input, cfg)
}
