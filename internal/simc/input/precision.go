package input

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
)

const (
	optIterations    = "iterations"
	optTargetError   = "target_error"
	optScaleFactors  = "calculate_scale_factors"
	optDPSPlot       = "dps_plot_stat"
	optReforgePlot   = "reforge_plot_stat"
	optDeterministic = "deterministic"

	defaultIterations       = 1_000_000
	defaultTargetError      = 0.2
	scaleFactorsTargetError = 0.05
)

// Precision says when SimC stops: at Iterations, or earlier once it reaches a TargetError above 0.
type Precision struct {
	Iterations  int     `json:"iterations,omitempty"`
	TargetError float64 `json:"target_error,omitempty"`
}

// Precision returns the base's precision with SimC's defaults filled in. Iterations is above 0.
func (in *Input) Precision() Precision {
	if in.Logs() {
		return Precision{Iterations: 1}
	}
	return in.facts.stated.effective()
}

// statedPrecision is a precision as the options state it. SimC fills in its defaults only after a set's options
// are laid over the base's, so they cannot be filled in any earlier here.
type statedPrecision struct {
	Precision
	hasIterations, hasTargetError bool
	scaleFactors                  bool
}

func (r statedPrecision) usesDefaultError() bool { return r.Iterations <= 0 && r.TargetError <= 0 }

func (r statedPrecision) effective() Precision {
	p := r.Precision
	if r.usesDefaultError() {
		p.TargetError = defaultTargetError
		if r.scaleFactors {
			p.TargetError = scaleFactorsTargetError
		}
	}
	if p.Iterations <= 0 {
		p.Iterations = defaultIterations
	}
	return p
}

// set applies one option, and reports whether its value parses.
func (r *statedPrecision) set(name, value []byte) bool {
	ok := true
	switch string(name) {
	case optIterations:
		r.Iterations, _, ok = parseIterations(value)
		r.hasIterations = true
	case optTargetError:
		r.TargetError, _, ok = parseTargetError(value)
		r.hasTargetError = true
	case optScaleFactors:
		r.scaleFactors = string(value) == "1"
	}
	return ok
}

// with returns r overridden by a set's options, and whether their values all parse.
func (r statedPrecision) with(options *tableReader, set int) (statedPrecision, bool) {
	for part := range options.lineParts(set) {
		if part.first && !r.set(splitOption(part.text)) {
			return r, false
		}
	}
	return r, true
}

func isPrecision(name []byte) bool {
	return string(name) == optIterations || string(name) == optTargetError
}

// SimC takes an empty value for 0, and otherwise reads as much of a number as it can.
var (
	leadingInteger = regexp.MustCompile(`^\s*[-+]?\d+`)
	leadingDecimal = regexp.MustCompile(`^\s*\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?`)
)

func parseIterations(value []byte) (n int, ignored []byte, ok bool) {
	number := leadingInteger.Find(value)
	parsed, err := strconv.ParseInt(string(bytes.TrimSpace(number)), 10, 32)
	return int(parsed), value[len(number):], err == nil || len(value) == 0
}

func parseTargetError(value []byte) (percent float64, ignored []byte, ok bool) {
	number := leadingDecimal.Find(value)
	percent, err := strconv.ParseFloat(string(bytes.TrimSpace(number)), 64)
	ignored = value[len(number):]
	hexadecimal := bytes.ContainsAny(ignored, "xX")
	return percent, ignored, (err == nil && !hexadecimal) || len(value) == 0
}

// checkPrecision refuses an iterations or target_error that is not a number, since chunks are planned from it.
// It warns if SimC would read only the start of the value.
func (r *reader) checkPrecision(name, value []byte) error {
	var ignored []byte
	var ok bool
	var try string
	switch string(name) {
	case optIterations:
		_, ignored, ok = parseIterations(value)
		try = "give a whole number up to 2147483647, such as iterations=10000"
	case optTargetError:
		_, ignored, ok = parseTargetError(value)
		try = "give a percentage of 0 or more, such as target_error=0.1"
	default:
		return nil
	}
	if !ok {
		return r.refuse(fmt.Sprintf("%s cannot be %s", name, quoteShort(value)), try)
	}
	if len(ignored) > 0 {
		r.notice(fmt.Sprintf("SimC reads the %s value %s as %s", name, quoteShort(value), quoteShort(value[:len(value)-len(ignored)])))
	}
	return nil
}
