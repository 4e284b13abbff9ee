package input

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/simfleet/simfleet/internal/domain/choice"
)

// The options that describe a search. simfleet consumes them, and SimC never sees them.
const (
	choicePrefix = "choice."
	costPrefix   = "choice_cost."
	limitPrefix  = "choice_limit."
	optStart     = "choice_start"
)

// The limits on a search. They bound the time and memory for planning a round.
const (
	maxGroups         = 128
	maxChoices        = 2000
	maxChoicesInGroup = 1000
	maxLimits         = 32
	maxAmount         = 1_000_000_000
	maxChoiceName     = 256
	// maxChoiceBytes is for the options of all choices, which are kept in memory.
	maxChoiceBytes = 4 << 20
	// maxCombinationBytes is for those of the longest combination, which a chunk repeats for each of its runs.
	maxCombinationBytes = 128 << 10
)

// choices are a search's space, and the options behind it.
type choices struct {
	space choice.Space
	// options are in the order of the input.
	options []choiceOption
}

// choiceOption is one option of a choice, or of the start of every combination if its pick is choice.None.
type choiceOption struct {
	group int
	pick  choice.Pick
	// line is as appendOption writes it.
	line []byte
}

// origin is where something stands in the input, for an error that is found only at the end.
type origin struct {
	file string
	line int
}

func (p *parser) here() origin { return origin{p.file, p.line} }

func (p origin) refuse(cause, try string) *Error {
	return &Error{File: p.file, Line: p.line, Cause: cause, Try: try}
}

// choicesBuilder collects a search as it is read. Costs and limits may stand above their choices, so they are matched at the end.
type choicesBuilder struct {
	choices
	// first is where the first option of a search stands. Its line is 0 without one.
	first origin
	// open is the choice to which options are being added.
	open     choiceOption
	bytes    int
	costs    []statedCost
	limitsAt []origin
}

// statedCost is a choice_cost option.
type statedCost struct {
	at                   origin
	group, choice, value string
	appends              bool
}

// isSearchOption reports whether an option's name, which may end in "+", describes a search.
func isSearchOption(name []byte) bool {
	return bytes.HasPrefix(name, []byte(choicePrefix)) || bytes.HasPrefix(name, []byte(costPrefix)) ||
		bytes.HasPrefix(name, []byte(limitPrefix)) || string(bytes.TrimSuffix(name, []byte{'+'})) == optStart
}

// searchOption applies an option for which isSearchOption holds.
func (r *reader) searchOption(st statement) error {
	b := &r.search
	b.first = cmp.Or(b.first, r.here())
	if len(r.sets.traits) > 0 {
		return r.mixesSetsAndChoices()
	}
	if err := r.chargeChoices(len(st.name) + len(st.value)); err != nil {
		return err
	}
	name, appends := strings.CutSuffix(string(st.name), "+")
	if limit, found := strings.CutPrefix(name, limitPrefix); found {
		return r.setLimit(limit, string(st.value), appends)
	}
	b.open = choiceOption{}
	if name != optStart {
		kind, path, _ := strings.Cut(name, ".")
		group, choiceName, _ := strings.Cut(path, ".")
		if group == "" || choiceName == "" {
			return r.refuse(fmt.Sprintf("%s does not name both a group and a choice", quoteShort(st.name)), fmt.Sprintf("write %s.GROUP.NAME=...", kind))
		}
		if len(path) > maxChoiceName {
			return r.refuse(fmt.Sprintf("%s is longer than the limit of %d bytes for a group and a choice", quoteShort(st.name), maxChoiceName), "shorten it")
		}
		if kind+"." == costPrefix {
			b.costs = append(b.costs, statedCost{r.here(), group, choiceName, string(st.value), appends})
			return nil
		}
		if err := r.openChoice(group, choiceName); err != nil {
			return err
		}
	}
	if !appends {
		b.options = slices.DeleteFunc(b.options, func(o choiceOption) bool { return o.group == b.open.group && o.pick == b.open.pick })
		r.forgetTemplates(name)
	}
	return r.choiceToken(name, st.value)
}

func (r *reader) mixesSetsAndChoices() *Error {
	return r.refuse("the input has both sets and choices, but a search makes its own sets", "remove the sets, or write each as a choice")
}

func (r *reader) chargeChoices(size int) error {
	const overhead = 64 // so that the number of options is bounded too
	// The stored form repeats a choice's name on each line, and may be larger than what was accepted.
	if r.search.bytes += size + overhead; r.search.bytes > maxChoiceBytes && !r.stored {
		return r.refuse(fmt.Sprintf("the choices hold more than the limit of %s", humanize.IBytes(maxChoiceBytes)), "move the options that all choices share to the base")
	}
	return nil
}

// find returns a choice's group and pick. They are -1 and choice.None if there is no such group, or no such choice in it.
func (b *choicesBuilder) find(groupName, name string) (int, choice.Pick) {
	group := slices.IndexFunc(b.space.Groups, func(g choice.Group) bool { return g.Name == groupName })
	if group < 0 {
		return group, choice.None
	}
	return group, choice.Pick(1 + slices.IndexFunc(b.space.Groups[group].Choices, func(c choice.Choice) bool { return c.Name == name }))
}

// openChoice makes the named choice the one that choiceToken adds to, and adds it if it is new.
func (r *reader) openChoice(groupName, name string) error {
	b := &r.search
	tooMany := func(what string, most int) error {
		return r.refuse(fmt.Sprintf("the search has more than the limit of %s %s", humanize.Comma(int64(most)), what), "leave out those that cannot win, or search in two steps")
	}
	group, pick := b.find(groupName, name)
	if group < 0 {
		if group = len(b.space.Groups); group == maxGroups {
			return tooMany("groups", maxGroups)
		}
		b.space.Groups = append(b.space.Groups, choice.Group{Name: groupName})
	}
	if g := &b.space.Groups[group]; pick == choice.None {
		if b.space.Choices() == maxChoices {
			return tooMany("choices", maxChoices)
		}
		if len(g.Choices) == maxChoicesInGroup {
			return tooMany("choices in one group", maxChoicesInGroup)
		}
		g.Choices = append(g.Choices, choice.Choice{Name: name})
		pick = choice.Pick(len(g.Choices))
	}
	b.open = choiceOption{group: group, pick: pick}
	return nil
}

// choiceToken parses a value a second time, as that of a set is, and adds it to the open choice. scope names its table of templates.
func (r *reader) choiceToken(scope string, token []byte) error {
	st, err := r.interpret(scope, token)
	switch {
	case err != nil || st.kind == noStatement:
		return err
	case st.kind != optionStatement:
		return r.includeBundled(scope, st, func(token []byte) error { return r.choiceToken(scope, token) })
	case bytes.HasPrefix(st.name, []byte(setPrefix)) || isSearchOption(st.name) || isScenarioOption(st.name):
		return r.refuse(fmt.Sprintf("%s cannot stand inside a choice", quoteShort(st.name)), "put it on a line of its own")
	case traitsOf(st.name, st.value)&^(hasArmory|hasSeed) != 0:
		r.notice(fmt.Sprintf("dropped %s inside a choice: the search decides how its combinations run", quoteShort(st.name)))
		return nil
	}
	if keep, err := r.guard(st.name, st.value); !keep {
		return err
	}
	option := r.search.open
	option.line = appendOption(nil, st.name, st.value)
	r.search.options = append(r.search.options, option)
	if r.depth > 0 { // An included option was not counted with the line that names its file.
		return r.chargeChoices(len(option.line))
	}
	return nil
}

func (r *reader) setLimit(name, value string, appends bool) error {
	b := &r.search
	most, ok := parseAmount(value)
	if !ok || appends || name == "" || len(name) > maxChoiceName {
		return r.refuse(fmt.Sprintf("the limit %s cannot be %s", quoteShort([]byte(name)), quoteShort([]byte(value))), "give a name and a whole number of 0 or more, as in choice_limit.points=14")
	}
	if known := b.limit(name); known >= 0 {
		b.space.Limits[known].Most, b.limitsAt[known] = most, r.here()
		return nil
	}
	if len(b.space.Limits) == maxLimits {
		return r.refuse(fmt.Sprintf("the search has more than %d limits", maxLimits), "put choices that exclude each other in one group")
	}
	b.space.Limits, b.limitsAt = append(b.space.Limits, choice.Limit{Name: name, Most: most}), append(b.limitsAt, r.here())
	return nil
}

func (b *choicesBuilder) limit(name string) int {
	return slices.IndexFunc(b.space.Limits, func(l choice.Limit) bool { return l.Name == name })
}

func parseAmount(text string) (int, bool) {
	n, err := strconv.Atoi(text)
	return n, err == nil && n >= 0 && n <= maxAmount
}

// partOf identifies an option whichever of several like slots it names: trinket1=X and trinket2=X are one part.
func partOf(line []byte) uint64 {
	name, value := splitOption(line)
	h := fnv.New64a()
	_, _ = fmt.Fprintf(h, "%s=%s", bytes.TrimRight(name, "0123456789"), value) // a hash cannot fail
	return h.Sum64()
}
