// Package topgear turns the export of the SimulationCraft addon into a search. The addon writes the items and
// talents that a character is not using as comments, and this package makes choice options of them.
//
// read.go finds what an export offers, and choices.go writes the options. Every refusal is an *input.Error.
package topgear

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/simfleet/simfleet/internal/simc/input"
)

// Options narrow what Top Gear tries.
type Options struct {
	// Lock names the slots that stay as they are. A group's name, such as "finger", stands for its slots.
	Lock []string
	// LeaveOut names items and loadouts that are not tried, as Item.Name does.
	LeaveOut []string
	// NoEnchantCopy leaves an item without an enchant as it is. Otherwise it gets that of the item it replaces.
	NoEnchantCopy bool
	// MaxBytes, unless it is 0, bounds the choices' text. More is refused as input.Error.TooLarge.
	MaxBytes int64
}

// Choices returns the options that make a search of the export in r, which may be in any form that input.Text reads.
// They begin with a line end, so they can be appended to the export's text, whose lines then keep their numbers.
func Choices(r io.Reader, o Options) (string, error) {
	export, err := Read(r)
	if err != nil {
		return "", err
	}
	return export.Choices(o)
}

// Export is what a character uses, and what it could use instead.
type Export struct {
	// Groups are those with something to try, in the order of the character sheet.
	Groups []Group
}

// Group is one slot, or two that take the same items.
type Group struct {
	Name string
	// Worn has an item for each of the group's slots. That of an empty slot has no name.
	Worn []Item
	// Offered are the items to try. No two are identical, and none is identical to a worn one.
	Offered []Item
}

// Item is a piece of gear or a talent loadout.
type Item struct {
	// Name is the item's name and level. It is distinct in its export, and has no comma.
	Name string
	// Slot is the name of the item's option.
	Slot string
	// value is the value of that option.
	value string
	// id is what two copies of one item have in common, whatever their levels.
	id     string
	source source
}

// The slots that have rules of their own. Talents are treated as a slot, with the loadouts as its items.
const (
	mainHand = "main_hand"
	offHand  = "off_hand"
	talents  = "talents"
)

// groupNames leaves out the shirt, the tabard and ammunition, which change nothing.
var groupNames = []string{
	"head", "neck", "shoulder", "back", "chest", "wrist", "hands", "waist", "legs", "feet", "finger", "trinket", mainHand, offHand, talents,
}

// aliases are SimC's other names for slots, and the plurals that a player may give to lock a pair.
var aliases = map[string]string{
	"shoulders": "shoulder", "wrists": "wrist", "hand": "hands", "leg": "legs", "foot": "feet",
	"ring1": "finger1", "ring2": "finger2", "ring": "finger", "rings": "finger", "fingers": "finger", "trinkets": "trinket",
}

func slotsOf(group string) []string {
	if group == "finger" || group == "trinket" {
		return []string{group + "1", group + "2"}
	}
	return []string{group}
}

// slotsNamed returns the slot, or the two of a group, that a name stands for. It returns nil for any other name.
func slotsNamed(name string) []string {
	if alias, found := aliases[name]; found {
		name = alias
	}
	switch group := strings.TrimRight(name, "12"); {
	case !slices.Contains(groupNames, group):
		return nil
	case name == group:
		return slotsOf(group)
	case slices.Contains(slotsOf(group), name):
		return []string{name}
	}
	return nil
}

// LockedSlots returns the slots that the names of Options.Lock stand for, sorted and each once.
func LockedSlots(names []string) (locked []string, err error) {
	for _, name := range names {
		slots := slotsNamed(strings.ToLower(name))
		if slots == nil {
			return nil, &input.Error{
				Cause: fmt.Sprintf("there is no slot %.40q to lock", name),
				Try:   "name some of " + strings.Join(groupNames, ", ") + ", or one of a pair, such as finger1",
			}
		}
		locked = append(locked, slots...)
	}
	slices.Sort(locked)
	return slices.Compact(locked), nil
}
