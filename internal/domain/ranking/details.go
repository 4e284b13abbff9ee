package ranking

import (
	"fmt"
	"strings"
)

// Details are the results of a sim's baseline beyond its mean. Errors are
// half-widths of 95% intervals, and nil where they are unknown.
type Details struct {
	// Abilities are the baseline's largest sources of damage, in a sim of one actor without sets.
	Abilities []Ability `json:"abilities,omitempty"`
	Weights   []Weights `json:"weights,omitempty"`
	Plots     []Plot    `json:"plots,omitempty"`
	// Partial says that some weights or plots are only in the result files.
	Partial bool `json:"partial,omitzero"`
}

// Ability is one source of damage.
type Ability struct {
	Name string `json:"name"`
	Pet  string `json:"pet,omitempty"`
	// Percent is its part of all damage of the actor and its pets.
	Percent float64 `json:"percent"`
	// Executes is for one fight.
	Executes float64 `json:"executes"`
}

// Weights are one actor's stat weights, the largest first.
type Weights struct {
	Actor  string `json:"actor"`
	Metric string `json:"metric"`
	// MainStat is empty if none was measured.
	MainStat string `json:"main_stat,omitempty"`
	// Normalized says that SimC gave only weights that it had divided by the main stat's.
	Normalized bool     `json:"normalized,omitzero"`
	Stats      []Weight `json:"stats"`
	// Pawn is empty if the addon knows none of the stats.
	Pawn string `json:"pawn,omitempty"`
}

// Weight is the change in the metric from one point of a stat.
type Weight struct {
	// Stat is SimC's abbreviation, such as Int.
	Stat  string   `json:"stat"`
	Value float64  `json:"value"`
	Error *float64 `json:"error,omitempty"`
	// Relative is Value over the main stat's. It is nil without a main stat.
	Relative *float64 `json:"relative,omitempty"`
}

// Plot is an actor's result as one stat changes or, in a reforge plot, as points move between several.
type Plot struct {
	Actor  string      `json:"actor"`
	Metric string      `json:"metric"`
	Stats  []string    `json:"stats"`
	Points []PlotPoint `json:"points"`
}

// PlotPoint is one point of a Plot.
type PlotPoint struct {
	// Amounts has what was added to each of the plot's stats.
	Amounts []float64 `json:"amounts"`
	Mean    float64   `json:"mean"`
	Error   *float64  `json:"error,omitempty"`
}

// pawnNames has the Pawn addon's name for each of SimC's abbreviations.
var pawnNames = map[string]string{
	"Str": "Strength", "Agi": "Agility", "Int": "Intellect", "Sta": "Stamina", "Spi": "Spirit", "Spiri": "Spirit",
	"AP": "Ap", "SP": "SpellPower", "Wdps": "Dps", "Armor": "Armor",
	"Crit": "CritRating", "Haste": "HasteRating", "Mastery": "MasteryRating", "Vers": "Versatility",
	"Hit": "HitRating", "Exp": "ExpertiseRating", "Expertis": "ExpertiseRating", //nolint:misspell // FellowSimc cuts the name short
	"Leech": "Leech", "Avoidance": "Avoidance", "RunSpeed": "MovementSpeed",
}

// PawnString returns the weights in the form that the Pawn addon imports, relative to the main stat if there is one.
// Pawn takes more for better, so lowerIsBetter turns the sign of weights that are not relative.
func (w Weights) PawnString(lowerIsBetter bool) string {
	var values []string
	for _, weight := range w.Stats {
		value := weight.Value
		if weight.Relative != nil {
			value = *weight.Relative
		} else if lowerIsBetter && !w.Normalized {
			value = -value
		}
		if name, known := pawnNames[weight.Stat]; known {
			values = append(values, fmt.Sprintf("%s=%.2f", name, value))
		}
	}
	if len(values) == 0 {
		return ""
	}
	// Pawn has no escape for a quote in a name.
	return fmt.Sprintf(`( Pawn: v1: "%s": %s )`, strings.ReplaceAll(w.Actor, `"`, "'"), strings.Join(values, ", "))
}
