package dispatcher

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

// hold keeps others from creating or deleting a sim until release.
func (t *term) hold(id string) (release func()) {
	t.ids.Lock(id)
	return func() { _ = t.ids.Unlock(id) } // fails only if it is not held
}

// submit accepts a sim. Once it has answered, the sim is in S3 and Consul.
func (t *term) submit(r *http.Request) (api.Status, error) {
	ctx, cfg := r.Context(), *t.settings.Load()
	s, err := parseSubmission(r, cfg)
	if err != nil {
		return api.Status{}, err
	}
	accepted, err := t.readInput(r, s, cfg)
	if err != nil {
		return api.Status{}, err
	}
	defer accepted.Close()
	record, notices := intake.Draft(s.ID, s.Options, accepted, cfg, time.Now())

	defer t.hold(s.ID)()
	existing, err := t.find(ctx, s.ID)
	isNew := errors.Is(err, s3store.ErrMissing)
	switch {
	case isNew:
		// Asked before anything is stored, and again on admission.
		if err = t.decide(ctx, func() error { return t.refusal(record) }); err == nil {
			err = t.intake.Store(ctx, s.ID, accepted, notices)
		}
	case err == nil && (!callerOf(r).Owns(existing.Record) || existing.Record.Input.Hash != record.Input.Hash || !existing.Record.Options.SameResult(record.Options)):
		err = api.Refusal(http.StatusConflict, fmt.Errorf("the sim %s exists, with another input or other options: choose another id", s.ID))
	}
	if err == nil {
		err = t.alias(ctx, s)
	}
	if err != nil {
		return api.Status{}, err
	}
	// The ID stays held until the loop has had its say, even if the caller goes.
	var admitted found
	err = t.decide(context.WithoutCancel(ctx), func() error {
		if isNew {
			if err := t.refusal(record); err != nil {
				return err
			}
			t.Log.Info("sim accepted", "sim", s.ID, "sets", record.Input.Sets, "tier", s.Options.Tier, "user", s.Options.User)
			t.core.Admit(record)
		}
		if s.Job != "" {
			t.core.Follow(s.ID, s.tenant.Qualify(s.Job))
		}
		admitted = t.findLive(s.ID)
		return nil
	})
	if err != nil {
		return api.Status{}, err
	}
	if !admitted.live() {
		if admitted, err = t.find(ctx, s.ID); err != nil {
			return api.Status{}, err
		}
	}
	status, err := t.describe(r, admitted)
	status.Notices = notices
	return status, err
}

// submission is one that its caller may make. Its ID is qualified.
type submission struct {
	api.Submission
	tenant sim.Tenant
}

// parseSubmission reads a request's parameters and fills in the defaults.
func parseSubmission(r *http.Request, cfg settings.Settings) (s submission, err error) {
	if s.Submission, err = api.ParseSubmission(r.URL.Query()); err != nil {
		return s, api.Refusal(http.StatusBadRequest, err)
	}
	if s.tenant, s.Options, err = callerOf(r).Claim(s.Options.WithDefaults()); err != nil {
		return s, err
	}
	s.ID = s.tenant.Qualify(cmp.Or(s.ID, sim.NewID()))
	s.Options.User = cmp.Or(s.Options.User, anonymous)
	s.Options.Tier = cmp.Or(s.Options.Tier, cfg.DefaultTier)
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
	return s, nil
}

// alias lets a Nomad job's ID stand for its sim's, also after Nomad has forgotten the job.
func (t *term) alias(ctx context.Context, s submission) error {
	if s.Job == "" || s.tenant.Qualify(nomadclient.SimID(s.Job, "")) == s.ID {
		return nil
	}
	key := s3store.AliasKey(s.tenant.Qualify(s.Job))
	if err := t.Store.Mark(ctx, s3store.Marker{Since: time.Now(), Prefix: key}); err != nil {
		return err
	}
	return s3store.Save(ctx, t.Store, key, s.ID)
}
