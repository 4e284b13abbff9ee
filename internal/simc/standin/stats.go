package standin

import (
	"slices"
	"strconv"
	"strings"
)

// stat is something that has a scale factor and can be plotted.
type stat struct{ abbreviation, name string }

var intellect = stat{"Int", "intellect"}

// stats are in SimC's order.
var stats = []stat{
	{"Str", "strength"}, {"Agi", "agility"}, intellect, {"Crit", "crit_rating"},
	{"Haste", "haste_rating"}, {"Mastery", "mastery_rating"}, {"Vers", "versatility_rating"},
}

// weight is the damage per second that one point of the stat gives.
func (s stat) weight() float64 { return statWeight("gear_" + s.name) }

// amount is how much of the stat an actor's gear_* option gives it.
func (s stat) amount(a actor) float64 {
	amount, _ := strconv.ParseFloat(a.options["gear_"+s.name], 64) // No option means none.
	return amount
}

func (s stat) isCalled(word string) bool {
	word = strings.ToLower(word)
	return word == strings.ToLower(s.abbreviation) || word == s.name || word+"_rating" == s.name
}

// parseStats passes over unknown words, as SimC does with stats that no actor gains from.
func parseStats(text string) ([]stat, error) {
	words := splitList(text)
	return slices.DeleteFunc(slices.Clone(stats), func(s stat) bool { return !slices.ContainsFunc(words, s.isCalled) }), nil
}
