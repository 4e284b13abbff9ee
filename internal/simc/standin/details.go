package standin

import "math"

// ability is one of the made-up attacks among which every actor's damage is divided.
type ability struct {
	id   int
	name string
	// share is of the actor's damage, with its pet's. interval is the seconds between two uses.
	share, interval float64
}

var (
	ownAbilities = []ability{{1, "bolt", 0.6, 1.5}, {2, "nova", 0.25, 12}}
	petAbility   = ability{3, "bite", 0.15, 2}
)

const (
	petName       = "familiar"
	resource      = "mana"
	manaPerSecond = 5
	// A critical strike does twice the damage of a hit.
	critChance = 0.2
	// The buff comes up once in buffInterval seconds.
	buffName     = "focus"
	buffInterval = 30
	buffDuration = 12
)

// details are the parts of a player's report that report_details=0 leaves out.
type details struct {
	Buffs     []reportBuff               `json:"buffs"`
	Gains     []reportGain               `json:"gains,omitempty"`
	Abilities []reportAbility            `json:"stats"`
	Pets      map[string][]reportAbility `json:"stats_pets"`
}

// reportBuff has means over the fights, with no counts.
type reportBuff struct {
	Name     string  `json:"name"`
	Starts   float64 `json:"start_count"`
	Interval float64 `json:"interval"`
	Duration float64 `json:"duration"`
	Uptime   float64 `json:"uptime"`
}

type reportGain struct {
	Name string `json:"name"`
	Mana struct {
		Actual   float64 `json:"actual"`
		Overflow float64 `json:"overflow"`
		Count    float64 `json:"count"`
	} `json:"mana"`
}

type reportAbility struct {
	ID             int                     `json:"id"`
	SpellName      string                  `json:"spell_name"`
	Name           string                  `json:"name"`
	School         string                  `json:"school"`
	Type           string                  `json:"type"`
	Executes       total                   `json:"num_executes"`
	CompoundAmount float64                 `json:"compound_amount"`
	PerSecond      summary                 `json:"portion_aps"`
	Portion        float64                 `json:"portion_amount"`
	ActualAmount   summary                 `json:"actual_amount"`
	TotalAmount    summary                 `json:"total_amount"`
	ResultCount    total                   `json:"num_direct_results"`
	Results        map[string]reportResult `json:"direct_results"`
}

// reportResult is the hits or the critical strikes of an ability.
type reportResult struct {
	// Amount counts strikes, where the other figures count fights.
	Amount      summary `json:"actual_amount"`
	FightAmount total   `json:"fight_actual_amount"`
	Count       summary `json:"count"`
	Percent     float64 `json:"pct"`
}

// newDetails derives everything from the fights' damage and length, so that the parts add up to the whole.
func newDetails(a actor, samples []iteration) *details {
	d := &details{Buffs: []reportBuff{}, Abilities: []reportAbility{}, Pets: map[string][]reportAbility{}}
	if len(samples) == 0 || a.mean == 0 {
		return d
	}
	for _, own := range ownAbilities {
		d.Abilities = append(d.Abilities, own.report(samples))
	}
	d.Pets[petName] = []reportAbility{petAbility.report(samples)}

	starts := func(i iteration) float64 { return uses(i, buffInterval) }
	uptime := func(i iteration) float64 { return 100 * min(starts(i)*buffDuration/max(i.seconds, 1), 1) }
	d.Buffs = []reportBuff{{buffName, tally(samples, starts).Mean, buffInterval, buffDuration, tally(samples, uptime).Mean}}

	regen := reportGain{Name: "mana_regen"}
	regen.Mana.Count = tally(samples, metrics["time"].of).Mean
	regen.Mana.Actual = manaPerSecond * regen.Mana.Count
	d.Gains = []reportGain{regen}
	return d
}

// uses is how often something happens in a fight, if it first does at the start.
func uses(i iteration, interval float64) float64 { return math.Floor(max(i.seconds, 0)/interval) + 1 }

func (a ability) report(samples []iteration) reportAbility {
	executes := tally(samples, func(i iteration) float64 { return uses(i, a.interval) }).total
	amount := tally(samples, func(i iteration) float64 { return a.share * i.damage() })
	return reportAbility{
		ID: a.id, Name: a.name, School: "physical", Type: "damage", Executes: executes, CompoundAmount: amount.Mean,
		PerSecond: tally(samples, func(i iteration) float64 { return a.share * i.dps }), Portion: a.share,
		ActualAmount: amount, TotalAmount: amount, ResultCount: executes,
		Results: map[string]reportResult{"hit": a.result(samples, false), "crit": a.result(samples, true)},
	}
}

// strikes returns how many of a fight's strikes were hits, or critical, and the damage of each.
func (a ability) strikes(i iteration, critical bool) (count, amount float64) {
	all := uses(i, a.interval)
	crits := math.Round(critChance * all)
	hit := a.share * i.damage() / (all + crits)
	if critical {
		return crits, 2 * hit
	}
	return all - crits, hit
}

func (a ability) result(samples []iteration, critical bool) reportResult {
	figure := func(of func(count, amount float64) float64) summary {
		return tally(samples, func(i iteration) float64 { return of(a.strikes(i, critical)) })
	}
	r := reportResult{
		Amount:      figure(func(_, amount float64) float64 { return amount }),
		FightAmount: figure(func(count, amount float64) float64 { return count * amount }).total,
		Count:       figure(func(count, _ float64) float64 { return count }),
	}
	r.Amount.total = total{Sum: r.FightAmount.Sum, Count: int(r.Count.Sum), Mean: r.FightAmount.Sum / max(r.Count.Sum, 1)}
	r.Percent = 100 * r.Count.Sum / tally(samples, func(i iteration) float64 { return uses(i, a.interval) }).Sum
	return r
}
