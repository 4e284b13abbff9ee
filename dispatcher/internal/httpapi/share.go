package httpapi

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net/http"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// shareKey follows from the sim's secret, so a link needs no storage and
// expires with its sim.
func shareKey(r *sim.Record) string {
	mac := hmac.New(sha256.New, []byte(r.Secret))
	mac.Write([]byte("share"))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

func (h *handlers) share(r *http.Request) (api.Share, error) {
	found, err := h.resolve(r)
	if err != nil {
		return api.Share{}, err
	}
	if found.Record.State != sim.Done {
		return api.Share{}, errNoResult(found.Record)
	}
	return api.Share{Path: sharedPrefix + found.Record.ID + "/" + shareKey(found.Record) + "/index.html"}, nil
}

// sharedFile answers a wrong key as it does an unknown sim.
func (h *handlers) sharedFile(r *http.Request) (io.ReadCloser, error) {
	found, err := h.Leader.Find(r.Context(), r.PathValue("id"))
	switch {
	case s3store.Lost(err) || err == nil && !hmac.Equal([]byte(r.PathValue("key")), []byte(shareKey(found.Record))):
		return nil, api.Refusal(http.StatusNotFound, errors.New("this link leads to no report: it is incomplete, or the sim has expired"))
	case err != nil:
		return nil, err
	}
	return h.openResult(r, found.Record)
}
