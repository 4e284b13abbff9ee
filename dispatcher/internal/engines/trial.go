package engines

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/simfleet/simfleet/dispatcher/intake"
	"github.com/simfleet/simfleet/dispatcher/internal/leader"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/builds"
)

const (
	// trialUser is not the name of any tenant, so a trial counts against no user's limits.
	trialUser = "(engine trial)"
	// maxReportBytes bounds what is read of a trial's report to find the build's version.
	maxReportBytes  = 8 << 20
	maxVersionRunes = 200
)

// trial tries a build with tiny sims, which go the way of any other.
type trial struct {
	Config
	engine  sim.Engine
	onStart func(id string)
}

// run returns the build's version if it can run the input. With a nil input, one of the built-in ones must run.
func (t trial) run(ctx context.Context, input []byte) (version string, err error) {
	inputs := [][]byte{input}
	if input == nil {
		inputs = builds.TrialInputs()
	}
	var reasons []string
	var record *sim.Record
	for _, input := range inputs {
		if record, err = t.runSim(ctx, input); err != nil {
			return "", err
		}
		if record.State == sim.Done {
			return t.versionIn(ctx, record), nil
		}
		reasons = append(reasons, fmt.Sprintf("the trial sim %s: %s", record.State, record.Reason))
		if record.State == sim.Cancelled || record.Tally.Chunks == 0 {
			return "", errors.New(reasons[len(reasons)-1]) // SimC has not seen the input, so another would do no better
		}
	}
	if reasons = slices.Compact(reasons); input == nil {
		reasons = append(reasons, "either this is not SimC, or it is for neither World of Warcraft nor Fellowship and needs a trial input of its own (--input)")
	}
	return "", errors.New(strings.Join(reasons, "\n"))
}

// runSim returns the record of a trial sim once that has ended. It leaves no sim running.
func (t trial) runSim(ctx context.Context, input []byte) (*sim.Record, error) {
	id := "trial-" + sim.NewID()
	if err := t.admit(ctx, id, input); err != nil {
		return nil, fmt.Errorf("the trial sim is not accepted: %w", err)
	}
	t.onStart(id)
	found, err := t.Leader.Find(ctx, id)
	if err != nil || !found.Live() {
		return found.Record, err
	}
	select {
	case <-found.Archived:
		found, err = t.Leader.Find(ctx, id)
		return found.Record, err
	case <-ctx.Done():
	}
	cause := context.Cause(ctx)
	ctx = context.WithoutCancel(ctx)
	if found, err = t.Leader.Find(ctx, id); err == nil && found.Note != "" {
		cause = fmt.Errorf("%w: %s", cause, found.Note)
	}
	if err := t.Leader.Cancel(ctx, id); err != nil && !errors.Is(err, leader.ErrStopped) {
		return nil, errors.Join(cause, err)
	}
	return nil, cause
}

func (t trial) admit(ctx context.Context, id string, input []byte) error {
	cfg := t.Leader.Settings()
	o := sim.Options{Iterations: builds.TrialIterations, User: trialUser, Tier: cfg.DefaultTier, Label: "trial of the engine " + t.engine.Name}
	accepted, err := t.Intake.ReadFor(ctx, bytes.NewReader(input), o, cfg)
	if err != nil {
		return err
	}
	defer accepted.Close()
	record, notices := intake.Draft(id, o, accepted, cfg, time.Now())
	record.Engine = t.engine
	defer t.Leader.LockID(id)()
	if err := t.Intake.Store(ctx, id, accepted, notices); err != nil {
		return err
	}
	return t.Leader.Admit(ctx, record, "")
}

// versionIn returns how the build describes itself in a sim's report, or "" if that cannot be read.
func (t trial) versionIn(ctx context.Context, record *sim.Record) string {
	var report struct{ Simfleet struct{ Builds []string } }
	body, _, err := t.Store.Read(ctx, s3store.Sim(record.ID).Result(record.Result, api.DataJSON))
	if err == nil {
		defer body.Close()
		err = json.NewDecoder(io.LimitReader(body, maxReportBytes)).Decode(&report)
	}
	if err != nil {
		t.Log.Warn("the version of an engine cannot be read", "sim", record.ID, "error", err)
	}
	return fmt.Sprintf("%.*s", maxVersionRunes, strings.Join(report.Simfleet.Builds, "; "))
}
