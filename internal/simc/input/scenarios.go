package input

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// The options that describe scenarios. simfleet consumes them, and SimC never sees them.
const (
	scenarioPrefix = "scenario."
	weightPrefix   = "scenario_weight."
)

const (
	// maxScenarios bounds the runs that one piece of work becomes, and the columns of a ranking.
	maxScenarios    = 8
	maxScenarioName = 64
	// maxScenarioBytes is for the options of all scenarios, which a chunk repeats for each of its sets.
	maxScenarioBytes = 128 << 10
	// A weight is 0, or between these.
	minWeight, maxWeight = 1e-9, 1e9
)

// Scenario is one kind of fight in which every set is measured.
type Scenario struct {
	Name string
	// Weight is as the input gives it, and 1 by default. It may be 0, but not for all scenarios.
	Weight float64
}

// scenario is a Scenario with its options, each as appendOption writes it.
type scenario struct {
	Scenario
	lines [][]byte
}

// Scenarios returns the input's scenarios in order of first mention, or nil if it has none.
func (in *Input) Scenarios() (all []Scenario) {
	for _, s := range in.scenarios {
		all = append(all, s.Scenario)
	}
	return all
}

// scenariosBuilder collects the scenarios as they are read. A weight may stand above its scenario, so they are matched at the end.
type scenariosBuilder struct {
	list []scenario
	// first is where the first option about scenarios stands. Its line is 0 without one.
	first origin
	// ofActor is where a scenario first has an option that is known to be an actor's.
	ofActor origin
	weights []statedWeight
	bytes   int
}

// statedWeight is a scenario_weight option.
type statedWeight struct {
	Scenario
	at origin
}

func (b *scenariosBuilder) find(name string) int {
	return slices.IndexFunc(b.list, func(s scenario) bool { return s.Name == name })
}

func isScenarioOption(name []byte) bool {
	return bytes.HasPrefix(name, []byte(scenarioPrefix)) || bytes.HasPrefix(name, []byte(weightPrefix))
}

// scenarioOption applies an option for which isScenarioOption holds.
func (r *reader) scenarioOption(st statement) error {
	b := &r.scenarios
	b.first = cmp.Or(b.first, r.here())
	if err := r.chargeScenarios(len(st.value)); err != nil {
		return err
	}
	scope, appends := strings.CutSuffix(string(st.name), "+")
	kind, name, _ := strings.Cut(scope, ".")
	if name == "" || len(name) > maxScenarioName {
		return r.refuse(fmt.Sprintf("%s needs a scenario's name of 1 to %d bytes", quoteShort(st.name), maxScenarioName), fmt.Sprintf("write %s.NAME=...", kind))
	}
	if kind+"." == weightPrefix {
		weight, err := strconv.ParseFloat(string(st.value), 64)
		if inRange := weight == 0 || weight >= minWeight && weight <= maxWeight; err != nil || appends || !inRange {
			return r.refuse(fmt.Sprintf("%s cannot be %s", quoteShort(st.name), quoteShort(st.value)), "give a number of 0 or more, as in scenario_weight.boss=3")
		}
		b.weights = append(b.weights, statedWeight{Scenario{name, max(weight, 0)}, r.here()})
		return nil
	}
	index := b.find(name)
	if index < 0 {
		if index = len(b.list); index == maxScenarios {
			return r.refuse(fmt.Sprintf("the input has more than the limit of %d scenarios", maxScenarios), "leave out the fights that matter least")
		}
		b.list = append(b.list, scenario{Scenario: Scenario{Name: name, Weight: 1}})
	}
	if !appends {
		b.list[index].lines = nil
		r.forgetTemplates(scope)
	}
	return r.scenarioToken(index, scope, st.value)
}

func (r *reader) chargeScenarios(size int) error {
	const overhead = 32 // about what a chunk puts before each line
	// The stored form has a few more lines than what was accepted.
	if r.scenarios.bytes += size + overhead; r.scenarios.bytes > maxScenarioBytes && !r.stored {
		return r.refuse(fmt.Sprintf("the scenarios hold more than the limit of %s", humanize.IBytes(maxScenarioBytes)), "move the options that all scenarios share to the base")
	}
	return nil
}

// scenarioToken parses a value a second time, as that of a set is, and adds it to a scenario. scope names its table of templates.
func (r *reader) scenarioToken(index int, scope string, token []byte) error {
	st, err := r.interpret(scope, token)
	switch {
	case err != nil || st.kind == noStatement:
		return err
	case st.kind != optionStatement:
		return r.includeBundled(scope, st, func(token []byte) error { return r.scenarioToken(index, scope, token) })
	case slices.Contains([]string{"enemy", "tank_dummy", "copy", "pet", "guardian", "active"}, string(st.name)):
		return r.refuse(fmt.Sprintf("%s cannot stand inside a scenario, which can add no actor or enemy", quoteShort(st.name)), "use desired_targets or raid_events")
	case concernsWholeSim(st.name, st.value):
		return r.refuse(fmt.Sprintf("%s cannot stand inside a scenario, since it is about the whole sim", quoteShort(st.name)), "put it on a line of its own")
	}
	if keep, err := r.guard(st.name, st.value); !keep {
		return err
	}
	b, line := &r.scenarios, appendOption(nil, st.name, st.value)
	b.list[index].lines = append(b.list[index].lines, line)
	if isActorOption(st.name) {
		b.ofActor = cmp.Or(b.ofActor, r.here())
	}
	if r.depth > 0 { // An included option was not counted with the line that names its file.
		return r.chargeScenarios(len(line))
	}
	return nil
}

// concernsWholeSim reports whether an option says what a sim compares or how it runs, and so cannot differ between its fights.
func concernsWholeSim(name, value []byte) bool {
	return bytes.HasPrefix(name, []byte("profileset")) || isSearchOption(name) || isScenarioOption(name) || isExtraBaseline(name) ||
		traitsOf(name, value)&^hasSeed != 0 || string(name) == optStatisticsLevel || string(name) == "single_actor_batch"
}

// finishScenarios checks what only the whole input shows, and gives the input its scenarios, if it has any.
func (r *reader) finishScenarios() error {
	b := &r.scenarios
	if b.first.line == 0 {
		return nil
	}
	for _, stated := range b.weights {
		index := b.find(stated.Name)
		if index < 0 {
			return stated.at.refuse(fmt.Sprintf("the weight is for the scenario %s, which the input does not have", quoteShort(stated.Name)), "check its spelling")
		}
		b.list[index].Weight = stated.Weight
	}
	if !slices.ContainsFunc(b.list, func(s scenario) bool { return s.Weight > 0 }) {
		return b.weights[len(b.weights)-1].at.refuse("every scenario has the weight 0, so there is no score", "give at least one a weight above 0")
	}
	if err := r.checkScenariosFit(); err != nil {
		return err
	}
	if r.in.OwnPrecision() {
		r.notice("with scenarios all sets have the sim's precision, so the sets' own iterations and target_error are ignored")
	}
	r.in.scenarios = b.list
	return nil
}

// checkScenariosFit refuses what cannot be combined with scenarios.
func (r *reader) checkScenariosFit() error {
	in, b := r.in, &r.scenarios
	switch {
	case in.Logs():
		return b.first.refuse("scenarios cannot run with log=1, which makes the sim a single fight", "remove log=1")
	case !r.hasSets() && in.Actors() == 0:
		return b.first.refuse("scenarios rank sets, choices or actors that fight alone, and the input has none of those",
			"add sets, or copies of the actor with single_actor_batch=1; for one character, run a sim for each fight")
	case in.Deterministic():
		return b.first.refuse("scenarios cannot run with deterministic=1, which gives every run of the baseline the same fights", "remove deterministic=1")
	case in.has(hasController | hasNamedController):
		return b.first.refuse("scenarios cannot run with a profileset_controller, which would compare one fight with another", "remove the controller")
	case in.ExtraBaselines():
		return b.first.refuse("scenarios cannot run with stat weights or plots", "run a sim of those for each fight")
	case in.Metric() == "deaths":
		return b.first.refuse("scenarios cannot rank by deaths, of which there is no gain in percent", "use profileset_metric=dtps or dmg_taken")
	case r.hasSets():
	case in.Metric() == "raid_dps":
		return b.first.refuse("scenarios cannot rank actors that fight alone by raid_dps", "use profileset_metric=dps")
	case b.ofActor.line > 0:
		return b.ofActor.refuse("the scenario has an option of an actor, but is for all of the input's actors", "keep only options of the fight in it, or write the actors as sets")
	}
	return nil
}

// writeScenarios writes the stored form of the scenarios.
func (o *output) writeScenarios(scenarios []scenario) {
	o.write([]byte(ownOptionsMarker))
	for _, s := range scenarios {
		// Always "+=": with "=", a name that ends in "+" would lose it.
		prefix := fmt.Appendf(nil, `%s"%s"+=`, scenarioPrefix, s.Name)
		o.write(append(slices.Clip(prefix), '\n'))
		o.writeScenario(s, prefix)
		if s.Weight != 1 { // A weight is given with "=", so its scenario's name does not end in "+".
			o.write(fmt.Appendf(nil, "%s\"%s\"=%g\n", weightPrefix, s.Name, s.Weight))
		}
	}
}

// writeScenario writes a scenario's options, each after prefix.
func (o *output) writeScenario(s scenario, prefix []byte) {
	for _, line := range s.lines {
		o.write(prefix)
		o.write(line)
	}
}

// fightOptions are known to belong to the sim, and to mean the same above the actors as below them.
var fightOptions = []string{
	"desired_targets", "max_time", "vary_combat_length", "fixed_time", "fight_style", "raid_events",
	"optimal_raid", "bloodlust_percent", "bloodlust_time", "target_level", "target_race",
}

// yieldsToScenario reports whether a chunk moves the base's options of that name above the actors. A scenario's
// options go into a set, and SimC would let those of the base override them from below a second actor or an enemy.
func (in *Input) yieldsToScenario(name []byte) bool {
	if in.scenarios == nil {
		return false
	}
	name = bytes.TrimSuffix(name, []byte{'+'})
	override, isOverride := bytes.CutPrefix(name, []byte("override."))
	return isOverride && !bytes.ContainsRune(override, '.') && string(override) != "spell_data" || slices.Contains(fightOptions, string(name))
}
