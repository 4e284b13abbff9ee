package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/ranking"
)

func (c *comparison) note(text string) { c.answer.Notes = append(c.answer.Notes, text) }

// conclude writes the verdict and the notes.
func (c *comparison) conclude() {
	d := &c.answer
	if d.StandIn {
		c.note(which(d.A.StandIn, d.B.StandIn) + " ran on the stand-in engine, so these numbers are not real.")
	}
	if d.Incomparable != "" {
		d.Verdict = "The results cannot be compared: " + d.Incomparable + "."
		d.Check = api.DiffCheck{Tolerance: c.options.Tolerance, Result: api.CheckUnknown, Reason: d.Verdict}
		return
	}
	var sentences []string
	if d.Baseline != nil {
		sentences = append(sentences, baselineVerdict(*d.Baseline, d.Metric))
	}
	if d.Actors != nil {
		sentences = append(sentences, listVerdict("actor", d.Actors))
	}
	if noun := "set"; d.Sets != nil {
		if c.a.isSearch() && c.b.isSearch() {
			noun = "combination"
		}
		sentences = append(sentences, listVerdict(noun, d.Sets))
	}
	if d.Verdict = strings.Join(sentences, " "); d.Verdict == "" {
		d.Verdict = d.Check.Reason
	}
	c.noteDependence()
	c.noteLimits()
}

// noteDependence says if the sims may have samples in common. Those cancel out of a change, but not out of its error.
func (c *comparison) noteDependence() {
	a, b := c.a.Record, c.b.Record
	sameBase := len(c.answer.Input.Base.Hunks) == 0 && !c.answer.Input.Base.Cut
	var cause string
	switch {
	case a.ID == b.ID:
		cause = "A and B are the same sim"
	case a.Input.Deterministic && b.Input.Deterministic:
		cause = "Both sims have deterministic=1 and so the same random numbers"
	case (a.Options.Reuse || b.Options.Reuse) && a.Engine.Hash == b.Engine.Hash:
		cause = which(a.Options.Reuse, b.Options.Reuse) + " ran with reuse, and so the sims may share samples"
		if !sameBase {
			cause += " wherever an actor or a set is unchanged"
		}
	default:
		return
	}
	c.answer.Dependent = true
	c.note(cause + ". Their errors are not independent: a change can be smaller than chance would make it, and agreement confirms nothing.")
}

func (c *comparison) noteLimits() {
	d, a, b := &c.answer, c.a, c.b
	if a.fromFirstRelease() || b.fromFirstRelease() {
		c.note(which(a.fromFirstRelease(), b.fromFirstRelease()) + " came from the first release, whose errors can be too small, and whose eliminated sets are not marked here.")
	}
	for _, inA := range a.Summary.Scenarios {
		if !slices.ContainsFunc(b.Summary.Scenarios, func(inB ranking.Scenario) bool { return inB == inA }) {
			c.note("The scenarios' weights differ. Those of A are used for both sims.")
			break
		}
	}
	clear := d.Baseline != nil && d.Baseline.Outcome.Clear() || d.Sets != nil && d.Sets.Better+d.Sets.Worse > 0
	if clear && d.Input.Same && !a.Record.Engine.Pinned() {
		c.note("Neither sim is pinned to an engine, so the nodes' SimC may have changed between them. Equal sims also differ by luck, about once in 20 times.")
	}
}

// which names the sims of which something is true.
func which(a, b bool) string {
	switch {
	case a && b:
		return "Both sims"
	case a:
		return "A"
	}
	return "B"
}

func baselineVerdict(c api.Change, metric string) string {
	switch c.Outcome {
	case api.Better, api.Worse:
		return fmt.Sprintf("B's baseline is %s: %s.", c.Outcome, amount(c, metric))
	case api.UnknownError:
		return fmt.Sprintf("The baseline's change is %s, but without an error it cannot be told from luck.", amount(c, metric))
	}
	return fmt.Sprintf("The baseline has not clearly changed: %s.", amount(c, metric))
}

// amount gives a change in percent, or the two means if the first is 0.
func amount(c api.Change, metric string) string {
	switch {
	case c.Percent == nil && c.B.Mean != nil:
		return fmt.Sprintf("%.3f %s, where A has 0", *c.B.Mean, metric)
	case c.Percent == nil:
		return "A has no " + metric
	case c.PercentError == nil:
		return fmt.Sprintf("%+.2f%% in %s", *c.Percent, metric)
	}
	return fmt.Sprintf("%+.2f%% ± %.2f%% in %s", *c.Percent, *c.PercentError, metric)
}

func listVerdict(noun string, c *api.Changes) string {
	count := func(n int) string { return humanize.Comma(int64(n)) }
	if c.Compared+c.Failed == 0 {
		return fmt.Sprintf("The sims have no %s in common.", noun)
	}
	var parts []string
	add := func(n int, one, several string) {
		if n > 0 {
			parts = append(parts, count(n)+" "+english.PluralWord(n, one, several))
		}
	}
	add(c.Better, "is clearly better", "are clearly better")
	add(c.Worse, "is clearly worse", "are clearly worse")
	if len(parts) == 0 && c.Compared > c.Unknown {
		parts = append(parts, "none has clearly changed")
	}
	add(c.Unknown, "has no known error", "have no known error")
	add(c.Failed, "lacks a result in one of the sims", "lack a result in one of the sims")
	total := c.Compared + c.Failed
	return fmt.Sprintf("Of %s common %s, %s.", count(total), english.PluralWord(total, noun, ""), english.WordSeries(parts, "and"))
}
