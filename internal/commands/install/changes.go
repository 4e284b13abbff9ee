package install

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	nomadapi "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/jobs"
)

// describe fills in Changes. It refuses a change that would stop a replica for which Nomad then has no place.
func (p *Plan) describe(ctx context.Context) error {
	for _, s := range allSettings() {
		if s.isWatchers() && p.job(jobs.SpotWatchID) == nil {
			continue
		}
		p.compare(s.name, showSetting(s.name, p.before.settings[s.name]), showSetting(s.name, p.settings[s.name]))
	}
	before, after := p.before.job(jobs.DispatcherID), p.job(jobs.DispatcherID)
	p.compare("program", shortDigest(taskMeta(before, metaProgram)), shortDigest(taskMeta(after, metaProgram)))
	p.compare("replicas-per-node", replicasPerNodeOf(before), replicasPerNodeOf(after))
	p.describeSecrets()
	for _, tenant := range slices.Sorted(maps.Keys(p.layout.tiers)) {
		p.compare("tenant "+string(tenant), p.before.layout.tiers[tenant], p.layout.tiers[tenant])
	}
	if err := p.describePolicies(ctx); err != nil {
		return err
	}
	pool := *p.job(jobs.ChunkID).NodePool
	poolExists, err := hasPool(ctx, p.before.client, pool)
	if err != nil {
		return err
	}
	if !poolExists {
		p.addChange("+ node pool %s", pool)
	}
	for _, key := range p.layout.jobKeys() {
		switch job := p.jobs[key]; {
		case job == nil && p.removeWatcher:
			p.addChange("- job %s", key)
		case job == nil:
		case p.before.jobs[key] == nil:
			p.addChange("+ job %s", key)
		case !poolExists && *job.NodePool == pool: // Nomad would refuse to plan it
			p.addChange("~ job %s: NodePool", key)
		default:
			if err := p.describeJob(ctx, key); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Plan) addChange(format string, args ...any) {
	p.Changes = append(p.Changes, fmt.Sprintf(format, args...))
}

func (p *Plan) compare(what, before, after string) {
	switch {
	case before == after:
	case before == "":
		p.addChange("+ %s: %s", what, after)
	case after == "":
		p.addChange("- %s: %s", what, before)
	default:
		p.addChange("~ %s: %s -> %s", what, before, after)
	}
}

func (p *Plan) describeSecrets() {
	before := itemsOf(p.before.secrets)
	all := maps.Clone(p.secrets)
	maps.Copy(all, before)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		switch {
		case before[name] == p.secrets[name]:
		case name == InstanceRoleVariable || slices.Contains(keySourceItems, name):
			p.compare(name, before[name], p.secrets[name])
		case before[name] == "":
			p.addChange("+ secret %s", name)
		case p.secrets[name] == "":
			p.addChange("- secret %s", name)
		default:
			p.addChange("~ secret %s", name)
		}
	}
}

func (p *Plan) describePolicies(ctx context.Context) error {
	for _, policy := range p.layout.policies() {
		switch stored, _, err := p.before.client.ACLPolicies().Info(policy.Name, queryOptions(ctx)); {
		case notFound(err):
			p.addChange("+ policy %s", policy.Name)
		case err != nil:
			return fmt.Errorf("read the ACL policy %s: %w", policy.Name, err)
		case stored.Rules != policy.Rules:
			p.addChange("~ policy %s", policy.Name)
		}
	}
	return nil
}

// describeJob names the parts of a job that differ, which also shows an edit by hand that is about to be lost.
func (p *Plan) describeJob(ctx context.Context, key jobKey) error {
	tried, err := p.tryJob(ctx, key)
	if err != nil || tried.Diff == nil || tried.Diff.Type == unchanged {
		return err
	}
	line := fmt.Sprintf("~ job %s: %s", key, cmp.Or(strings.Join(changedParts(tried.Diff), ", "), "replicas"))
	if key.id == jobs.DispatcherID && tried.Annotations != nil {
		for _, updates := range tried.Annotations.DesiredTGUpdates {
			p.restarts = p.restarts || updates.DestructiveUpdate > 0 || updates.Stop > 0
		}
		if p.restarts && len(tried.FailedTGAllocs) > 0 {
			return fmt.Errorf("%w; nothing was changed", placementError(p.jobs[key], tried.FailedTGAllocs))
		}
		if p.restarts {
			line += " (replicas restart)"
		}
	}
	p.Changes = append(p.Changes, line)
	return nil
}

// unchanged is the type of a part of Nomad's diff that has no difference.
const unchanged = "None"

// changedParts has names only: a job that was edited by hand may hold a secret.
func changedParts(diff *nomadapi.JobDiff) []string {
	parts := map[string]bool{}
	add := func(fields []*nomadapi.FieldDiff, objects []*nomadapi.ObjectDiff) {
		for _, field := range fields {
			if name, _, _ := strings.Cut(field.Name, "["); field.Type != unchanged {
				parts[name] = true
			}
		}
		for _, object := range objects {
			if object.Type != unchanged {
				parts[object.Name] = true
			}
		}
	}
	add(diff.Fields, diff.Objects)
	for _, group := range diff.TaskGroups {
		if group.Type != "Edited" {
			continue // all parts of a replica that comes or goes differ
		}
		add(group.Fields, group.Objects)
		for _, task := range group.Tasks {
			add(task.Fields, task.Objects)
		}
	}
	return slices.Sorted(maps.Keys(parts))
}

// showSetting shortens a certificate, and hides what may be secret in a URL: its user, and its query but for a checksum.
func showSetting(name, value string) string {
	if name == settingCA && value != "" {
		return shortDigest(fmt.Sprintf("%x", sha256.Sum256([]byte(value))))
	}
	return ShowURL(value)
}

// ShowURL returns a URL without its user and any query but a checksum, which may be secret. Other text stays as it is.
func ShowURL(text string) string {
	u, err := url.Parse(text)
	if !IsURL(text) || err != nil {
		return text
	}
	checksum := u.Query().Get("checksum")
	u.User, u.RawQuery = nil, ""
	if checksum != "" {
		u.RawQuery = "checksum=" + checksum
	}
	return u.String()
}

func shortDigest(digest string) string {
	if digest == "" {
		return ""
	}
	return fmt.Sprintf("sha256 %.12s", digest)
}
