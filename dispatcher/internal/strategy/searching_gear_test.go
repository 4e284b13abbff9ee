package strategy

import (
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/simfleet/simfleet/internal/domain/choice"
	"github.com/simfleet/simfleet/internal/simc/input"
)

// gearModel is a made-up damage model of a Top Gear input, whose optimum can be worked out. The logarithm
// of its damage is a sum: each stat with diminishing returns, a bonus for two and for four pieces of a set, and
// an effect of the talents, of each trinket and of the pair of trinkets.
type gearModel struct {
	worn gear
	// changes has what each pick of each group adds to that.
	changes      [][]gear
	weights      [gearStats]float64
	twoAndFourPc [2]float64
}

// gearStats is the main stat and four secondary ones.
const gearStats = 5

// statKnee is the amount of a stat at which one more point is worth half as much as the first. An item has about 1 of the main stat, and 1 of the others together.
const statKnee = 6.0

type gear struct {
	stats  [gearStats]float64
	pieces int
	effect float64
}

func (g gear) plus(other gear, sign int) gear {
	for i, amount := range other.stats {
		g.stats[i] += float64(sign) * amount
	}
	g.pieces, g.effect = g.pieces+sign*other.pieces, g.effect+float64(sign)*other.effect
	return g
}

var itemID = regexp.MustCompile(`,id=(\d+)`)

// wardrobe draws what each item and talent string does, the first time that it is seen.
type wardrobe struct {
	random *rand.Rand
	drawn  map[string]gear
	// setItems are the IDs of the set's pieces.
	setItems []string
}

func (w *wardrobe) draw(key string, make func() gear) gear {
	if _, known := w.drawn[key]; !known {
		w.drawn[key] = make()
	}
	return w.drawn[key]
}

func (w *wardrobe) effect(key string, deviation float64) gear {
	return w.draw(key, func() gear { return gear{effect: deviation * w.random.NormFloat64()} })
}

// wear sums up the options, in which a later one replaces an earlier one of its name.
func (w *wardrobe) wear(options []input.Option) (all gear) {
	var trinkets []string
	for i, o := range options {
		id := itemID.FindStringSubmatch(o.Value)
		switch {
		case slices.ContainsFunc(options[i+1:], func(later input.Option) bool { return later.Name == o.Name }):
		case o.Name == "talents":
			all = all.plus(w.effect(o.Value, 0.02), 1)
		case id != nil:
			all = all.plus(w.item(id[1], o.Value), 1)
			if strings.HasPrefix(o.Name, "trinket") {
				all, trinkets = all.plus(w.effect("trinket "+id[1], 0.012), 1), append(trinkets, id[1])
			}
		}
	}
	slices.Sort(trinkets)
	return all.plus(w.effect(strings.Join(trinkets, "+"), 0.004), 1)
}

// item gives an ID its two secondary stats, and each version of it a size.
func (w *wardrobe) item(id, version string) gear {
	shape := w.draw(id, func() (g gear) {
		secondary, share := w.random.Perm(gearStats-1), 0.3+0.4*w.random.Float64()
		g.stats[0], g.stats[1+secondary[0]], g.stats[1+secondary[1]] = 1, share, 1-share
		if slices.Contains(w.setItems, id) {
			g.pieces = 1
		}
		return g
	})
	return w.draw(version, func() gear {
		size := math.Exp(0.1 * w.random.NormFloat64())
		for i := range shape.stats {
			shape.stats[i] *= size
		}
		return shape
	})
}

func newGearModel(in *input.Input, seed uint64) *gearModel {
	space, random := in.Space(), rand.New(rand.NewPCG(seed, 2))
	options := make([][][]input.Option, len(space.Groups))
	ids := map[string][]string{}
	for group, g := range space.Groups {
		for pick := range choice.Pick(g.Picks()) {
			all := in.Base()
			for line := range in.WithCombinations([]choice.Combination{space.Empty().With(group, pick)}).Lines(0) {
				name, value, _ := strings.Cut(string(line), "=")
				all = append(all, input.Option{Name: name, Value: value})
			}
			options[group] = append(options[group], all)
			for _, o := range all {
				if id := itemID.FindStringSubmatch(o.Value); id != nil && !slices.Contains(ids[o.Name], id[1]) {
					ids[o.Name] = append(ids[o.Name], id[1])
				}
			}
		}
	}
	w := &wardrobe{random: random, drawn: map[string]gear{}}
	for _, slot := range []string{"head", "shoulder", "chest", "hands", "legs"} {
		w.setItems = append(w.setItems, ids[slot][random.IntN(len(ids[slot]))])
	}
	m := &gearModel{worn: w.wear(in.Base()), twoAndFourPc: [2]float64{0.01 + 0.03*random.Float64(), 0.02 + 0.04*random.Float64()}}
	m.weights[0] = 0.8
	for stat := 1; stat < gearStats; stat++ {
		m.weights[stat] = 0.15 + 0.2*random.Float64()
	}
	for _, picks := range options {
		var changes []gear
		for _, all := range picks {
			changes = append(changes, w.wear(all).plus(m.worn, -1))
		}
		m.changes = append(m.changes, changes)
	}
	return m
}

func (m *gearModel) bonus(pieces int) (sum float64) {
	for i, bonus := range m.twoAndFourPc {
		if pieces >= 2*(i+1) {
			sum += bonus
		}
	}
	return sum
}

func (m *gearModel) logDamage(g gear) float64 {
	sum := g.effect + m.bonus(g.pieces)
	for i, amount := range g.stats {
		sum += m.weights[i] * math.Log1p(amount/statKnee)
	}
	return sum
}

func (m *gearModel) damage(c choice.Combination) float64 {
	g := m.worn
	for group, pick := range c {
		g = g.plus(m.changes[group][pick], 1)
	}
	return 1000 * math.Exp(m.logDamage(g))
}

// optimum is the highest damage of all combinations, by branch and bound. The space must have no limits.
//
// Diminishing returns lie below their tangent, so no way to fill the remaining groups gains more than
// the best of each does at the present slopes.
func (m *gearModel) optimum() float64 {
	best := math.Inf(-1)
	var from func(group int, g gear)
	from = func(group int, g gear) {
		if group == len(m.changes) {
			best = max(best, m.logDamage(g))
			return
		}
		bound, pieces := m.logDamage(g)-m.bonus(g.pieces), g.pieces
		for _, changes := range m.changes[group:] {
			highest, mostPieces := 0.0, 0
			for _, change := range changes {
				gain := change.effect
				for i, amount := range change.stats {
					gain += amount * m.weights[i] / (statKnee + g.stats[i])
				}
				highest, mostPieces = max(highest, gain), max(mostPieces, change.pieces)
			}
			bound, pieces = bound+highest, pieces+mostPieces
		}
		if bound+m.bonus(pieces) > best {
			for _, change := range m.changes[group] {
				from(group+1, g.plus(change, 1))
			}
		}
	}
	from(0, m.worn)
	return 1000 * math.Exp(best)
}
