package diff

import (
	"fmt"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// inputDiff needs the text that both sides have fetched.
func (c *comparison) inputDiff(base *outline, sets *setsDiff) api.InputDiff {
	inA := func(p pair) *setText { return c.a.wantedSets[p.a.place] }
	inB := func(p pair) *setText { return c.b.wantedSets[p.b.place] }
	none := &setText{}
	d := api.InputDiff{
		Options: optionChanges(c.a.Record, c.b.Record),
		Base:    base.withText(func(n int) string { return c.a.wantedLines[n] }, func(n int) string { return c.b.wantedLines[n] }),
		Added:   edits(&sets.added, func(p pair) api.SetEdit { return api.SetEdit{Name: inB(p).name, Options: diffSet(none, inB(p))} }),
		Removed: edits(&sets.removed, func(p pair) api.SetEdit { return api.SetEdit{Name: inA(p).name, Options: diffSet(inA(p), none)} }),
		Changed: edits(&sets.changed, func(p pair) api.SetEdit { return api.SetEdit{Name: inB(p).name, Options: diffSet(inA(p), inB(p))} }),
		Renamed: edits(&sets.renamed, func(p pair) api.SetEdit {
			return api.SetEdit{Name: inB(p).name, Was: inA(p).name, Options: diffSet(none, none)}
		}),
	}
	d.Same = !base.cut && len(d.Options)+len(base.hunks)+d.Added.Total+d.Removed.Total+d.Changed.Total+d.Renamed.Total == 0
	return d
}

// optionChanges compares the engine, and the options that affect a result. Their names are those of the flags.
func optionChanges(first, second *sim.Record) []api.OptionChange {
	changes := []api.OptionChange{}
	if first.Engine.Hash != second.Engine.Hash {
		changes = append(changes, api.OptionChange{Name: "engine", A: engineText(first.Engine), B: engineText(second.Engine)})
	}
	a, b := first.Options, second.Options
	for _, option := range []api.OptionChange{
		optionChange("smart", a.Smart, b.Smart), optionChange("top", a.Top, b.Top),
		optionChange("target-error", a.TargetError, b.TargetError), optionChange("iterations", a.Iterations, b.Iterations),
		optionChange("top-gear", a.TopGear, b.TopGear), optionChange("lock", a.Lock, b.Lock),
		optionChange("leave-out", a.LeaveOut, b.LeaveOut), optionChange("no-enchant-copy", a.NoEnchantCopy, b.NoEnchantCopy),
	} {
		if option.A != option.B {
			changes = append(changes, option)
		}
	}
	return changes
}

func optionChange[T comparable](name string, a, b T) api.OptionChange {
	text := func(value T) string {
		if value == *new(T) {
			return ""
		}
		return fmt.Sprint(value)
	}
	return api.OptionChange{Name: name, A: text(a), B: text(b)}
}

// engineText has the start of the hash, since two builds can have had one name.
func engineText(e sim.Engine) string {
	if !e.Pinned() {
		return ""
	}
	return fmt.Sprintf("%s (%.12s)", e.Name, e.Hash)
}
