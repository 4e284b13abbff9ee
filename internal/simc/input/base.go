package input

import "strconv"

// baseFacts is what has to be known about the base. It is noted option by option as the base is read, so that
// nobody has to search the base later.
type baseFacts struct {
	traits traits
	// logs says that the base ends with log=1.
	logs   bool
	stated statedPrecision
	// latePrecision is true if the base may set its precision after a second actor, where it overrides the sets' own.
	latePrecision bool
	// actors counts the options that may start an actor, but not exactly beyond two.
	actors int
	// hasPlayer is false for a base in which SimC would find nothing to simulate.
	hasPlayer            bool
	deterministic        bool
	dpsPlot, reforgePlot bool
	plotPrecision        [len(plotPrefixes)]statedPrecision
	metric               string
	metrics              metricFacts
	reportedPlayer       int
	roster               roster
}

// note takes in the base's next option, which overrides an earlier one of its name.
func (f *baseFacts) note(name, value []byte) {
	f.traits |= traitsOf(name, value)
	f.stated.set(name, value) // Read refuses a base whose precision does not parse.
	f.notePlotPrecision(name, value)
	f.roster.note(name, value)
	f.metrics.note(name, value)
	f.metric = f.metrics.first
	switch string(name) {
	case optIterations, optTargetError:
		f.latePrecision = f.actors > 1
	case optDeterministic:
		f.deterministic = string(value) == "1"
	case optDPSPlot:
		f.dpsPlot = f.dpsPlot || len(value) > 0
	case optReforgePlot:
		f.reforgePlot = len(value) > 0
	case "profileset_report_player_index":
		f.reportedPlayer, _ = strconv.Atoi(string(value)) // SimC refuses what is not a number
	}
	if (f.actors <= 1 || !f.hasPlayer) && mayBeActor(name, value) {
		f.hasPlayer = f.hasPlayer || string(name) != "enemy"
		if !isPrecision(name) {
			f.actors++
		}
	}
}
