package httpapi

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/simc/builds"
)

const (
	// maxBuildBytes bounds an archive as it is sent. Package builds bounds what is in it.
	maxBuildBytes      = builds.MaxBytes + 128<<20
	maxEngineNameBytes = 1 << 10
)

var errEnginesNeedOperator = api.Refusal(http.StatusForbidden, errors.New("only an operator may change the engines: the token needs the policy simfleet-operator"))

func (h *handlers) listEngines(*http.Request) (api.Engines, error) { return h.Engines.List() }

// addEngine takes a build and starts its trial. showAddition tells how that ends.
func (h *handlers) addEngine(r *http.Request) (api.Addition, error) {
	if !callerOf(r).Operator {
		return api.Addition{}, errEnginesNeedOperator
	}
	text := cmp.Or(r.URL.Query().Get("default"), "false")
	isDefault, err := strconv.ParseBool(text)
	if err != nil {
		return api.Addition{}, api.Refusal(http.StatusBadRequest, fmt.Errorf("default must be true or false, not %q", text))
	}
	text = cmp.Or(r.URL.Query().Get("timeout"), api.DefaultTrialTimeout.String())
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout <= 0 || timeout > api.MaxTrialTimeout {
		return api.Addition{}, api.Refusal(http.StatusBadRequest, fmt.Errorf("timeout must be a duration above 0 and up to %s, not %q", api.MaxTrialTimeout, text))
	}
	return h.Engines.Add(r.PathValue("name"), api.AddOptions{Default: isDefault, Timeout: timeout}, http.MaxBytesReader(nil, r.Body, maxBuildBytes))
}

func (h *handlers) showAddition(r *http.Request) (api.Addition, error) {
	if !callerOf(r).Operator {
		return api.Addition{}, errEnginesNeedOperator
	}
	text := cmp.Or(r.URL.Query().Get("wait"), "0s")
	wait, err := time.ParseDuration(text)
	if err != nil {
		return api.Addition{}, api.Refusal(http.StatusBadRequest, fmt.Errorf("wait must be a duration such as 10s, not %q", text))
	}
	return h.Engines.Addition(r.Context(), r.PathValue("name"), min(wait, maxWait))
}

func (h *handlers) removeEngine(r *http.Request) (api.Engines, error) {
	if !callerOf(r).Operator {
		return api.Engines{}, errEnginesNeedOperator
	}
	if err := h.Engines.Remove(r.PathValue("name")); err != nil {
		return api.Engines{}, err
	}
	return h.Engines.List()
}

// setDefaultEngine takes the engine's name as the body. An empty body leaves the cluster without a default.
func (h *handlers) setDefaultEngine(r *http.Request) (api.Engines, error) {
	if !callerOf(r).Operator {
		return api.Engines{}, errEnginesNeedOperator
	}
	name, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxEngineNameBytes))
	if err != nil {
		return api.Engines{}, api.Refusal(http.StatusBadRequest, err)
	}
	if err := h.Engines.SetDefault(strings.TrimSpace(string(name))); err != nil {
		return api.Engines{}, err
	}
	return h.Engines.List()
}
