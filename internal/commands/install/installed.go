package install

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	nomadapi "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/jobs"
)

// The Nomad variables of an installation.
const (
	secretsPath = "nomad/jobs/" + jobs.DispatcherID
	// recordPath has a copy of the settings. It speaks only for jobs that Nomad has lost:
	// those that exist may have been changed by hand, or by a release that kept no record.
	recordPath = "simfleet/install"
)

// Installed is what a cluster has of simfleet, which may be nothing.
type Installed struct {
	client *nomadapi.Client
	layout namespaceLayout
	jobs   map[jobKey]*nomadapi.Job
	// secrets and record are nil if Nomad has no such variable.
	secrets, record *nomadapi.Variable
	// settings are those in force.
	settings values
}

// jobKey names a job. The namespace "" is the client's.
type jobKey struct{ namespace, id string }

func (k jobKey) String() string {
	if k.id == jobs.SubmitID && k.namespace != "" {
		return k.id + " in " + k.namespace
	}
	return k.id
}

// Inspect reads the installation from Nomad's jobs and variables.
func Inspect(ctx context.Context, client *nomadapi.Client) (*Installed, error) {
	layout, err := findNamespaceLayout(ctx, client)
	if err != nil {
		return nil, err
	}
	in := &Installed{client: client, layout: layout, jobs: map[jobKey]*nomadapi.Job{}}
	for _, key := range layout.jobKeys() {
		job, _, err := client.Jobs().Info(key.id, queryIn(ctx, key.namespace))
		if err == nil {
			in.jobs[key] = job
		} else if !notFound(err) {
			return nil, fmt.Errorf("read the job %s: %w", key, err)
		}
	}
	for path, variable := range map[string]**nomadapi.Variable{secretsPath: &in.secrets, recordPath: &in.record} {
		if *variable, _, err = client.Variables().Peek(path, queryIn(ctx, layout.system)); err != nil {
			return nil, fmt.Errorf("read the Nomad variable %s: %w", path, err)
		}
	}
	in.settings = settingsOf(layout.jobKeys(), in.jobs, values(itemsOf(in.record)))
	return in, nil
}

// settingsOf reads the settings from jobs, and takes those that no job shows from fallback.
func settingsOf(order []jobKey, all map[jobKey]*nomadapi.Job, fallback values) values {
	byID := map[string]variables{}
	for _, key := range order {
		if byID[key.id] == nil {
			byID[key.id] = variablesOf(all[key])
		}
	}
	found := values{}
	for _, s := range allSettings() {
		found[s.name] = fallback[s.name]
		for _, id := range s.jobs {
			if value, shown := byID[id][s.variable]; shown {
				found[s.name] = value
				break
			}
		}
	}
	if found[settingChunkBinary] == found[settingBinary] {
		delete(found, settingChunkBinary) // and so it follows a change of the other
	}
	maps.DeleteFunc(found, func(_, value string) bool { return value == "" })
	return found
}

func (in *Installed) job(id string) *nomadapi.Job { return in.jobs[jobKey{in.layout.system, id}] }

// Exists reports whether the dispatcher has been installed before.
func (in *Installed) Exists() bool { return in.job(jobs.DispatcherID) != nil || in.record != nil }

// ChunkSettingsLost reports whether Nomad has lost the chunk job of an installation that has no record.
func (in *Installed) ChunkSettingsLost() bool {
	return in.Exists() && in.job(jobs.ChunkID) == nil && in.record == nil
}

// RecoverChunkSettings takes the lost settings from the dispatcher's copy of the chunk job.
// The dispatcher can write that copy, so with ACLs on it is not believed that chunks ran without isolation.
func (in *Installed) RecoverChunkSettings(job *nomadapi.Job, named Driver) error {
	vars := variablesOf(job)
	switch driver := Driver(vars["driver"]); {
	case driver == "":
		return errors.New("the copy has no task")
	case in.layout.secured && named == "" && driver == RawExec:
		return errors.New("the copy says raw_exec, which only an operator may choose")
	}
	for _, s := range allSettings() {
		if s.jobs[0] == jobs.ChunkID && vars[s.variable] != "" && (s.name != settingChunkBinary || vars[s.variable] != in.settings[settingBinary]) {
			in.settings[s.name] = vars[s.variable]
		}
	}
	return nil
}

// With returns the installation as it would be after the changes that named asks for.
func (in *Installed) With(named Config) Config {
	cfg, merged := named, in.merge(named)
	for _, s := range cfg.settings() {
		if s.field != nil {
			s.field.set(merged[s.name])
		}
	}
	cfg.Reset = nil
	cfg.setItems(mergeItems(itemsOf(in.secrets), named))
	return cfg
}

func (in *Installed) merge(named Config) values {
	merged, given := maps.Clone(in.settings), named.values()
	for _, name := range named.Reset {
		delete(merged, name)
	}
	if slices.Contains(named.Reset, resetCertificate) {
		delete(merged, settingCA)
	}
	// What belongs to docker goes with it.
	if Driver(in.settings[settingDriver]) == Docker && named.Driver != Docker && named.names(settingDriver) {
		delete(merged, settingImage)
		if merged[settingChunkBinary] == BinaryInImage {
			delete(merged, settingChunkBinary)
		}
	}
	// A watcher that an operator has stopped stays so, until --cloud is named.
	watcher := in.job(jobs.SpotWatchID)
	stopped := watcher == nil && in.job(jobs.DispatcherID) != nil || watcher != nil && valueOf(watcher.Stop)
	for _, s := range allSettings() {
		if s.isWatchers() && (stopped && named.SpotWatch.Cloud == "" || slices.Contains(named.Reset, settingCloud)) {
			delete(merged, s.name)
		}
	}
	maps.Copy(merged, given)
	return merged
}

// names reports whether cfg sets or resets a setting.
func (cfg *Config) names(setting string) bool {
	return cfg.values()[setting] != "" || slices.Contains(cfg.Reset, setting)
}

func itemsOf(variable *nomadapi.Variable) nomadapi.VariableItems {
	if variable == nil {
		return nil
	}
	return variable.Items
}

func notFound(err error) bool {
	response, ok := errors.AsType[nomadapi.UnexpectedResponseError](err)
	return ok && response.StatusCode() == http.StatusNotFound
}
