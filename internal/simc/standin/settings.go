package standin

import (
	"errors"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// SimC's defaults.
const (
	defaultIterations    = 1_000_000
	defaultTargetError   = 0.2 // percent
	defaultErrorInterval = 100 // iterations between two checks of the error
	defaultMaxTime       = 300 // seconds
	defaultVaryLength    = 0.2 // share of the fight's length
)

// settings are the options that say how to run a sim, as opposed to what is simulated.
type settings struct {
	iterations, errorInterval int
	targetError               float64
	deterministic             bool
	threads, workThreads      int
	maxTime, varyLength       float64
	fightStyle                string
	singleActorBatch          bool
	seed                      uint64
	statisticsLevel           int
	details, log              bool
	scaling                   scalingSettings
	plot                      plotSettings
	reforge                   reforgeSettings
	metrics                   []metric
	mainActor, reportActor    int
	progressType              int
	json, html, output        string

	iterationTime time.Duration
	slowdown      float64
	runOffset     float64
	spin          bool
	build         string
	field, row    string
	trace         string
	fault         fault
	faultOnce     string
	faultChance   float64
}

func defaultSettings() settings {
	return settings{
		errorInterval: defaultErrorInterval, threads: runtime.NumCPU(), maxTime: defaultMaxTime, varyLength: defaultVaryLength,
		fightStyle: "Patchwerk", statisticsLevel: 1, details: true,
		scaling: defaultScaling(), plot: defaultPlot(), reforge: defaultReforge(),
		metrics: []metric{metrics["dps"]}, slowdown: 1, build: "standin", faultChance: 1,
	}
}

// apply takes the value of o if it is a setting, and says whether it was.
func (s *settings) apply(o option) (bool, error) {
	set := s.setter(o.name)
	if set == nil {
		return false, nil
	}
	if err := set(o.value); err != nil {
		return true, simcErrorf("Option '%s' with value '%s': %s", o.name, o.value, err)
	}
	return true, nil
}

func (s *settings) setter(name string) func(string) error {
	switch name {
	case "iterations":
		return into(&s.iterations, parseCount)
	case "analyze_error_interval":
		return into(&s.errorInterval, parseCount)
	case "target_error":
		return into(&s.targetError, parseAmount)
	case "deterministic":
		return into(&s.deterministic, parseSwitch)
	case "threads":
		return into(&s.threads, parseCount)
	case "profileset_work_threads":
		return into(&s.workThreads, parseCount)
	case "max_time":
		return into(&s.maxTime, parseAmount)
	case "vary_combat_length":
		return into(&s.varyLength, parseAmount)
	case "fight_style":
		return into(&s.fightStyle, parseText)
	case "single_actor_batch":
		return into(&s.singleActorBatch, parseSwitch)
	case "seed":
		return into(&s.seed, parseSeed)
	case "statistics_level":
		return into(&s.statisticsLevel, parseCount)
	case "report_details":
		return into(&s.details, parseSwitch)
	case "log":
		return into(&s.log, parseSwitch)
	case "profileset_metric":
		return into(&s.metrics, parseMetrics)
	case "profileset_main_actor_index":
		return into(&s.mainActor, parseCount)
	case "profileset_report_player_index":
		return into(&s.reportActor, parseCount)
	case "progressbar_type":
		return into(&s.progressType, parseCount)
	case "json", "json2":
		return into(&s.json, parseReportPath)
	case "html":
		return into(&s.html, parseText)
	case "output":
		return into(&s.output, parseText)
	case "standin_iteration_time":
		return into(&s.iterationTime, time.ParseDuration)
	case "standin_slowdown":
		return into(&s.slowdown, parseAmount)
	case "standin_run_offset":
		return into(&s.runOffset, parseAmount)
	case "standin_spin":
		return into(&s.spin, parseSwitch)
	case "standin_build":
		return into(&s.build, parseText)
	case "standin_field":
		return into(&s.field, parseText)
	case "standin_row":
		return into(&s.row, parseText)
	case "standin_trace":
		return into(&s.trace, parseText)
	case "standin_fault":
		return into(&s.fault, parseFault)
	case "standin_fault_chance":
		return into(&s.faultChance, parseChance)
	case "standin_fault_once":
		return into(&s.faultOnce, parseText)
	}
	if set := s.scaling.setter(name); set != nil {
		return set
	}
	if set := s.plot.setter(name); set != nil {
		return set
	}
	return s.reforge.setter(name)
}

// complete fills in what depends on several options.
func (s *settings) complete() error {
	s.threads, s.errorInterval = max(s.threads, 1), max(s.errorInterval, 1)
	if s.workThreads > s.threads {
		s.workThreads = 0
	}
	if s.iterations == 0 {
		s.iterations = defaultIterations
		if s.targetError == 0 {
			s.targetError = defaultTargetError
		}
	}
	if s.deterministic && s.targetError != 0 {
		return simcErrorf("deterministic=1 cannot be used with non-zero target_error values!")
	}
	return nil
}

func into[T any](field *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*field, err = parse(text)
		return err
	}
}

func parseText(text string) (string, error) { return text, nil }

func parseReportPath(text string) (string, error) {
	path, _, _ := strings.Cut(text, ",")
	return path, nil
}

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil {
		return 0, simcErrorf("Could not parse '%s' to int: invalid input string", text)
	}
	return max(n, 0), nil
}

func parseSeed(text string) (uint64, error) { return strconv.ParseUint(text, 10, 64) }

func parseAmount(text string) (float64, error) {
	x, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, simcErrorf("Could not parse '%s' to double: invalid input string", text)
	}
	return max(x, 0), nil
}

func parseChance(text string) (float64, error) {
	if x, err := strconv.ParseFloat(text, 64); err == nil && x >= 0 && x <= 1 {
		return x, nil
	}
	return 0, errors.New("use a number from 0 to 1")
}

func parseSwitch(text string) (bool, error) {
	if text != "0" && text != "1" {
		return false, errors.New("use 1 or 0")
	}
	return text == "1", nil
}

// splitList cuts a value at any of the marks that SimC takes for a comma.
func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(",:/;|", r) })
}
