package calendar

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/robfig/cron/v3"
)

const (
	maxNodes = 100_000
	// maxDuration bounds how far the search for a recurring event must look.
	maxDuration = 31 * 24 * time.Hour
)

// block reads the attributes of one HCL block, and adds its mistakes to diags.
type block struct {
	name       string
	where      hcl.Range
	attributes hcl.Attributes
	diags      *hcl.Diagnostics
	// priorDiags is how many of diags belong to other blocks.
	priorDiags int
}

func schemaOf(attributes ...string) *hcl.BodySchema {
	schema := &hcl.BodySchema{}
	for _, name := range attributes {
		schema.Attributes = append(schema.Attributes, hcl.AttributeSchema{Name: name})
	}
	return schema
}

func openBlock(b *hcl.Block, diags *hcl.Diagnostics, attributes ...string) block {
	earlier := len(*diags)
	content, more := b.Body.Content(schemaOf(attributes...))
	*diags = diags.Extend(more)
	return block{name: b.Labels[0], where: b.DefRange, attributes: content.Attributes, diags: diags, priorDiags: earlier}
}

func (b block) has(name string) bool { return b.attributes[name] != nil }

func (b block) failed() bool { return len(*b.diags) > b.priorDiags }

func (b block) fail(summary, detail string) {
	*b.diags = b.diags.Append(&hcl.Diagnostic{Severity: hcl.DiagError, Summary: summary, Detail: detail, Subject: &b.where})
}

// failAttribute reports an error at an attribute, which the block must have.
func (b block) failAttribute(name string, why error) {
	b.where = b.attributes[name].Range
	b.fail("Invalid "+name, why.Error())
}

// optional parses an attribute into value. If the block lacks the attribute, value stays as it is.
func optional[T any](b block, name string, value *T, parse func(string) (T, error)) {
	if !b.has(name) {
		return
	}
	var text string
	if diags := gohcl.DecodeExpression(b.attributes[name].Expr, nil, &text); diags.HasErrors() {
		*b.diags = b.diags.Append(diags[0])
		return
	}
	parsed, err := parse(text)
	if err != nil {
		b.failAttribute(name, err)
		return
	}
	*value = parsed
}

func required[T any](b block, name string, value *T, parse func(string) (T, error)) {
	if !b.has(name) {
		b.fail("Missing "+name, fmt.Sprintf("%q needs one", b.name))
	}
	optional(b, name, value, parse)
}

func parseNodes(text string) (int, error) {
	nodes, err := strconv.Atoi(text)
	if err != nil || nodes < 0 || nodes > maxNodes {
		return 0, fmt.Errorf("%q is not a whole number from 0 to %d", text, maxNodes)
	}
	return nodes, nil
}

func durationAtLeast(minimum time.Duration) func(string) (time.Duration, error) {
	return func(text string) (time.Duration, error) {
		d, err := time.ParseDuration(text)
		if err != nil || d < minimum || d > maxDuration {
			return 0, fmt.Errorf(`%q is not a duration from %s to %.0fh, such as "10m" or "2h30m"`, text, minimum, maxDuration.Hours())
		}
		return d, nil
	}
}

// cronFields are minute, hour, day of month, month and day of week.
const cronFields = 5

func parseCron(text string) (cron.Schedule, error) {
	const form = `write minute, hour, day of month, month and day of week (SUN to SAT), like "0 20 * * WED,THU"`
	// The library would also take a zone or a shorthand here.
	if len(strings.Fields(text)) != cronFields || strings.ContainsAny(text, "=@") {
		return nil, fmt.Errorf("%q is not five fields of cron: %s", text, form)
	}
	schedule, err := cron.ParseStandard(text)
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, form)
	}
	if schedule.Next(time.Unix(0, 0).UTC()).IsZero() {
		return nil, fmt.Errorf("%q matches no day: %s", text, form)
	}
	return schedule, nil
}
