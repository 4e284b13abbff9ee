package httpapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/simfleet/simfleet/dispatcher/intake"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// upload stores an input for later submissions, and notes that the caller's
// tenants may use it. What an operator uploads, only operators may use.
func (h *handlers) upload(r *http.Request) (api.Upload, error) {
	ctx, caller := r.Context(), callerOf(r)
	// The engine only matters for checking the includes. A submission reads them again, from its own.
	pin, err := h.Engines.Pin(ctx, r.URL.Query().Get("engine"))
	if err != nil {
		return api.Upload{}, err
	}
	defer pin.Release()
	accepted, err := pin.Intake.Read(ctx, r.Body, h.Leader.Settings())
	if err != nil {
		return api.Upload{}, err
	}
	defer accepted.Close()
	key, err := h.Intake.Upload(ctx, accepted)
	for tenant := range caller.Tiers {
		if err == nil && !caller.Operator {
			err = h.Store.Put(ctx, s3store.UploaderKey(key, tenant), []byte(tenant))
		}
	}
	return api.Upload{Key: key}, err
}

// listGear lists the items of an addon export, so that a user can choose among them. It stores nothing.
func (h *handlers) listGear(r *http.Request) (api.Gear, error) {
	text := cmp.Or(r.URL.Query().Get("no_enchant_copy"), "false")
	noEnchantCopy, err := strconv.ParseBool(text)
	if err != nil {
		return api.Gear{}, api.Refusal(http.StatusBadRequest, fmt.Errorf("no_enchant_copy must be true or false, not %q", text))
	}
	return h.Intake.ListGear(r.Context(), r.Body, noEnchantCopy, h.Leader.Settings())
}

// readInput reads a submission's body, or the upload that it names. A key is
// only a hash, so having it gives a tenant no right to the input.
func (h *handlers) readInput(r *http.Request, reader *intake.Intake, s submission, cfg settings.Settings) (*intake.Accepted, error) {
	ctx := r.Context()
	if s.Input == "" {
		return reader.ReadFor(ctx, r.Body, s.Options, cfg)
	}
	// A key with odd characters must not become part of an S3 key. ReadUploadFor refuses it below.
	if !callerOf(r).Operator && sim.CheckID(s.Input) == nil {
		_, err := h.Store.Get(ctx, s3store.UploaderKey(s.Input, s.tenant))
		if errors.Is(err, s3store.ErrMissing) {
			return nil, api.Refusal(http.StatusUnprocessableEntity,
				fmt.Errorf("%s has no uploaded input %q: give the key that `simfleet upload FILE` prints", s.tenant, s.Input))
		} else if err != nil {
			return nil, err
		}
	}
	return reader.ReadUploadFor(ctx, s.Input, s.Options, cfg)
}
