package input

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// aliasPrefix starts the label of a piece that cannot go by its set's name.
const aliasPrefix = "simfleet#"

// Piece is one run of one set. A chunk may hold several pieces of the same set.
type Piece struct {
	Set int
	// Precision, unless zero, replaces both the sim's and the set's own.
	Precision Precision
}

// Chunk describes one SimC process.
type Chunk struct {
	// Baseline asks for a full baseline, with any scale factors and plots. Otherwise it is as cheap as can be.
	Baseline bool
	// Precision, unless zero, replaces the input's. A set's own still wins.
	Precision Precision
	Pieces    []Piece
}

// Expect is what a chunk's report must hold for one piece.
type Expect struct {
	// Label is the piece's name in the report, unique within the chunk.
	Label string
	// Precision is what the engine must reach, with defaults filled in; zero if it cannot be known.
	Precision Precision
}

// Render returns the text that SimC runs for c: flat options only, all of which the guard has seen.
func (in *Input) Render(c Chunk) []byte {
	l := in.layOut(c)
	out := make([]byte, 0, in.sizeHint(c))
	if in.traits&hasArmory == 0 {
		// By default SimC downloads an item that it does not know.
		out = append(out, "item_db_source=local\n"...)
	}
	switch {
	case l.inPlace:
	case c.Baseline:
		// As stated, not filled in: the precision of plots depends on whether iterations was given.
		if l.stated.Iterations > 0 {
			out = appendIterations(out, l.stated.Iterations)
		}
		if l.stated.TargetError > 0 {
			out = appendTargetError(out, l.stated.TargetError)
		}
	default:
		out = appendTargetError(appendIterations(out, 1), 0)
	}
	for name, value := range in.base.all() {
		if (l.inPlace || !isPrecision(name)) && (c.Baseline || !isExtraBaseline(name)) {
			out = appendOption(out, name, value)
		}
	}
	var scratch options
	for i, label := range in.labels(c) {
		list := in.sets[c.Pieces[i].Set].options
		if precision, mustState := l.piece(c.Pieces[i]); mustState {
			scratch = withPrecision(scratch[:0], list, precision)
			list = scratch
		}
		out = appendSet(out, label, list)
	}
	return out
}

// Expect returns what the report of Render(c) must hold, one entry for each piece, in order.
func (in *Input) Expect(c Chunk) []Expect {
	l := in.layOut(c)
	expects := make([]Expect, len(c.Pieces))
	for i, label := range in.labels(c) {
		expects[i].Label = label
		precision, mustState := l.piece(c.Pieces[i])
		contested := l.inPlace && in.latePrecision && (mustState || in.clashes(c.Pieces[i]))
		if !contested {
			expects[i].Precision = precision
		}
	}
	return expects
}

// layout decides where in a chunk's input the precision options are written.
//
// SimC inserts a set's options at the end of the first actor, so a base option after a second actor overrides
// them. Moving the base's precision to the top, above every actor, lets each set's own take effect.
type layout struct {
	in       *Input
	baseline bool
	stated   statedPrecision // the sim's precision
	// inPlace leaves the base's precision where the user put it, so that the same value wins as when SimC runs the
	// whole input. It is false whenever the caller gives a precision, which must take effect.
	inPlace bool
}

func (in *Input) layOut(c Chunk) layout {
	l := layout{in: in, baseline: c.Baseline, stated: in.stated}
	if c.Precision != (Precision{}) {
		l.stated.Precision = c.Precision
		return l
	}
	named := slices.ContainsFunc(c.Pieces, func(p Piece) bool { return p.Precision != (Precision{}) })
	l.inPlace = !named && (c.Baseline || slices.ContainsFunc(c.Pieces, in.clashes))
	return l
}

// clashes reports whether a piece's set and the base both give iterations, or both give target_error.
func (in *Input) clashes(p Piece) bool {
	s := &in.sets[p.Set]
	if s.traits&hasPrecision == 0 {
		return false
	}
	own, _ := statedPrecision{}.with(s.options)
	return (own.hasIterations && in.stated.hasIterations) || (own.hasTargetError && in.stated.hasTargetError)
}

// piece returns a piece's precision, and whether that must be written into the set in place of the set's own.
func (l layout) piece(p Piece) (precision Precision, mustState bool) {
	if p.Precision != (Precision{}) {
		return statedPrecision{Precision: p.Precision}.effective(), true
	}
	stated := l.stated
	if s := &l.in.sets[p.Set]; s.traits&(hasPrecision|hasScaleFactors) != 0 {
		var ok bool
		if stated, ok = stated.with(s.options); !ok {
			return Precision{}, false // SimC rejects the set, in its own words.
		}
	}
	// Taking scale factors out of the base would loosen the default error.
	losesDefault := !l.baseline && stated.scaleFactors && stated.usesDefaultError()
	return stated.effective(), !l.inPlace || losesDefault
}

// labels returns the name under which SimC runs each piece: the set's own, or else an alias. SimC drops a set
// whose name has a dot and merges sets of the same name, and a control character would break up its progress
// lines and messages.
func (in *Input) labels(c Chunk) []string {
	labels := make([]string, len(c.Pieces))
	seen := make(map[int]bool, len(c.Pieces))
	for i, p := range c.Pieces {
		name := in.sets[p.Set].name
		if seen[p.Set] || strings.HasPrefix(name, aliasPrefix) || strings.Contains(name, ".") || strings.ContainsFunc(name, unicode.IsControl) {
			name = aliasPrefix + strconv.Itoa(i+1)
		}
		labels[i], seen[p.Set] = name, true
	}
	return labels
}

// sizeHint is close enough to the size of Render(c) to save growing a large buffer many times.
func (in *Input) sizeHint(c Chunk) int {
	const precisionBytes, precisionLines = 48, 2
	size := len(in.base) + 2*precisionBytes
	for _, p := range c.Pieces {
		s := &in.sets[p.Set]
		size += len(s.options) + precisionBytes + (s.options.count()+precisionLines)*(len(setPrefix+`""+=`)+len(s.name))
	}
	return size
}

func isExtraBaseline(name []byte) bool {
	return string(name) == optScaleFactors || string(name) == optDPSPlot || string(name) == optReforgePlot
}

// withPrecision appends list to out with p in place of its own precision.
func withPrecision(out, list options, p Precision) options {
	for name, value := range list.all() {
		if !isPrecision(name) {
			out = out.add(name, value)
		}
	}
	return appendTargetError(appendIterations(out, p.Iterations), p.TargetError)
}

func appendIterations(out []byte, n int) []byte {
	return append(strconv.AppendInt(append(out, optIterations+"="...), int64(n), 10), '\n')
}

func appendTargetError(out []byte, percent float64) []byte {
	return append(strconv.AppendFloat(append(out, optTargetError+"="...), percent, 'g', -1, 64), '\n')
}
