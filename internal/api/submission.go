package api

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// Submission is a request for a sim, apart from the input's text. Its parameters have the same names in a
// URL's query and in dispatch meta.
type Submission struct {
	ID      string
	Options sim.Options
	// Input is the key of an uploaded input, in place of a body.
	Input string
	// Job is the Nomad dispatch that submits the sim.
	Job string
	// NoReuse says that reuse was turned off, whatever the cluster's default is.
	NoReuse bool
}

// Parameters lists the names of a submission's parameters.
func Parameters() []string {
	return []string{
		"id", "input", "job", "smart", "top", "target_error", "iterations", "chunk_size", "tier", "user",
		"top_gear", "lock", "leave_out", "no_enchant_copy", "engine", "reuse", "label", "webhook",
	}
}

// Query returns the submission's parameters, without those at their defaults.
func (s Submission) Query() url.Values {
	q, o := url.Values{}, s.Options
	set := func(name, value string, given bool) {
		if given {
			q.Set(name, value)
		}
	}
	set("id", s.ID, s.ID != "")
	set("input", s.Input, s.Input != "")
	set("job", s.Job, s.Job != "")
	set("smart", "true", o.Smart)
	set("top", strconv.Itoa(o.Top), o.Top != 0)
	set("target_error", strconv.FormatFloat(o.TargetError, 'g', -1, 64), o.TargetError != 0)
	set("iterations", strconv.Itoa(o.Iterations), o.Iterations != 0)
	set("chunk_size", strconv.Itoa(o.ChunkSize), o.ChunkSize != 0)
	set("tier", o.Tier, o.Tier != "")
	set("user", o.User, o.User != "")
	set("top_gear", "true", o.TopGear)
	set("lock", o.Lock, o.Lock != "")
	set("leave_out", o.LeaveOut, o.LeaveOut != "")
	set("no_enchant_copy", "true", o.NoEnchantCopy)
	set("engine", o.Engine, o.Engine != "")
	set("reuse", strconv.FormatBool(o.Reuse), o.Reuse || s.NoReuse)
	set("label", o.Label, o.Label != "")
	set("webhook", o.Webhook, o.Webhook != "")
	return q
}

// ParseSubmission is the inverse of Query. It checks the values.
func ParseSubmission(q url.Values) (Submission, error) {
	var errs []error
	for name := range q {
		if !slices.Contains(Parameters(), name) {
			errs = append(errs, fmt.Errorf("there is no option %q; there are %s", name, strings.Join(Parameters(), ", ")))
		}
	}
	decimal := func(text string) (float64, error) { return strconv.ParseFloat(text, 64) }
	s := Submission{ID: q.Get("id"), Input: q.Get("input"), Job: q.Get("job"), Options: sim.Options{
		Smart:       parameter(q, "smart", "true or false", strconv.ParseBool, &errs),
		Top:         parameter(q, "top", "a whole number", strconv.Atoi, &errs),
		TargetError: parameter(q, "target_error", "a number such as 0.05", decimal, &errs),
		Iterations:  parameter(q, "iterations", "a whole number", strconv.Atoi, &errs),
		ChunkSize:   parameter(q, "chunk_size", "a whole number", strconv.Atoi, &errs),
		Tier:        q.Get("tier"),
		User:        q.Get("user"),

		TopGear:       parameter(q, "top_gear", "true or false", strconv.ParseBool, &errs),
		Lock:          strings.Join(q["lock"], ","),
		LeaveOut:      strings.Join(q["leave_out"], ","),
		NoEnchantCopy: parameter(q, "no_enchant_copy", "true or false", strconv.ParseBool, &errs),

		Engine:  q.Get("engine"),
		Reuse:   parameter(q, "reuse", "true or false", strconv.ParseBool, &errs),
		Label:   q.Get("label"),
		Webhook: q.Get("webhook"),
	}}
	s.NoReuse = q.Get("reuse") != "" && !s.Options.Reuse
	return s, errors.Join(append(errs, s.Check())...)
}

// parameter parses an optional query parameter. If the value is bad, it adds an error to errs that names the
// expected form.
func parameter[T any](q url.Values, name, form string, parse func(string) (T, error), errs *[]error) (value T) {
	if text := q.Get(name); text != "" {
		parsed, err := parse(text)
		if err == nil {
			return parsed
		}
		*errs = append(*errs, fmt.Errorf("%s must be %s, not %q", name, form, text))
	}
	return value
}

// Check reports what is wrong with the ID or the options.
func (s Submission) Check() error {
	if s.ID != "" {
		if err := sim.CheckID(s.ID); err != nil {
			return err
		}
	}
	return s.Options.Check()
}
