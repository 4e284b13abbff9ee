package standin

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

const setPrefix = "profileset."

// plan is all that one process has to simulate.
type plan struct {
	options     []option // without the sets
	classes     map[string]bool
	definitions map[string][]string // each set's values, to be parsed a second time
	base        sim
	sets        []set
}

type set struct {
	name string
	sim
}

func newPlan(options []option, warn func(string)) (p plan, err error) {
	p.definitions = map[string][]string{}
	for _, o := range options {
		rest, isSet := strings.CutPrefix(o.name, setPrefix)
		name, appends := strings.CutSuffix(rest, "+")
		switch {
		case !isSet || strings.Contains(name, "."):
			p.options = append(p.options, o)
		case name == "":
			return p, simcErrorf("Unknown option '%s' with value '%s'.", o.name, o.value)
		default:
			var values []string
			if appends {
				values = p.definitions[name]
			}
			if o.value != "" {
				values = append(values, o.value)
			}
			p.definitions[name] = values
		}
	}
	p.classes = findClasses(p.options)
	p.base, err = newSim(p.options, p.classes, warn)
	if p.base.log { // SimC logs only the base, so the sets keep their iterations.
		p.base.iterations, p.base.threads, p.base.workThreads = 1, 1, 0
	}
	return p, err
}

// prepareSets sets up every set, in an order that has nothing to do with the input's.
func (p *plan) prepareSets(warn func(string)) error {
	measured, err := readSetModels(p.base.field)
	if err != nil {
		return err
	}
	names := slices.SortedFunc(maps.Keys(p.definitions), func(a, b string) int {
		return cmp.Or(cmp.Compare(hash(a), hash(b)), cmp.Compare(a, b))
	})
	for _, name := range names {
		s, err := p.newSet(name, warn)
		if err != nil {
			return err
		}
		if m, ok := measured[cmp.Or(s.row, name)]; ok {
			a := &s.actors[s.reportActor]
			a.mean, a.stddev = m.mean, m.stddev
		}
		p.sets = append(p.sets, s)
	}
	return nil
}

func (p *plan) newSet(name string, warn func(string)) (set, error) {
	own, err := parseArguments(p.definitions[name])
	if err != nil {
		return set{}, simcErrorf("Incorrect option format: %s", err)
	}
	options, err := p.withSet(own)
	if err != nil {
		return set{}, err
	}
	// The base's warnings have been given, and would repeat for every set.
	s, err := newSim(options, p.classes, func(warning string) {
		if slices.ContainsFunc(own, func(o option) bool { return strings.Contains(warning, "'"+o.name+"'") }) {
			warn(warning)
		}
	})
	if err == nil {
		err = s.check()
	}
	if err != nil {
		return set{}, simcErrorf("Profileset '%s' Setup failure: %s", name, err)
	}
	s.seed = 0 // SimC's seed= does not reach the sets.
	return set{name, s}, nil
}

// withSet puts a set's options among those of the main actor: in the place of an
// option of the same name, or else at their end. Options below a later actor
// therefore still beat the set's.
func (p *plan) withSet(own []option) ([]option, error) {
	var starts []int
	for i, o := range p.options {
		if p.startsScope(o) {
			starts = append(starts, i)
		}
	}
	if p.base.mainActor >= len(starts) {
		return nil, simcErrorf("Option profileset_main_actor_index=%d is out of range. Only %d actors are defined.", p.base.mainActor, len(starts))
	}
	starts = append(starts, len(p.options))
	from, to := starts[p.base.mainActor], starts[p.base.mainActor+1]

	options := slices.Clone(p.options)
	var added []option
	for _, o := range own {
		if p.startsScope(o) {
			return nil, simcErrorf("Profilesets cannot define additional actors: %s=%s", o.name, o.value)
		}
		if !replaceLast(options[from:to], o) {
			added = append(added, o)
		}
	}
	return slices.Insert(options, to, added...), nil
}

func (p *plan) startsScope(o option) bool {
	return p.classes[o.name] || slices.Contains([]string{"copy", "enemy", "tank_dummy", "pet", "guardian"}, o.name)
}

// replaceLast overwrites the last option that has o's name, unless o is of a kind that accumulates.
func replaceLast(options []option, o option) bool {
	if strings.Contains(o.value, "=") || strings.Contains(o.name, "talents") ||
		strings.HasPrefix(o.name, "actions") || strings.HasPrefix(o.name, "items") || strings.HasPrefix(o.name, "raid_events") {
		return false
	}
	for i, old := range slices.Backward(options) {
		if old.name == o.name {
			options[i] = o
			return true
		}
	}
	return false
}
