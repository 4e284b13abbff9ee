package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/nomad-autoscaler/sdk"
)

const (
	passThrough = "pass-through"
	fixedValue  = "fixed-value"
	gceTarget   = "gce-mig"
	// longCooldown is about the time that a machine takes to boot.
	longCooldown = time.Minute
)

// checker collects what is wrong with a file. An error keeps a policy from
// doing its job, and a warning may be what the operator wants.
type checker struct{ diags hcl.Diagnostics }

func (r *checker) fail(where hcl.Range, summary, detail string) {
	r.diags = append(r.diags, &hcl.Diagnostic{Severity: hcl.DiagError, Summary: summary, Detail: detail, Subject: &where})
}

func (r *checker) warn(where hcl.Range, summary, detail string) {
	r.diags = append(r.diags, &hcl.Diagnostic{Severity: hcl.DiagWarning, Summary: summary, Detail: detail, Subject: &where})
}

func (r *checker) checkScaling(s *sdk.FileDecodeScalingPolicy, at sourceBlock) Policy {
	p := Policy{Name: s.Name, Where: at.header, Min: int(s.Min), Max: int(s.Max)}
	if !s.Enabled {
		r.fail(at.rangeOf("enabled"), "Not enabled", "the agent ignores a policy without enabled = true")
	}
	if s.Min < 0 || s.Min > s.Max {
		r.fail(at.rangeOf("min"), "Invalid min", fmt.Sprintf("it must be from 0 to max, which is %d", s.Max))
	}
	if s.Type = cmp.Or(s.Type, sdk.ScalingPolicyTypeCluster); s.Type != sdk.ScalingPolicyTypeCluster {
		r.fail(at.rangeOf("type"), "Invalid type", `a pool of nodes has the type "cluster"`)
	}
	if s.Doc == nil {
		r.fail(at.header, "Missing policy block", "the agent crashes without one")
		return p
	}
	if err := s.Translate().Validate(); err != nil {
		r.fail(at.header, "Invalid policy", err.Error())
	}
	if s.Min > 0 && s.Min <= s.Max && !slices.ContainsFunc(s.Doc.Checks, isFixedValue) {
		r.warn(at.rangeOf("min"), "An empty pool stays below min",
			fmt.Sprintf("the agent applies min only once a check asks for a change: add a check with the strategy %q, as policies/calendar.hcl has", fixedValue))
	}
	at = at.blocks("policy")[0]
	r.checkTimers(s.Doc, at)
	for i, at := range at.blocks("check", "name") {
		if query := r.checkQuery(s.Doc.Checks[i], at); query != "" {
			p.Queries = append(p.Queries, query)
		}
	}
	if s.Doc.Target == nil {
		r.fail(at.header, "Missing target block", "the agent crashes without one")
	} else {
		r.checkTarget(s.Doc.Target, at.blocks("target", "name")[0])
	}
	if p.Asks(QueryCalendar) && len(s.Doc.Checks) == 1 && p.Min == 0 {
		r.warn(p.Where, "No nodes between events", `sims wait for the next event: keep some nodes as policies/calendar.hcl does, or add a check with the query "queue"`)
	}
	return p
}

func isFixedValue(c *sdk.FileDecodePolicyCheckDoc) bool {
	return c.Strategy != nil && c.Strategy.Name == fixedValue
}

// parseDuration reports an invalid duration. It returns false for one that is invalid or missing.
func (r *checker) parseDuration(at sourceBlock, name, text string) (time.Duration, bool) {
	d, err := time.ParseDuration(text)
	if text != "" && (err != nil || d < 0) {
		r.fail(at.rangeOf(name), "Invalid "+name, fmt.Sprintf(`%q is not a duration such as "10s"`, text))
	}
	return d, err == nil && d >= 0
}

func (r *checker) checkTimers(doc *sdk.FileDecodePolicyDoc, at sourceBlock) {
	const delays = `no scale-out happens during a cooldown, even after a scale-in: set it to a few seconds, such as "5s"`
	r.parseDuration(at, "evaluation_interval", doc.EvaluationIntervalHCL)
	if doc.CooldownHCL == "" {
		r.warn(at.header, "The default cooldown is 5 minutes", delays)
	}
	cooldown := func(name, text, zeroMeans string) {
		switch d, ok := r.parseDuration(at, name, text); {
		case ok && d == 0:
			r.fail(at.rangeOf(name), "Zero "+name, fmt.Sprintf(`the agent takes it for %s: write "1s" for next to none`, zeroMeans))
		case ok && d > longCooldown:
			r.warn(at.rangeOf(name), "Long "+name, delays)
		}
	}
	cooldown("cooldown", doc.CooldownHCL, "its default of 5 minutes")
	cooldown("cooldown_on_scale_up", doc.CooldownOnScaleUpHCL, "the same as cooldown")
}

// checkQuery examines one check block, and returns the query that it sends to our APM, if any.
func (r *checker) checkQuery(c *sdk.FileDecodePolicyCheckDoc, at sourceBlock) string {
	if c.QueryWindowHCL != "instant" {
		r.parseDuration(at, "query_window", c.QueryWindowHCL)
	}
	r.parseDuration(at, "query_window_offset", c.QueryWindowOffsetHCL)
	switch {
	case c.Strategy == nil || isFixedValue(c): // the SDK reports a missing strategy, and a fixed value needs no query
		return ""
	case c.Source == "":
		r.fail(at.header, "Missing source", fmt.Sprintf("the agent would ask Nomad's APM, which cannot scale to zero: set source = %q", Plugin))
		return ""
	case c.Source != Plugin:
		r.warn(at.rangeOf("source"), "Another APM", fmt.Sprintf("%q is not %q, so its query is not checked; whenever it fails, the other checks do nothing", c.Source, Plugin))
		return ""
	case c.Query != QueryQueue && c.Query != QueryCalendar:
		r.fail(at.rangeOf("query"), "Unknown query", fmt.Sprintf("%q is neither %q nor %q", c.Query, QueryQueue, QueryCalendar))
		return ""
	}
	if c.Group != "" {
		r.fail(at.rangeOf("group"), "Grouped check", "a group ignores a check that wants no change, so the pool would shrink below its demand: remove group")
	}
	if c.Strategy.Name != passThrough {
		r.fail(at.blocks("strategy", "name")[0].header, "Wrong strategy", fmt.Sprintf("the query gives a number of nodes: use %q", passThrough))
	}
	return c.Query
}

func (r *checker) checkTarget(t *sdk.ScalingPolicyTarget, at sourceBlock) {
	if dry, set := t.Config["dry-run"]; dry == "true" {
		r.warn(at.rangeOf("dry-run"), "Dry run", "the policy only logs what it would do")
	} else if set && dry != "false" {
		r.fail(at.rangeOf("dry-run"), "Invalid dry-run", `the agent scales for real unless it is exactly "true"`)
		return
	}
	if t.Name == gceTarget {
		r.checkNodeFilters(t, at)
	}
	if t.Name != Plugin {
		return
	}
	if _, err := ParseTarget(t.Config); err != nil {
		mistake, _ := errors.AsType[keyError](err)
		r.fail(at.rangeOf(mistake.key), "Invalid target", err.Error())
	}
}

// checkNodeFilters is for a target of the autoscaler's own, which by default waits for a pool in which nothing moves.
func (r *checker) checkNodeFilters(t *sdk.ScalingPolicyTarget, at sourceBlock) {
	for _, filter := range []struct{ key, state string }{{"node_filter_ignore_init", "starts"}, {"node_filter_ignore_drain", "drains"}} {
		if on, err := strconv.ParseBool(t.Config[filter.key]); err != nil || !on {
			r.warn(at.rangeOf(filter.key), "Missing node filter", fmt.Sprintf(`nothing is scaled while any node %s: set %s = "true"`, filter.state, filter.key))
		}
	}
}
