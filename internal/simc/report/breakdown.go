package report

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// breakdownMemory bounds what is kept of one actor for its Breakdown. Real actors need a small part of it.
const breakdownMemory = 4 << 20

// Breakdown is the fight that a report is of, and what one actor did in it.
type Breakdown struct {
	Fight Fight
	// Abilities are the damaging ones, the largest first.
	Abilities []Ability
	// Buffs leaves out the constant ones, and has the longest uptime first.
	Buffs []Buff
	// DPS describes single fights. It is nil if the report has no DPS.
	DPS *Distribution
	// Timeline is the mean damage in each second of the fight.
	Timeline []float64
}

// Fight is the options that say what was simulated. Those that the report lacks are zero.
type Fight struct {
	Style   string  `json:"fight_style"`
	Seconds float64 `json:"max_time"`
	// Variation is the fraction by which a fight may be shorter or longer.
	Variation float64 `json:"vary_combat_length"`
	Targets   float64 `json:"desired_targets"`
}

// Ability is one source of a player's damage, with the abilities that SimC lists under it.
type Ability struct {
	// Pet is empty for the player's own abilities.
	Name, Pet string
	// Portion is its fraction of all damage of the player and its pets.
	Portion float64
	// Executes is for one fight.
	Executes float64
}

// Buff is an effect that comes and goes.
type Buff struct {
	Name string `json:"name"`
	// Uptime is in percent of the fight.
	Uptime float64 `json:"uptime"`
	// Starts is for one fight.
	Starts float64 `json:"start_count"`
}

// Distribution is what SimC's JSON says of a metric's samples. It has no histogram.
type Distribution struct {
	Min    float64 `json:"min"`
	Median float64 `json:"median"`
	Mean   float64 `json:"mean"`
	Max    float64 `json:"max"`
	StdDev float64 `json:"std_dev"`
}

type meanOnly struct {
	Mean float64 `json:"mean"`
}

type abilityEntry struct {
	Name     string   `json:"name"`
	Type     string   `json:"type"`
	Amount   float64  `json:"compound_amount"`
	Executes meanOnly `json:"num_executes"`
}

// actorEntry is the part of an entry of sim.players that a Breakdown is made from.
type actorEntry struct {
	Abilities []abilityEntry            `json:"stats"`
	Pets      map[string][]abilityEntry `json:"stats_pets"`
	Buffs     []Buff                    `json:"buffs"`
	Data      struct {
		Damage   meanOnly      `json:"compound_dmg"`
		DPS      *Distribution `json:"dps"`
		Timeline struct {
			Data []float64 `json:"data"`
		} `json:"timeline_dmg"`
	} `json:"collected_data"`
}

// Breakdown reads that of [Report.Actor] from Source. It is only an illustration of the
// result, so a part that is too large, or has a form that is not known here, is left empty.
func (r *Report) Breakdown() (b Breakdown, err error) {
	root, err := outline(r.Source)
	if err != nil {
		return b, err
	}
	sim, err := root.child("sim")
	if err != nil {
		return b, err
	}
	if b.Fight, err = readPart[Fight](sim.reader("options")); err != nil {
		return b, err
	}
	var players actorIndex
	if err := players.add(sim.reader("players"), Piece{}); err != nil || r.Player < 0 || r.Player >= len(players.order) {
		return b, err
	}
	player, err := readPart[actorEntry](players.parts[players.order[r.Player]][0].Source)
	b.Abilities, b.DPS, b.Timeline = player.damagingAbilities(), player.Data.DPS, player.Data.Timeline.Data
	b.Buffs = slices.DeleteFunc(player.Buffs, func(buff Buff) bool { return buff.Uptime <= 0 })
	slices.SortStableFunc(b.Buffs, func(a, b Buff) int { return cmp.Compare(b.Uptime, a.Uptime) })
	return b, err
}

// readPart streams a part of a report within breakdownMemory. The source may be nil.
func readPart[T Fight | actorEntry](source *io.SectionReader) (part T, err error) {
	if source == nil {
		return part, nil
	}
	const numberBytes, longestToken = 16, breakdownMemory / 16
	memory := &budget{left: breakdownMemory}
	charges := json.JoinUnmarshalers(
		memory.unmarshalers(), chargeEach[abilityEntry](memory, itemOverhead), chargeEach[Buff](memory, itemOverhead), chargeEach[float64](memory, numberBytes))
	bounded := &boundedLookahead{source: fromStart(source), limit: longestToken}
	bounded.decoder = jsontext.NewDecoder(bounded, lenientJSON)
	err = json.UnmarshalDecode(bounded.decoder, &part, lenientJSON, json.WithUnmarshalers(charges))
	if _, otherForm := errors.AsType[*json.SemanticError](err); otherForm || errors.Is(err, ErrTooLarge) {
		return *new(T), nil
	}
	return part, err
}

// chargeEach charges for each value of a type, and leaves its decoding to the default.
func chargeEach[T any](b *budget, bytes int) *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(*jsontext.Decoder, *T) error { return cmp.Or(b.spend(bytes), errors.ErrUnsupported) })
}

func (a actorEntry) damagingAbilities() (all []Ability) {
	total := a.Data.Damage.Mean
	add := func(pet string, entries []abilityEntry) {
		for _, e := range entries {
			if total > 0 && e.Amount > 0 && e.Type == "damage" {
				all = append(all, Ability{Name: e.Name, Pet: pet, Portion: e.Amount / total, Executes: e.Executes.Mean})
			}
		}
	}
	add("", a.Abilities)
	for _, pet := range slices.Sorted(maps.Keys(a.Pets)) {
		add(pet, a.Pets[pet])
	}
	slices.SortStableFunc(all, func(a, b Ability) int { return cmp.Compare(b.Portion, a.Portion) })
	return all
}

// FurtherMetrics yields the title and the figures of each profileset_metric after the first.
func (s Set) FurtherMetrics(yield func(string, Figures) bool) {
	for _, metric := range s.additional {
		if !yield(metric.Metric, metric.Figures) {
			return
		}
	}
}
