package input

import (
	"slices"
	"strconv"
)

// Profile is a base with the places of its actors, from which a reader can apply a set as SimC does.
type Profile struct {
	// Lines are the base's options, as [Input.BaseLines] yields them.
	Lines []string `json:"lines"`
	// Starts has the index of each line that starts an actor, an enemy or a pet.
	Starts []int `json:"starts"`
	// Main is the index in Starts of the actor that the sets change.
	Main int `json:"main"`
}

// Profile returns nil if the base has more than maxBytes, or no actor that the sets could change.
//
// Class names differ between builds of SimC, so they are found from players, the names in the sim's report.
func (in *Input) Profile(players []string, maxBytes int) *Profile {
	p := &Profile{}
	classes := []string{"enemy", "tank_dummy", "pet", "guardian", "copy"}
	isPlayer := map[string]bool{}
	for _, name := range players {
		isPlayer[name] = true
	}
	// likely is the first option that may name a class. It counts if no player has the name that it was given.
	likely, proven := "", false
	for line := range in.BaseLines() {
		if maxBytes -= len(line) + 1; maxBytes < 0 {
			return nil
		}
		p.Lines = append(p.Lines, string(line))
		switch name, value := splitOption(line); {
		case string(name) == optMainActor:
			p.Main, _ = strconv.Atoi(string(value)) // SimC refuses what is not a number
		case slices.Contains(classes, string(name)) || !mayBeClass(name, value) || describesEnemy(name):
		case isPlayer[string(value)]:
			classes, proven = append(classes, string(name)), true
		case likely == "" && !isSwitch(value):
			likely = string(name)
		}
	}
	if !proven {
		classes = append(classes, likely)
	}
	for i, line := range p.Lines {
		if name, _ := splitOption([]byte(line)); slices.Contains(classes, string(name)) {
			p.Starts = append(p.Starts, i)
		}
	}
	if p.Main < 0 || p.Main >= len(p.Starts) {
		return nil
	}
	return p
}
