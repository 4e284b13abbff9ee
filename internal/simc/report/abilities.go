package report

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Ability is one source of a player's damage, with the abilities that SimC lists under it.
type Ability struct {
	// Pet is empty for the player's own abilities.
	Name, Pet string
	// Portion is its fraction of all damage of the player and its pets.
	Portion float64
	// Executes is for one fight.
	Executes float64
}

// Abilities returns the damaging abilities of [Report.Actor], the largest first. It reads
// them from Source, with as much memory as [PoolMemory] says.
func (r *Report) Abilities() ([]Ability, error) {
	root, err := outline(r.Source)
	if err != nil {
		return nil, err
	}
	sim, err := root.child("sim")
	if err != nil {
		return nil, err
	}
	var players actorIndex
	if err := players.add(sim.reader("players"), Piece{}); err != nil || r.Player < 0 || r.Player >= len(players.order) {
		return nil, err
	}
	player, err := loadActor(players.parts[players.order[r.Player]][0].Source)
	if err != nil {
		return nil, err
	}
	var open pooler
	total := open.at(player.collected, "compound_dmg", "mean")
	var abilities []Ability
	add := func(pet string, list jsontext.Value) {
		for _, item := range open.items(list) {
			entry := open.object(item)
			amount := number(entry.get("compound_amount"))
			if total <= 0 || amount <= 0 || string(entry.get("type")) != `"damage"` {
				continue
			}
			a := Ability{Pet: pet, Portion: amount / total, Executes: open.at(entry, "num_executes", "mean")}
			open.err = cmp.Or(open.err, json.Unmarshal(entry.get("name"), &a.Name, lenientJSON))
			abilities = append(abilities, a)
		}
	}
	add("", player.members.get("stats"))
	for _, pet := range open.object(player.members.get("stats_pets")) {
		add(pet.key, pet.value)
	}
	slices.SortStableFunc(abilities, func(a, b Ability) int { return cmp.Compare(b.Portion, a.Portion) })
	return abilities, open.err
}
