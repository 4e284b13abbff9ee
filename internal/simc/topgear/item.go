package topgear

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// An item's value is its name for SimC, which the addon leaves empty, and then its fields: ",id=251109,enchant_id=8017".

// field returns the first of an item's fields that has one of the names, as name=value, or else "".
func (i Item) field(names ...string) string {
	for field := range strings.SplitSeq(i.value, ",") {
		if name, _, isField := strings.Cut(field, "="); isField && slices.Contains(names, name) {
			return field
		}
	}
	return ""
}

func newItem(slot, value string, from source) Item {
	item := Item{Slot: slot, value: value, source: from}
	name, _, _ := strings.Cut(value, ",")
	item.id = cmp.Or(item.field("id"), name, value)
	return item
}

func (i Item) enchant() string { return i.field("enchant_id", "enchant") }

// identity is equal for identical items. The game lists an item's bonuses in no fixed order.
func (i Item) identity() string {
	fields := strings.Split(i.value, ",")
	for n, field := range fields {
		if list, found := strings.CutPrefix(field, "bonus_id="); found {
			fields[n] = "bonus_id=" + strings.Join(slices.Sorted(strings.SplitSeq(list, "/")), "/")
		}
	}
	slices.Sort(fields)
	return strings.Join(fields, ",")
}

// maxNameBytes leaves room for two names with their suffixes in the name of one choice.
const maxNameBytes = 96

// nameRepairs takes out what has a meaning in SimC's grammar, in a list of names, or in the name of a pair.
var nameRepairs = strings.NewReplacer(`"`, "'", "“", "'", "”", "'", "„", "'", "`", "'", "=", "-", "$", "", ",", "", pairJoint, " and ")

// namer gives out distinct names. It counts the uses of each.
type namer map[string]int

// name returns a name for an item, from its caption if it has one.
func (used namer) name(item Item, caption string) string {
	name := strings.Join(strings.FieldsFunc(nameRepairs.Replace(caption), func(c rune) bool { return c == ' ' || !unicode.IsPrint(c) }), " ")
	if name == "" && item.Slot == talents {
		name = "Loadout"
	} else if name == "" {
		name = "Item " + nameRepairs.Replace(strings.TrimPrefix(item.id, "id="))
	}
	name = strings.TrimSpace(strings.ToValidUTF8(name[:min(len(name), maxNameBytes)], "")) + item.source.suffix
	distinct := name
	for used[distinct] > 0 {
		used[name]++
		distinct = fmt.Sprintf("%s #%d", name, used[name])
	}
	used[distinct]++
	return distinct
}
