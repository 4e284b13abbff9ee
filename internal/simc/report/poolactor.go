package report

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// maxActorBytes bounds the text of one actor that is pooled. The sample action sequence does not count.
	maxActorBytes = 16 << 20
	// maxAbilityDepth is how deep abilities' children are pooled. SimC nests two or three.
	maxAbilityDepth = 16
)

var errActorTooLarge = fmt.Errorf("the figures to pool take over %d MiB; a shorter fight or report_details=0 makes them fewer", maxActorBytes>>20)

// pooledActorKeys are the members of an actor, apart from collected_data, that depend on its iterations.
var pooledActorKeys = []string{"buffs", "buffs_constant", "procs", "gains", "stats", "stats_pets", "scale_factors", "scale_factors_all"}

// actor is a player or a target. What is pooled of it is in memory, and the rest stays in its report.
type actor struct {
	members, collected object
	// divisor is what SimC normalized its stat weights by, or 0.
	divisor float64
}

// fights describes the iterations behind each side's figures.
type fights struct {
	count weights
	// longest is in seconds.
	longest weights
	// damage and healing are the actor's totals, of which each ability has a portion.
	damage, healing weights
	// scale makes the mean of normalized stat weights the ratio of the pooled ones.
	scale weights
}

func loadActor(source *io.SectionReader) (actor, error) {
	members, err := outline(source)
	if err != nil {
		return actor{}, err
	}
	collected, err := members.child("collected_data")
	if err != nil {
		return actor{}, err
	}
	room := int64(maxActorBytes)
	if err := members.load(&room, func(key string) bool { return slices.Contains(pooledActorKeys, key) }); err != nil {
		return actor{}, err
	}
	err = collected.load(&room, func(key string) bool { return !strings.HasPrefix(key, "action_sequence") })
	return actor{members: members, collected: collected}, err
}

// load brings the wanted members of an outline into memory, and takes their size from room.
func (o object) load(room *int64, wanted func(key string) bool) error {
	for i, m := range o {
		if m.source == nil || !wanted(m.key) {
			continue
		}
		if *room -= m.source.Size(); *room < 0 {
			return errActorTooLarge
		}
		o[i] = member{key: m.key, value: make([]byte, m.source.Size())}
		if _, err := io.ReadFull(fromStart(m.source), o[i].value); err != nil {
			return err
		}
	}
	return nil
}

// size is the bytes that the actor has in memory.
func (a actor) size() (bytes int) {
	for _, m := range slices.Concat(a.members, a.collected) {
		bytes += len(m.value)
	}
	return bytes
}

// withoutDetails returns the actor as report_details=0 has it. Details that only some runs have cannot be pooled,
// since what a run lacks counts as 0.
func (a actor) withoutDetails() actor {
	for _, key := range []string{"buffs", "buffs_constant", "procs", "gains", "stats", "stats_pets"} {
		a.members = a.members.without(key)
	}
	for _, key := range []string{"resource_lost", "resource_overflowed", "combat_end_resource", "resource_timelines", "stat_timelines", "health_changes"} {
		a.collected = a.collected.without(key)
	}
	return a
}

// fightCount is 0 for an actor that took no part in the run.
func (p *pooler) fightCount(a actor) float64 {
	return cmp.Or(p.at(a.collected, "fight_length", "count"), p.at(a.collected, "dps", "count"))
}

func (p *pooler) actor(a, b actor) actor {
	both := func(keys ...string) weights { return weights{p.at(a.collected, keys...), p.at(b.collected, keys...)} }
	f := fights{count: weights{p.fightCount(a), p.fightCount(b)}, longest: both("fight_length", "max")}
	switch {
	case f.count.b == 0:
		return a
	case f.count.a == 0:
		return b
	}
	if (a.members.index("stats") < 0) != (b.members.index("stats") < 0) {
		a, b = a.withoutDetails(), b.withoutDetails()
	}
	heal, absorb := both("compound_heal", "sum"), both("compound_absorb", "sum")
	f.damage = both("compound_dmg", "sum").or(f.count)
	f.healing = weights{heal.a + absorb.a, heal.b + absorb.b}.or(f.count)

	f.scale = f.count.times(a.divisor, b.divisor).or(f.count)

	p.demoteConstantBuffs(&a.members, b.members)
	p.demoteConstantBuffs(&b.members, a.members)
	return actor{
		members:   combine(a.members, b.members, p.actorRule(f, b.members.get("scale_factors"))),
		collected: combine(a.collected, b.collected, p.collectedRule(f)),
		divisor:   f.count.mean(a.divisor, b.divisor),
	}
}

// actorRule pools an actor's members. scaleFactors are those of side b.
func (p *pooler) actorRule(f fights, scaleFactors jsontext.Value) rule {
	return func(key string, a, b jsontext.Value) jsontext.Value {
		switch key {
		case "buffs", "buffs_constant":
			return p.buffs(a, b, f)
		case "procs":
			return p.list(a, b, func(a, b object) object { return poolProc(a, b, f.count) })
		case "gains":
			return p.list(a, b, func(a, b object) object { return combine(a, b, p.gainRule(f.count)) })
		case "stats":
			return p.abilities(a, b, f, 0)
		case "stats_pets":
			return p.members(a, b, func(_ string, a, b jsontext.Value) jsontext.Value { return p.abilities(a, b, f, 0) })
		case "scale_factors":
			return p.numbers(a, b, f.scale)
		case "scale_factors_all":
			return p.members(a, b, func(_ string, a, b jsontext.Value) jsontext.Value {
				if bytes.Equal(b, scaleFactors) { // The divisor is known for this metric only.
					return p.numbers(a, b, f.scale)
				}
				return p.numbers(a, b, f.count)
			})
		}
		return either(a, b)
	}
}

func (p *pooler) collectedRule(f fights) rule {
	// SimC reports a resource only if some of it was spent, so a side without it says nothing of its level.
	ifReported := fights{count: f.count, longest: weights{-1, -1}}
	eachSeries := func(a, b jsontext.Value, f fights, zeros weights) jsontext.Value {
		return p.members(a, b, func(_ string, a, b jsontext.Value) jsontext.Value { return p.series(a, b, f, zeros) })
	}
	return func(key string, a, b jsontext.Value) jsontext.Value {
		switch key {
		case "total_iterations":
			return wholeText(number(a) + number(b))
		case "deaths", "target_metric":
			return p.samples(a, b, perEvent)
		case "resource_lost", "stat_timelines":
			return eachSeries(a, b, f, f.count)
		case "resource_overflowed", "combat_end_resource", "resource_timelines":
			return eachSeries(a, b, ifReported, perEvent)
		}
		return p.series(a, b, f, f.count)
	}
}

// series pools a timeline or a summary of samples, which it knows by their members, and leaves anything else alone.
func (p *pooler) series(a, b jsontext.Value, f fights, zeros weights) jsontext.Value {
	switch shape := p.object(either(a, b)); {
	case shape.index("mean") < 0:
	case shape.index("data") >= 0:
		return p.timeline(a, b, f)
	case shape.index("count") >= 0:
		return p.samples(a, b, zeros)
	}
	return either(a, b)
}

// demoteConstantBuffs lists with an actor's buffs those of its constant ones that were not constant on the other side.
func (p *pooler) demoteConstantBuffs(members *object, other object) {
	_, varying := p.entries(other.get("buffs"))
	order, constant := p.entries(members.get("buffs_constant"))
	var kept, moved []jsontext.Value
	for _, id := range order {
		if varying[id] == nil {
			kept = append(kept, constant[id])
		} else {
			moved = append(moved, constant[id])
		}
	}
	if len(moved) > 0 {
		members.set("buffs", valueList(append(p.items(members.get("buffs")), moved...)))
		members.set("buffs_constant", valueList(kept))
	}
}

func valueList(items []jsontext.Value) jsontext.Value {
	return arrayOf(items, func(item jsontext.Value) []byte { return item })
}

func (p *pooler) buffs(a, b jsontext.Value, f fights) jsontext.Value {
	return p.list(a, b, func(a, b object) object {
		// SimC does not say how many intervals and durations it measured. Their number goes with that of the starts.
		starts := f.count.times(number(a.get("start_count")), number(b.get("start_count")))
		refreshes := f.count.times(number(a.get("refresh_count")), number(b.get("refresh_count")))
		return combine(a, b, func(key string, a, b jsontext.Value) jsontext.Value {
			switch key {
			case "start_count", "refresh_count", "uptime", "overflow_stacks", "overflow_total", "expire_count":
				return f.count.number(a, b)
			case "interval", "duration":
				return starts.numberIfSeen(a, b)
			case "trigger":
				return weights{starts.a + refreshes.a, starts.b + refreshes.b}.numberIfSeen(a, b)
			case "benefit":
				return f.count.numberIfSeen(a, b)
			case "stack_uptime":
				return p.timeline(a, b, f)
			}
			return either(a, b)
		})
	})
}

func poolProc(a, b object, count weights) object {
	procs := count.times(number(a.get("count")), number(b.get("count")))
	return combine(a, b, func(key string, a, b jsontext.Value) jsontext.Value {
		switch key {
		case "count":
			return count.number(a, b)
		case "interval":
			return procs.numberIfSeen(a, b)
		}
		return either(a, b)
	})
}

// gainRule pools a gain, which has a name and, under each resource, means for one fight.
func (p *pooler) gainRule(count weights) rule {
	return func(_ string, a, b jsontext.Value) jsontext.Value { return p.numbers(a, b, count) }
}

func (p *pooler) abilities(a, b jsontext.Value, f fights, depth int) jsontext.Value {
	if depth > maxAbilityDepth {
		return either(a, b)
	}
	return p.list(a, b, func(a, b object) object { return p.ability(a, b, f, depth) })
}

// ability pools each ratio with its denominators as the weights, which gives the ratio of the pooled figures.
func (p *pooler) ability(a, b object, f fights, depth int) object {
	both := func(keys ...string) weights { return weights{p.at(a, keys...), p.at(b, keys...)} }
	// A pet's abilities have a sample only for the fights in which it was out.
	count := both("num_executes", "count")
	count = weights{cmp.Or(count.a, f.count.a), cmp.Or(count.b, f.count.b)}
	total := f.healing
	if string(either(a.get("type"), b.get("type"))) == `"damage"` {
		total = f.damage
	}
	return combine(a, b, func(key string, a, b jsontext.Value) jsontext.Value {
		switch key {
		case "resource_gain":
			return p.members(a, b, p.gainRule(f.count))
		case "compound_amount":
			return count.number(a, b)
		case "portion_amount":
			return total.number(a, b)
		case "total_intervals":
			return p.samples(a, b, perEvent)
		case "direct_results":
			return p.results(a, b, count, both("num_direct_results", "sum"))
		case "tick_results":
			return p.results(a, b, count, both("num_tick_results", "sum"))
		case "children":
			return p.abilities(a, b, f, depth+1)
		}
		return p.series(a, b, f, count)
	})
}

// results pools an ability's hits, crits and so on. all is how many results of any kind each side had.
func (p *pooler) results(a, b jsontext.Value, count, all weights) jsontext.Value {
	return p.members(a, b, func(_ string, a, b jsontext.Value) jsontext.Value {
		return p.members(a, b, func(key string, a, b jsontext.Value) jsontext.Value {
			switch key {
			case "actual_amount", "total_amount":
				return p.samples(a, b, perEvent)
			case "pct":
				return all.number(a, b)
			}
			return p.samples(a, b, count)
		})
	})
}
