package httpapi

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// shareKey follows from the sim's secret and from how often its links were revoked, so a link needs no
// storage and expires with its sim.
func (h *handlers) shareKey(ctx context.Context, r *sim.Record) (string, error) {
	revocations, err := h.Store.Revocations(ctx, r.ID)
	if err != nil {
		return "", err
	}
	mac := hmac.New(sha256.New, []byte(r.Secret))
	mac.Write([]byte("share"))
	if revocations > 0 { // Until then, the links that the first release gave out are the right ones.
		fmt.Fprint(mac, revocations)
	}
	return hex.EncodeToString(mac.Sum(nil)[:16]), nil
}

func (h *handlers) share(r *http.Request) (api.Share, error) {
	found, err := h.resolve(r)
	if err != nil {
		return api.Share{}, err
	}
	if found.Record.State != sim.Done {
		return api.Share{}, errNoResult(found.Record)
	}
	key, err := h.shareKey(r.Context(), found.Record)
	link := api.Share{Path: sharedPrefix + found.Record.ID + "/" + key + "/index.html"}
	if h.PublicURL != "" {
		link.URL = h.PublicURL + link.Path
	}
	return link, err
}

// revoke ends all links to a sim that have been given so far. A sim that is not done has none.
func (h *handlers) revoke(r *http.Request) (struct{}, error) {
	found, err := h.resolve(r)
	if err != nil || found.Record.State != sim.Done {
		return struct{}{}, err
	}
	return struct{}{}, h.Store.Revoke(r.Context(), found.Record.ID)
}

// sharedFile answers a wrong key as it does an unknown sim.
func (h *handlers) sharedFile(r *http.Request) (io.ReadCloser, error) {
	var key string
	found, err := h.Leader.Find(r.Context(), r.PathValue("id"))
	if err == nil {
		key, err = h.shareKey(r.Context(), found.Record)
	}
	gone := s3store.Lost(err) || errors.As(err, new(*s3store.BeingDeleted))
	switch {
	case gone || err == nil && !hmac.Equal([]byte(r.PathValue("key")), []byte(key)):
		return nil, api.Refusal(http.StatusNotFound, errors.New("this link leads to no report: it is incomplete or was revoked, or the sim has expired or was deleted"))
	case err != nil:
		return nil, err
	}
	return h.openResult(r, found.Record)
}
