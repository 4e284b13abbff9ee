package install

import (
	"context"
	"errors"
	"fmt"
	"maps"

	nomadapi "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/jobs"
)

// Apply carries the plan out, waits until every replica of the dispatcher is healthy, and returns their
// URLs in the order of the ports. If a dispatcher that worked does not come back, it restores what was installed.
// If it is interrupted, the same plan made again does the rest.
func (p *Plan) Apply(ctx context.Context) (addrs []string, err error) {
	steps, worked, err := p.orderRestarts(ctx)
	if err != nil {
		return nil, err
	}
	registration, err := p.register(ctx, steps)
	if err == nil {
		addrs, err = registration.Await(ctx)
	}
	if err == nil || !worked || ctx.Err() != nil {
		return addrs, err
	}
	p.report("That has failed. Going back to what was installed.")
	if undoErr := p.undo(ctx); undoErr != nil {
		return nil, fmt.Errorf("%w\ngoing back to what was installed has failed too: %w", err, undoErr)
	}
	return nil, fmt.Errorf("%w\nthe jobs and secrets are again as they were", err)
}

// register stores everything. It waits only for the replicas that restart in steps.
func (p *Plan) register(ctx context.Context, steps [][]string) (*Registration, error) {
	client := p.before.client
	if err := p.layout.create(ctx, client); err != nil {
		return nil, err
	}
	if err := ensurePool(ctx, client, *p.job(jobs.ChunkID).NodePool); err != nil {
		return nil, err
	}
	record := nomadapi.VariableItems(maps.Clone(p.settings))
	delete(record, settingCA) // It may not fit a variable, and three jobs have it.
	if !maps.Equal(record, itemsOf(p.before.record)) {
		if _, err := p.store(ctx, recordPath, record); err != nil {
			return nil, err
		}
	}
	if p.secretsChange() {
		index, err := p.store(ctx, secretsPath, p.secrets)
		if err != nil {
			return nil, err
		}
		p.stampSecrets(index)
	}
	for _, key := range p.layout.jobKeys() {
		var err error
		switch job := p.jobs[key]; {
		case key.id == jobs.DispatcherID: // It comes last, as it looks for the chunk job.
		case job != nil:
			_, err = p.submit(ctx, key, job)
		case p.removeWatcher:
			err = p.purge(ctx, key)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := p.restartInSteps(ctx, steps); err != nil {
		return nil, err
	}
	return p.submitDispatcher(ctx, p.job(jobs.DispatcherID))
}

// undo restores the variables and the jobs. New tenants, policies and pools stay, since they harm nothing.
func (p *Plan) undo(ctx context.Context) error {
	var errs []error
	if p.before.record == nil {
		_, err := p.before.client.Variables().Delete(recordPath, writeIn(ctx, p.layout.system))
		errs = append(errs, err)
	} else {
		_, err := p.store(ctx, recordPath, p.before.record.Items)
		errs = append(errs, err)
	}
	if p.secretsChange() && p.before.secrets != nil {
		_, err := p.store(ctx, secretsPath, p.before.secrets.Items)
		errs = append(errs, err)
	}
	for _, key := range p.layout.jobKeys() {
		if job := p.before.jobs[key]; job != nil && key.id != jobs.DispatcherID {
			_, err := p.submit(ctx, key, job)
			errs = append(errs, err)
		} else if job == nil && p.jobs[key] != nil {
			errs = append(errs, p.purge(ctx, key))
		}
	}
	registration, err := p.submitDispatcher(ctx, p.before.job(jobs.DispatcherID))
	if err == nil {
		_, err = registration.Await(ctx)
	}
	return errors.Join(append(errs, err)...)
}

func (p *Plan) store(ctx context.Context, path string, items nomadapi.VariableItems) (index uint64, err error) {
	stored, _, err := p.before.client.Variables().Update(&nomadapi.Variable{Path: path, Items: items}, writeIn(ctx, p.layout.system))
	if err != nil {
		return 0, fmt.Errorf("store the Nomad variable %s: %w", path, err)
	}
	return stored.ModifyIndex, nil
}

func (p *Plan) submit(ctx context.Context, key jobKey, job *nomadapi.Job) (*nomadapi.JobRegisterResponse, error) {
	response, _, err := p.before.client.Jobs().Register(job, writeIn(ctx, key.namespace))
	if err != nil {
		return nil, fmt.Errorf("register the job %s: %w", key, err)
	}
	return response, nil
}

func (p *Plan) purge(ctx context.Context, key jobKey) error {
	if _, _, err := p.before.client.Jobs().Deregister(key.id, true, writeIn(ctx, key.namespace)); err != nil && !notFound(err) {
		return fmt.Errorf("remove the job %s: %w", key, err)
	}
	return nil
}

func (p *Plan) submitDispatcher(ctx context.Context, job *nomadapi.Job) (*Registration, error) {
	response, err := p.submit(ctx, jobKey{p.layout.system, jobs.DispatcherID}, job)
	if err != nil {
		return nil, err
	}
	registration := p.watch(job)
	registration.evalID, registration.index = response.EvalID, response.EvalCreateIndex
	return registration, nil
}

// watch returns a Registration by which to look at the replicas of a job. It trusts the authorities of
// both the old and the new certificate.
func (p *Plan) watch(job *nomadapi.Job) *Registration {
	return &Registration{client: p.before.client, job: job, namespace: p.layout.system, ca: p.before.settings[settingCA] + "\n" + p.settings[settingCA]}
}
