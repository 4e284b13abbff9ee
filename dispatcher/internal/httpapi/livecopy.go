package httpapi

import (
	"context"

	"github.com/simfleet/simfleet/dispatcher/internal/leader"
	"github.com/simfleet/simfleet/dispatcher/internal/recovery"
)

// confirm returns a sim that has just been admitted or joined, once it would survive the loss of Consul. The
// caller must hold LockID. The copy follows the admission, so that a sim which was refused is never found in S3.
func (h *handlers) confirm(ctx context.Context, id string) (leader.Sim, error) {
	admitted, err := h.Leader.Find(ctx, id)
	if err != nil || !recovery.NeedsCopy(admitted.Record) {
		return admitted, err
	}
	if err := h.Store.SaveLiveCopy(ctx, admitted.Record); err != nil {
		return leader.Sim{}, err
	}
	found, err := h.Leader.Find(ctx, id)
	if err == nil && !found.Live() { // Its ending may have come before the copy.
		err = h.Store.DeleteLiveCopy(ctx, admitted.Record)
	}
	return found, err
}
