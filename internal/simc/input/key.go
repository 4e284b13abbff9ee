package input

import (
	"bytes"
	"crypto/sha256"
	"hash"
	"iter"
	"slices"

	"github.com/simfleet/simfleet/internal/domain/choice"
)

// Key identifies a list of options by all that can change its samples. So it covers their order,
// and leaves out iterations, target_error, and the name of the set or choice that holds them.
type Key [16]byte

func keyOf(lines iter.Seq[[]byte]) Key {
	sum := sha256.New()
	for line := range lines {
		if name, _, _ := bytes.Cut(line, equalsSign); !isPrecision(name) {
			sum.Write(bytes.TrimSuffix(line, lineEnd))
			sum.Write(lineEnd)
		}
	}
	return keyFrom(sum)
}

func keyFrom(sum hash.Hash) Key { return Key(sum.Sum(nil)[:len(Key{})]) }

// BaseKey is the Key of the base.
func (in *Input) BaseKey() Key { return keyOf(in.BaseLines()) }

// SetKey is the Key of a set.
func (in *Input) SetKey(set int) Key { return keyOf(in.Lines(set)) }

// CombinationKey is the Key that a search's combination has as a set.
func (in *Input) CombinationKey(c choice.Combination) Key { return keyOf(in.choices.lines(c)) }

// Combination returns what a set of a search takes.
func (in *Input) Combination(set int) choice.Combination { return in.combinations[set] }

// ChoiceKeys returns the Key of each of a search's choices, by group and pick.
func (in *Input) ChoiceKeys() [][]Key {
	lines := make([][][][]byte, len(in.choices.space.Groups))
	for group, g := range in.choices.space.Groups {
		lines[group] = make([][][]byte, g.Picks())
	}
	for _, o := range in.choices.options {
		if o.pick != choice.None {
			lines[o.group][o.pick] = append(lines[o.group][o.pick], o.line)
		}
	}
	keys := make([][]Key, len(lines))
	for group, picks := range lines {
		for _, own := range picks {
			keys[group] = append(keys[group], keyOf(slices.Values(own)))
		}
	}
	return keys
}

// SpaceKey identifies all of a search's choices, costs and limits, with their names.
func (in *Input) SpaceKey() Key {
	sum := sha256.New()
	out := newOutput(in, sum)
	out.writeChoices(in.choices)
	_ = out.finish() // A hash takes all, and the choices are in memory.
	return keyFrom(sum)
}

// Seeded reports whether the base, a set or a choice has a seed, so that a second sim may repeat the samples of the first.
func (in *Input) Seeded() bool {
	return in.has(hasSeed) || in.choices != nil && slices.ContainsFunc(in.choices.options, func(o choiceOption) bool {
		return traitsOf(splitOption(o.line))&hasSeed != 0
	})
}
