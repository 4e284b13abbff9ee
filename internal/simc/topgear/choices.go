package topgear

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/simfleet/simfleet/internal/simc/input"
)

const (
	// maxInGroup and maxInAll are a search's limits on choices. They are checked here
	// as well, since a refusal by package input would name a line that the user never wrote.
	maxInGroup = 1000
	maxInAll   = 2000

	// weeklyLimit lets a combination take one weekly reward at most.
	weeklyLimit = "weekly_reward"
	pairJoint   = " + "
	emptyHand   = "Empty off hand"
)

// Choices is as the function of that name, for an export that has been read.
func (e *Export) Choices(o Options) (string, error) {
	locked, err := LockedSlots(o.Lock)
	if err != nil {
		return "", err
	}
	leftOut, err := e.leftOut(o.LeaveOut)
	if err != nil {
		return "", err
	}
	w := writer{maxBytes: o.MaxBytes}
	for _, group := range e.Groups {
		if group.Name == offHand && slices.Contains(locked, mainHand) {
			leftOut[emptyHand] = true
		}
		g := selection{worn: group.Worn, locked: locked, copiesEnchants: !o.NoEnchantCopy}
		g.offered = slices.DeleteFunc(group.Distinct(o.NoEnchantCopy), func(item Item) bool { return leftOut[item.Name] })
		if err := w.writeGroup(group.Name, g.choices()); err != nil {
			return "", err
		}
	}
	switch {
	case w.choices == 0 && len(locked) == 0 && len(o.LeaveOut) == 0:
		return "", &input.Error{
			Cause: "Top Gear finds no other items or saved loadouts in the input",
			Try:   `type /simc in the game and send all of the text, with its comments under "### Gear from Bags"`,
		}
	case w.choices == 0:
		return "", &input.Error{Cause: "Top Gear has nothing left to choose", Try: "lock fewer slots, or leave out fewer items"}
	case w.hasWeekly:
		fmt.Fprintf(&w.text, "choice_limit.%s=1\n", weeklyLimit)
	}
	return "\n" + w.text.String(), nil
}

// leftOut returns the names as a set, if the export offers them all.
func (e *Export) leftOut(names []string) (map[string]bool, error) {
	offered := map[string]bool{}
	for _, group := range e.Groups {
		for _, item := range group.Offered {
			offered[item.Name] = true
		}
	}
	set := map[string]bool{}
	for _, name := range names {
		if !offered[name] {
			return nil, &input.Error{Cause: fmt.Sprintf("the export offers no item %.120q to leave out", name), Try: "give its name and level as `simfleet plan --top-gear` shows them"}
		}
		set[name] = true
	}
	return set, nil
}

// selection is a Group under the user's options.
type selection struct {
	worn, offered  []Item
	locked         []string
	copiesEnchants bool
}

// Distinct returns the offered items that still differ, from each other and from the worn ones, once they have their enchants.
func (group Group) Distinct(noEnchantCopy bool) (items []Item) {
	g, seen := selection{worn: group.Worn, copiesEnchants: !noEnchantCopy}, map[string]bool{}
	for _, worn := range g.worn {
		seen[worn.identity()] = true
	}
	for _, item := range group.Offered {
		var forms []string
		for slot := range g.worn {
			forms = append(forms, g.put(item, slot).identity())
		}
		if slices.ContainsFunc(forms, func(form string) bool { return seen[form] }) {
			continue
		}
		items = append(items, item)
		for _, form := range forms {
			seen[form] = true
		}
	}
	return items
}

// put returns an item as it is in the group's first or second slot.
func (g *selection) put(item Item, slot int) Item {
	worn := g.worn[slot]
	item.Slot = worn.Slot
	if g.copiesEnchants && item.value != "" && item.enchant() == "" && worn.enchant() != "" {
		item.value += "," + worn.enchant()
	}
	return item
}

func (g *selection) isOpen(slot int) bool { return !slices.Contains(g.locked, g.worn[slot].Slot) }

// choices yields the items of each choice, one for each slot. What is worn is no choice.
func (g *selection) choices() iter.Seq[[]Item] {
	if len(g.worn) == 2 {
		return g.pairs
	}
	return func(yield func([]Item) bool) {
		for _, item := range g.offered {
			if !g.isOpen(0) || !yield([]Item{g.put(item, 0)}) {
				return
			}
		}
	}
}

// pairs yields each legal pair in one order only. A worn item stays in its slot.
func (g *selection) pairs(yield func([]Item) bool) {
	yieldLegal := func(a, b Item) bool {
		return a.id == b.id || (a.source == weeklyReward && b.source == weeklyReward) || yield([]Item{a, b})
	}
	var inFirst []Item // the items so far, as they are in the first slot
	first, second := g.isOpen(0), g.isOpen(1)
	wornAlike := g.worn[0].identity() == g.worn[1].identity()
	for _, item := range g.offered {
		asFirst, asSecond := g.put(item, 0), g.put(item, 1)
		if second && !yieldLegal(g.worn[0], asSecond) {
			return
		}
		if first && (!second || !wornAlike) && !yieldLegal(asFirst, g.worn[1]) {
			return
		}
		for _, other := range inFirst {
			if !yieldLegal(other, asSecond) {
				return
			}
		}
		if first && second {
			inFirst = append(inFirst, asFirst)
		}
	}
}

// writer writes choices as options.
type writer struct {
	text      strings.Builder
	choices   int
	hasWeekly bool
	maxBytes  int64
}

func (w *writer) writeGroup(group string, choices iter.Seq[[]Item]) error {
	const fewer = "lock a slot, or leave out the items that cannot win"
	before := w.choices
	for items := range choices {
		if w.choices++; w.choices-before > maxInGroup {
			what := "choices"
			if len(items) > 1 {
				what = "pairs"
			}
			return &input.Error{Cause: fmt.Sprintf("the items for %s make more than the limit of %s %s", group, humanize.Comma(maxInGroup), what), Try: fewer}
		}
		if w.choices > maxInAll {
			return &input.Error{Cause: fmt.Sprintf("the items make more than the limit of %s choices", humanize.Comma(maxInAll)), Try: fewer}
		}
		// An empty slot of a pair is empty in the base already.
		w.writeChoice(group, slices.DeleteFunc(items, func(item Item) bool { return item.Name == "" }))
		if w.maxBytes > 0 && int64(w.text.Len()) > w.maxBytes {
			return &input.Error{Cause: "the choices are larger than the limit of " + humanize.IBytes(uint64(w.maxBytes)), Try: fewer, TooLarge: true}
		}
	}
	return nil
}

func (w *writer) writeChoice(group string, items []Item) {
	var names []string
	for _, item := range items {
		names = append(names, item.Name)
	}
	// Always "+=": with "=", a name such as M+ would lose its last character.
	path := fmt.Sprintf(`%s."%s"+=`, group, strings.Join(names, pairJoint))
	for _, item := range items {
		value := item.value
		if strings.Contains(value, " ") {
			value = `"` + value + `"`
		}
		fmt.Fprintf(&w.text, "choice.%s%s=%s\n", path, item.Slot, value)
		if item.source == weeklyReward {
			fmt.Fprintf(&w.text, "choice_cost.%s%s:1\n", path, weeklyLimit)
			w.hasWeekly = true
		}
	}
}
