package input

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/simfleet/simfleet/internal/domain/choice"
)

// finishSearch checks what only the whole input shows, and gives the input its choices, if it has any.
func (r *reader) finishSearch() error {
	b, facts := &r.search, &r.in.facts
	switch {
	case b.first.line == 0:
		return nil
	case len(b.space.Groups) == 0 && len(b.costs) == 0:
		return b.first.refuse("the input has options of a search, but no choice", "add lines such as choice.head.Crown=head=crown,id=1")
	case facts.deterministic:
		return b.first.refuse("a search cannot run with deterministic=1, which gives every run of a combination the same fights", "remove deterministic=1")
	case r.in.Controlled():
		return b.first.refuse("a search cannot run with a profileset_controller, since it chooses its sets itself", "remove the controller")
	case facts.metric == "deaths":
		return b.first.refuse("a search cannot rank by deaths, which most short runs do not have", "use profileset_metric=dtps or dmg_taken")
	}
	for _, cost := range b.costs {
		if err := b.applyCost(cost); err != nil {
			return err
		}
	}
	if err := b.indexOptions(); err != nil {
		return err
	}
	for i, limit := range b.space.Limits {
		if !b.isSpent(i) {
			r.notice(fmt.Sprintf("the limit %s has no effect, since no choice_cost names it", quoteShort([]byte(limit.Name))))
		}
	}
	r.in.choices = new(b.choices)
	return nil
}

// applyCost gives a choice the costs of one option, such as points:2/tier3:1.
func (b *choicesBuilder) applyCost(stated statedCost) error {
	quote := func(text string) string { return quoteShort([]byte(text)) }
	group, pick := b.find(stated.group, stated.choice)
	if group < 0 {
		return stated.at.refuse(fmt.Sprintf("the cost is for the group %s, which has no choices", quote(stated.group)), "check its spelling")
	}
	if pick == choice.None {
		return stated.at.refuse(fmt.Sprintf("the cost is for the choice %s, which the group %s does not have", quote(stated.choice), quote(stated.group)), "check its spelling")
	}
	c := &b.space.Groups[group].Choices[pick-1]
	if !stated.appends {
		c.Costs = nil
	}
	for part := range strings.SplitSeq(strings.TrimPrefix(stated.value, "/"), "/") {
		name, number, _ := strings.Cut(part, ":")
		amount, isAmount := parseAmount(number)
		limit := b.limit(name)
		switch {
		case !isAmount || name == "":
			return stated.at.refuse(fmt.Sprintf("%s is not a cost", quote(part)), "give a limit's name and a whole number of 0 or more, as in points:2 or points:2/tier3:1")
		case limit < 0:
			return stated.at.refuse(fmt.Sprintf("the cost names the limit %s, which is not set", quote(name)), "check its spelling, or add a line choice_limit.NAME=NUMBER")
		case slices.ContainsFunc(c.Costs, func(cost choice.Cost) bool { return cost.Limit == limit }):
			return stated.at.refuse(fmt.Sprintf("the choice's cost names the limit %s twice", quote(name)), "give it once")
		case amount > b.space.Limits[limit].Most:
			return stated.at.refuse(fmt.Sprintf("the choice costs %d of %s, so that no combination could take it: line %d limits that to %d",
				amount, quote(name), b.limitsAt[limit].line, b.space.Limits[limit].Most), "raise the limit, or remove the choice")
		}
		c.Costs = append(c.Costs, choice.Cost{Limit: limit, Amount: amount})
	}
	return nil
}

func (b *choicesBuilder) isSpent(limit int) bool {
	return slices.ContainsFunc(b.space.Groups, func(g choice.Group) bool {
		return slices.ContainsFunc(g.Choices, func(c choice.Choice) bool {
			return slices.ContainsFunc(c.Costs, func(cost choice.Cost) bool { return cost.Limit == limit })
		})
	})
}

// indexOptions tells the space of the options, and checks the size of the longest combination.
func (b *choicesBuilder) indexOptions() error {
	sizes := make([][]int, len(b.space.Groups))
	for group, g := range b.space.Groups {
		sizes[group] = make([]int, g.Picks())
	}
	longest := 0
	for _, o := range b.options {
		const prefixBytes = 32 // about what a chunk puts before each line
		if size := len(o.line) + prefixBytes; o.pick == choice.None {
			b.space.HasStart, longest = true, longest+size
		} else {
			c := &b.space.Groups[o.group].Choices[o.pick-1]
			c.Parts, sizes[o.group][o.pick] = append(c.Parts, partOf(o.line)), sizes[o.group][o.pick]+size
		}
	}
	for _, group := range sizes {
		longest += slices.Max(group)
	}
	if longest > maxCombinationBytes {
		return b.first.refuse(fmt.Sprintf("a combination could hold %s of options, and the limit is %s", humanize.IBytes(uint64(longest)), humanize.IBytes(maxCombinationBytes)),
			"move the options that all choices share to the base")
	}
	return nil
}
