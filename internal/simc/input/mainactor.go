package input

import (
	"bytes"
	"fmt"
	"strconv"
)

const optMainActor = "profileset_main_actor_index"

// playerFinder counts the actors above the base's first player. SimC applies the sets to the first actor of any
// kind, so with an enemy on top they would all leave the player unchanged.
//
// Class names differ between builds, so a setting can look like the start of a player. One that is followed by
// gear or talents, with no enemy in between, is therefore preferred to one that is not.
type playerFinder struct {
	// others counts the options that start an actor without naming a class.
	others int
	// first is others at the first option that may name a class, and latest at the first such option since the
	// last enemy. Each is valid only with its flag.
	first, latest       int
	hasFirst, hasLatest bool
	proven              bool
	// chosen says that the input names the sets' actor itself.
	chosen bool
}

func (f *playerFinder) note(name, value []byte) {
	f.chosen = f.chosen || string(name) == optMainActor
	if f.proven {
		return
	}
	switch string(name) {
	case "enemy", "tank_dummy":
		f.others, f.hasLatest = f.others+1, false
		return
	case "copy", "pet", "guardian":
		f.others++
		return
	}
	switch {
	case describesPlayer(name):
		if f.hasLatest {
			f.first, f.proven = f.latest, true
		}
	case !f.hasLatest && mayBeClass(name, value) && !describesEnemy(name) && !isSwitch(value):
		f.latest, f.hasLatest = f.others, true
		if !f.hasFirst {
			f.first, f.hasFirst = f.others, true
		}
	}
}

func describesPlayer(name []byte) bool {
	switch string(name) {
	case "spec", "head", "chest", "main_hand":
		return true
	}
	return bytes.HasPrefix(name, []byte("gear_")) || bytes.HasSuffix(name, []byte("talents"))
}

// isSwitch recognises the value of a setting such as pvp=1.
func isSwitch(value []byte) bool { return string(value) == "0" || string(value) == "1" }

func describesEnemy(name []byte) bool {
	return bytes.HasPrefix(name, []byte("enemy_")) || bytes.HasPrefix(name, []byte("tank_dummy_")) || bytes.HasPrefix(name, []byte("target"))
}

// pointSetsAtPlayer adds the option that makes the sets change the first player, if an enemy stands above it.
// That option is part of the stored form.
func (r *reader) pointSetsAtPlayer() {
	if r.stored || !r.hasSets() || r.player.chosen || r.player.first == 0 {
		return
	}
	name, value := []byte(optMainActor), []byte(strconv.Itoa(r.player.first))
	r.in.base.writeOption(name, value)
	r.in.facts.note(name, value)
	r.notice(fmt.Sprintf("an enemy stands above the player, and SimC would apply the sets to that enemy: added %s=%s, "+
		"so that they change the player. Write %[1]s=0 if they are meant for the enemy", name, value))
}
