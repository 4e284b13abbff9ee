package httpapi

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/settings"
)

const maxSettingsBytes = 64 << 10

func (h *handlers) showSettings(*http.Request) (api.Settings, error) {
	return api.Settings{HCL: string(h.Leader.Settings().Text())}, nil
}

func (h *handlers) replaceSettings(r *http.Request) (api.Settings, error) {
	return h.updateSettings(r, func(_, body []byte) (settings.Settings, error) {
		return settings.Parse(body, "settings")
	})
}

func (h *handlers) changeSetting(r *http.Request) (api.Settings, error) {
	return h.updateSettings(r, func(stored, body []byte) (settings.Settings, error) {
		old, err := settings.Parse(stored, "the settings in Consul")
		if err != nil {
			return old, fmt.Errorf("%w\nreplace them all with `simfleet config set --file`", err)
		}
		return old.With(r.PathValue("key"), strings.TrimSpace(string(body)))
	})
}

// updateSettings stores a change if it is valid, and answers once it is in force.
func (h *handlers) updateSettings(r *http.Request, change func(stored, body []byte) (settings.Settings, error)) (api.Settings, error) {
	ctx := r.Context()
	if !callerOf(r).Operator {
		return api.Settings{}, api.Refusal(http.StatusForbidden, errors.New("only an operator may change the settings: the token needs the policy simfleet-operator"))
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxSettingsBytes))
	if err != nil {
		return api.Settings{}, api.Refusal(http.StatusBadRequest, err)
	}
	stored, _, err := h.Consul.Settings(ctx, 0)
	if err != nil {
		return api.Settings{}, err
	}
	next, err := change(stored.Text, body)
	if err != nil {
		return api.Settings{}, api.Refusal(http.StatusUnprocessableEntity, err)
	}
	stored.Text = next.Text()
	saved, err := h.Consul.SaveSettings(ctx, stored)
	if err != nil {
		return api.Settings{}, err
	}
	if !saved {
		return api.Settings{}, errors.New("the settings were changed meanwhile")
	}
	h.Log.Info("settings changed", "key", r.PathValue("key"))
	return api.Settings{HCL: string(stored.Text)}, h.Leader.Reconfigure(ctx)
}
