package diff

import (
	"bytes"
	"slices"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/simc/input"
)

const (
	// maxLines is how many lines of a base are compared one by one. bytesPerLine allows for the growth of their list.
	maxLines     = 1_000_000
	bytesPerLine = 8
	// maxListedLines is how many lines the answer has of one list of options.
	maxListedLines = 1000
	contextLines   = 2
	// maxSearches bounds the time of a line diff. Each search takes time in proportion to the lines, and finds about 100 edits.
	maxSearches = 16
)

// splitActions gives visit a line, or if it holds several actions, the lines that would add them one by one.
// A change to one action is then one short line, however the list was written.
func splitActions(line input.StoredLine, visit func(input.StoredLine)) {
	name, list, _ := bytes.Cut(line.Text, []byte("="))
	listName := bytes.TrimSuffix(name, []byte("+"))
	isActions := string(listName) == "actions" || bytes.HasPrefix(listName, []byte("actions."))
	if !isActions || line.Rest != 0 || bytes.LastIndexByte(list, '/') < 1 || bytes.IndexByte(list, '"') >= 0 || len(name) > maxName {
		visit(line)
		return
	}
	first := 1 + bytes.IndexByte(list[1:], '/')
	visit(input.StoredLine{Set: line.Set, Text: line.Text[:len(name)+1+first]})
	text := slices.Concat(listName, []byte("+=/"))
	start := len(text)
	for action := range bytes.SplitSeq(list[first+1:], []byte("/")) {
		text = append(text[:start], action...)
		visit(input.StoredLine{Set: line.Set, Text: text})
	}
}

// findEdits returns the edits that turn a into b. The library gives up after about 100, and replaces all that
// is left as a whole. So such a stretch is searched again, while there are searches left.
func findEdits(a, b []rune, searchesLeft *int) (edits []lcs.Diff) {
	const longStretch = 20
	*searchesLeft--
	found := lcs.DiffRunes(a, b)
	for _, e := range found {
		removed, added := a[e.Start:e.End], b[e.ReplStart:e.ReplEnd]
		if len(removed) == 0 || len(added) == 0 || len(removed)+len(added) < longStretch || len(removed)+len(added) == len(a)+len(b) || *searchesLeft <= 0 {
			edits = append(edits, e)
			continue
		}
		for _, inner := range findEdits(removed, added, searchesLeft) {
			edits = append(edits, lcs.Diff{Start: e.Start + inner.Start, End: e.Start + inner.End, ReplStart: e.ReplStart + inner.ReplStart, ReplEnd: e.ReplStart + inner.ReplEnd})
		}
	}
	return edits
}

// lineRef is a line of a hunk, by its number in B if it was added, and otherwise in A.
type lineRef struct {
	mark   string
	number int
}

// outline is a line diff that still lacks its text.
type outline struct {
	added, removed int
	hunks          [][]lineRef
	listed         int
	cut            bool
}

// outlineOf compares two lists of lines by their hashes.
func outlineOf(a, b []rune) *outline {
	o := &outline{}
	edits := findEdits(a, b, new(maxSearches))
	shown := 0 // The lines of A before this one are dealt with.
	for i, e := range edits {
		o.removed, o.added = o.removed+e.End-e.Start, o.added+e.ReplEnd-e.ReplStart
		from := max(shown, e.Start-contextLines)
		if (i == 0 || from > shown) && o.listed < maxListedLines {
			o.hunks = append(o.hunks, nil)
		}
		shown = min(e.End+contextLines, len(a))
		if i+1 < len(edits) {
			shown = min(shown, edits[i+1].Start)
		}
		o.list(" ", from, e.Start)
		o.list("-", e.Start, e.End)
		o.list("+", e.ReplStart, e.ReplEnd)
		o.list(" ", e.End, shown)
	}
	return o
}

// list adds a range of lines to the last hunk, as far as there is room.
func (o *outline) list(mark string, from, to int) {
	for number := from; number < to; number++ {
		if o.listed == maxListedLines {
			o.cut = o.cut || mark != " "
			return
		}
		last := &o.hunks[len(o.hunks)-1]
		*last = append(*last, lineRef{mark, number})
		o.listed++
	}
}

// withText completes the diff, given the text of a line of each side.
func (o *outline) withText(inA, inB func(number int) string) api.LineDiff {
	d := api.LineDiff{Added: o.added, Removed: o.removed, Cut: o.cut, Hunks: make([][]api.DiffLine, len(o.hunks))}
	for i, hunk := range o.hunks {
		for _, ref := range hunk {
			text := inA
			if ref.mark == "+" {
				text = inB
			}
			d.Hunks[i] = append(d.Hunks[i], api.DiffLine{Mark: ref.mark, Text: text(ref.number)})
		}
	}
	return d
}

// diffBase compares all lines outside the sets, and asks both sides for those that it lists.
func diffBase(a, b *side) *outline {
	o := outlineOf(a.lines, b.lines)
	o.cut = o.cut || a.further != b.further
	for _, hunk := range o.hunks {
		for _, ref := range hunk {
			if ref.mark == "+" {
				b.wantedLines[ref.number] = ""
			} else {
				a.wantedLines[ref.number] = ""
			}
		}
	}
	return o
}

// diffSet compares the options of a set. It has none on a side that lacks it.
func diffSet(a, b *setText) api.LineDiff {
	numbers := map[string]rune{}
	numbered := func(t *setText) (lines []rune) {
		for _, line := range t.lines {
			if _, seen := numbers[line]; !seen {
				numbers[line] = rune(len(numbers))
			}
			lines = append(lines, numbers[line])
		}
		return lines
	}
	o := outlineOf(numbered(a), numbered(b))
	o.cut = o.cut || a.cut || b.cut
	return o.withText(func(n int) string { return a.lines[n] }, func(n int) string { return b.lines[n] })
}
