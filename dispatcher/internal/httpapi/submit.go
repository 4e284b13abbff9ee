package httpapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/simfleet/simfleet/dispatcher/intake"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// anonymous is the user of a sim that names none.
const anonymous = "anonymous"

// submit accepts a sim. Once it has answered, the sim is in S3 and Consul.
func (h *handlers) submit(r *http.Request) (api.Status, error) {
	ctx, cfg := r.Context(), h.Leader.Settings()
	s, err := parseSubmission(r, cfg)
	if err != nil {
		return api.Status{}, err
	}
	pin, err := h.Engines.Pin(ctx, s.Options.Engine)
	if err != nil {
		return api.Status{}, err
	}
	defer pin.Release()
	accepted, err := h.readInput(r, pin.Intake, s, cfg)
	if err != nil {
		return api.Status{}, err
	}
	defer accepted.Close()
	record, notices := intake.Draft(s.ID, s.Options, accepted, cfg, time.Now())
	record.Engine = pin.Engine
	notices = append(notices, intake.DraftReuse(record, accepted.Input)...)

	defer h.Leader.LockID(s.ID)()
	earlier := false
	found, err := h.Leader.Find(ctx, s.ID)
	if errors.Is(err, s3store.ErrMissing) {
		err = h.admit(ctx, s, record, accepted, notices)
	} else if err == nil {
		err, earlier = h.resubmit(r, s, record, found.Record), true
	}
	if err != nil {
		return api.Status{}, h.explainLimit(err)
	}
	if found, err = h.confirm(ctx, s.ID); err != nil {
		return api.Status{}, err
	}
	status, err := h.describe(r, found)
	status.Notices, status.Earlier = notices, earlier
	return status, err
}

// admit stores a new sim's input in S3, and then has the leader add it to the queue.
func (h *handlers) admit(ctx context.Context, s submission, record *sim.Record, accepted *intake.Accepted, notices []string) error {
	if err := h.Usage.CheckBudget(ctx, record); err != nil {
		return err
	}
	// Admit checks the limits too. Asking first keeps a refused sim's input out of S3.
	if err := h.Leader.CheckLimits(ctx, record); err != nil {
		return err
	}
	if err := h.Intake.Store(ctx, s.ID, accepted, notices); err != nil {
		return err
	}
	if err := h.alias(ctx, s); err != nil {
		return err
	}
	h.Results.KeepInput(record, accepted.Detach())
	return h.Leader.Admit(ctx, record, s.follower())
}

// resubmit handles a submission whose ID is taken. If it asks for the same sim, as
// a client's second try does, it joins that sim. Otherwise it is refused.
func (h *handlers) resubmit(r *http.Request, s submission, draft, existing *sim.Record) error {
	if !callerOf(r).Owns(existing) || existing.Input.Hash != draft.Input.Hash || !existing.Options.SameResult(draft.Options) {
		return api.Refusal(http.StatusConflict, fmt.Errorf("the sim %s exists, with another input or other options: choose another id", s.ID))
	}
	// A changed default engine is no conflict: the caller has asked for the same as before.
	if s.Options.Engine != "" && s.Options.Engine != existing.Engine.Name && draft.Engine.Hash != existing.Engine.Hash {
		return api.Refusal(http.StatusConflict, fmt.Errorf("the sim %s exists, on another engine than %s: choose another id", s.ID, s.Options.Engine))
	}
	if err := h.alias(r.Context(), s); err != nil || s.Job == "" {
		return err
	}
	return h.Leader.Follow(r.Context(), s.ID, s.follower())
}

// submission is a request for a sim that its caller is allowed to make. Its ID
// has the tenant's name in front, if there is a tenant.
type submission struct {
	api.Submission
	tenant sim.Tenant
}

// follower is the cluster-wide name of the Nomad dispatch that submits the sim, or empty if none does.
func (s submission) follower() string {
	if s.Job == "" {
		return ""
	}
	return s.tenant.Qualify(s.Job)
}

// parseSubmission reads a request's parameters and fills in the ID, the user and the tier. The other defaults depend on the input.
func parseSubmission(r *http.Request, cfg settings.Settings) (s submission, err error) {
	if s.Submission, err = api.ParseSubmission(r.URL.Query()); err != nil {
		return s, api.Refusal(http.StatusBadRequest, err)
	}
	if s.tenant, s.Options, err = callerOf(r).Claim(s.Options); err != nil {
		return s, err
	}
	s.ID = s.tenant.Qualify(cmp.Or(s.ID, sim.NewID()))
	s.Options.User = cmp.Or(s.Options.User, anonymous)
	s.Options.Tier = cmp.Or(s.Options.Tier, cfg.DefaultTier)
	s.Options.Reuse = s.Options.Reuse || cfg.Reuse && !s.NoReuse
	switch _, known := cfg.Tier(s.Options.Tier); {
	case !known:
		err = fmt.Errorf("there is no tier %q; there are %s", s.Options.Tier, strings.Join(cfg.TierNames(), ", "))
	case s.Job != "" && (!nomadclient.IsFollower(s.Job) || len(s.Job) > 256):
		err = fmt.Errorf("job %q is not a dispatch of the job %s", s.Job, nomadclient.UserJob)
	case s.Input != "" && r.ContentLength > 0:
		err = errors.New("there is both an input and the key of an uploaded one: give only one")
	default:
		err = sim.CheckID(s.ID) // the tenant's name may have made it too long
	}
	if err != nil {
		return s, api.Refusal(http.StatusBadRequest, err)
	}
	return s, checkWebhook(s.Options, cfg)
}

// alias lets a Nomad job's ID stand for its sim's, also after Nomad has forgotten the job.
func (h *handlers) alias(ctx context.Context, s submission) error {
	if s.Job == "" || s.tenant.Qualify(nomadclient.SimID(s.Job, "")) == s.ID {
		return nil
	}
	key := s3store.AliasKey(s.follower())
	if err := h.Store.Mark(ctx, s3store.Marker{Since: time.Now(), Prefix: key}); err != nil {
		return err
	}
	return s3store.Save(ctx, h.Store, key, s.ID)
}
