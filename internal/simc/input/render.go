package input

import (
	"bytes"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const (
	// aliasPrefix starts the label of a piece that cannot go by its set's name.
	aliasPrefix = "simfleet#"
	// maxLabel bounds the memory that a chunk's labels and its report take, whatever the sets are called.
	maxLabel = 1 << 10
)

// Unchanged is the Set of a piece that runs the base itself in a scenario. Such a piece must have a Precision.
const Unchanged = -1

// Piece is one run of one set. A chunk may hold several pieces of the same set.
type Piece struct {
	Set int
	// Scenario is the index of the fight, if the input has [Input.Scenarios]. The set's options follow the scenario's.
	Scenario int
	// Precision, unless zero, replaces both the sim's and the set's own.
	Precision Precision
	// Continues marks a further run of the work that the piece before it began. They count together or not at all.
	Continues bool
}

// Chunk describes one SimC process.
type Chunk struct {
	// Baseline asks for a full baseline, with any scale factors and plots. Otherwise it is as cheap as can be.
	Baseline bool
	// Precision, unless zero, replaces the input's. A set's own still wins.
	Precision Precision
	Pieces    []Piece
	// Actors, if there are any, are all that the chunk runs, each for the iterations of Precision. See [Input.Actors].
	Actors []int
	// Scenario is the index of the fight of the Actors, if the input has [Input.Scenarios].
	Scenario int
	// Brief leaves abilities, buffs, resources and enemies out of the report.
	Brief bool
	// Part, unless nil, makes the baseline one of several runs whose reports will be
	// pooled. Such a chunk has no pieces. Part turns the precision that the input
	// gives a plot into that of this run, as Precision is for the base.
	Part func(whole Precision) Precision
}

// Expect is what a chunk's report must hold for one piece.
type Expect struct {
	// Label is the piece's name in the report, unique within the chunk.
	Label string
	// Precision is what the engine must reach, with defaults filled in; zero if it cannot be known.
	Precision Precision
}

// Render returns what RenderTo writes. The text may be as large as the whole input.
func (in *Input) Render(c Chunk) []byte {
	var out bytes.Buffer
	_ = in.RenderTo(&out, c) // the only error is that of Err
	return out.Bytes()
}

// RenderTo writes the text that SimC runs for c: flat options only, all of which the guard has seen.
func (in *Input) RenderTo(w io.Writer, c Chunk) error {
	l, out := in.layOut(c), newOutput(in, w)
	if len(c.Actors) > 0 {
		in.renderActors(out, c)
		out.write(c.reportOptions())
		return out.finish()
	}
	metrics, asSet := &in.facts.metrics, c.Baseline && in.RunsBaselineAsSet()
	out.write(metrics.levelOption())
	out.write(l.preamble())
	base := in.base.reader(0, &in.readFailure)
	if in.scenarios != nil {
		out.writeOptions(&base, 0, nil, func(name []byte) bool { return !in.yieldsToScenario(name) })
	}
	out.writeOptions(&base, 0, nil, func(name []byte) bool {
		return (!l.inPlace && isPrecision(name)) || (!c.Baseline && isExtraBaseline(name)) || metrics.replaces(name) || in.yieldsToScenario(name)
	})
	out.write(c.reportOptions())
	if c.Part != nil {
		out.write(in.partOptions(c.Part))
	}
	if len(c.Pieces) > 0 || asSet {
		out.write(metrics.leadingOption())
	}
	if asSet {
		out.write(baselineSet(l.stated.effective()))
	}
	var prefix, lines []byte
	for i, label := range in.labels(c) {
		piece := c.Pieces[i]
		prefix, lines = appendSetPrefix(prefix[:0], label, "+="), lines[:0]
		if in.scenarios != nil {
			out.writeScenario(in.scenarios[piece.Scenario], prefix)
		}
		if precision, mustState := l.piece(piece); mustState {
			l.writeSet(out, piece.Set, prefix, isPrecision)
			lines = appendIterations(append(lines, prefix...), precision.Iterations)
			lines = appendTargetError(append(lines, prefix...), precision.TargetError)
		} else if !l.writeSet(out, piece.Set, prefix, nil) {
			lines = append(append(lines, prefix...), '\n')
		}
		out.write(lines)
	}
	return out.finish()
}

// reportOptions follow the base, so that they override its own.
func (c Chunk) reportOptions() []byte {
	if c.Brief {
		return []byte("report_details=0\n")
	}
	return nil
}

// Expect returns what the report of Render(c) must hold, one entry for each piece, in order.
func (in *Input) Expect(c Chunk) []Expect {
	l := in.layOut(c)
	expects := make([]Expect, len(c.Pieces))
	for i, label := range in.labels(c) {
		expects[i] = Expect{Label: label, Precision: l.expected(c.Pieces[i])}
	}
	return expects
}

// Precisions yields the precisions of Expect(c), without holding its labels.
func (in *Input) Precisions(c Chunk) iter.Seq[Precision] {
	return func(yield func(Precision) bool) {
		l := in.layOut(c)
		for _, piece := range c.Pieces {
			if !yield(l.expected(piece)) {
				return
			}
		}
	}
}

// layout decides where in a chunk's input the precision options are written.
//
// SimC inserts a set's options at the end of the first actor, so a base option after a second actor overrides
// them. Moving the base's precision to the top, above every actor, lets each set's own take effect.
type layout struct {
	in       *Input
	options  tableReader
	baseline bool
	stated   statedPrecision // the sim's precision
	// inPlace leaves the base's precision where the user put it, so that the same value wins as when SimC runs the
	// whole input. It is false whenever the caller gives a precision, which must take effect.
	inPlace bool
}

func (in *Input) layOut(c Chunk) *layout {
	l := &layout{in: in, options: in.options.reader(readAhead, &in.readFailure), baseline: c.Baseline, stated: in.facts.stated}
	if c.Precision != (Precision{}) {
		l.stated.Precision = c.Precision
		return l
	}
	named := slices.ContainsFunc(c.Pieces, func(p Piece) bool { return p.Precision != (Precision{}) })
	l.inPlace = !named && (c.Baseline || slices.ContainsFunc(c.Pieces, l.clashes))
	return l
}

// writeSet is output.writeOptions for a set. A combination has no options to skip, since choices may not hold any.
func (l *layout) writeSet(out *output, set int, prefix []byte, skip func(name []byte) bool) (wrote bool) {
	if set == Unchanged {
		return false
	}
	if l.in.choices == nil {
		return out.writeOptions(&l.options, set, prefix, skip)
	}
	for line := range l.in.choices.lines(l.in.combinations[set]) {
		out.write(prefix)
		out.write(line)
		wrote = true
	}
	return wrote
}

// preamble returns the options that stand above the base.
func (l *layout) preamble() []byte {
	var out []byte
	if !l.in.has(hasArmory) {
		// By default SimC downloads an item that it does not know.
		out = append(out, "item_db_source=local\n"...)
	}
	switch {
	case l.inPlace:
	case l.baseline:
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
	return out
}

// clashes reports whether a piece's set and the base both give iterations, or both give target_error.
func (l *layout) clashes(p Piece) bool {
	if l.in.setTraits[p.Set]&hasPrecision == 0 {
		return false
	}
	own, _ := statedPrecision{}.with(&l.options, p.Set)
	return (own.hasIterations && l.stated.hasIterations) || (own.hasTargetError && l.stated.hasTargetError)
}

// expected returns the precision that the engine must reach for a piece, or zero if the base may override it.
func (l *layout) expected(p Piece) Precision {
	precision, mustState := l.piece(p)
	if l.inPlace && l.in.facts.latePrecision && (mustState || l.clashes(p)) {
		return Precision{}
	}
	return precision
}

// piece returns a piece's precision, and whether that must be written into the set in place of the set's own.
func (l *layout) piece(p Piece) (precision Precision, mustState bool) {
	if p.Precision != (Precision{}) {
		return statedPrecision{Precision: p.Precision}.effective(), true
	}
	stated := l.stated
	if l.in.setTraits[p.Set]&(hasPrecision|hasScaleFactors) != 0 {
		var ok bool
		if stated, ok = stated.with(&l.options, p.Set); !ok {
			return Precision{}, false // SimC rejects the set, in its own words.
		}
	}
	// Taking scale factors out of the base would loosen the default error.
	losesDefault := !l.baseline && stated.scaleFactors && stated.usesDefaultError()
	return stated.effective(), !l.inPlace || losesDefault
}

// labels yields the name under which SimC runs each piece: the set's own, or else an alias. SimC drops a set
// whose name has a dot and merges sets of the same name, and a control character would break up its progress
// lines and messages.
func (in *Input) labels(c Chunk) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		names := in.names.reader(readAhead, &in.readFailure)
		seen := make([]uint64, in.Len()/64+1) // a bit for each set
		for i, p := range c.Pieces {
			if p.Set == Unchanged {
				if !yield(i, aliasPrefix+strconv.Itoa(i+1)) {
					return
				}
				continue
			}
			word, bit := &seen[p.Set/64], uint64(1)<<(p.Set%64)
			var name string
			switch {
			case *word&bit != 0:
			case in.choices != nil:
				name = combinationName(p.Set)
			default:
				if from, to := names.bounds(p.Set); to-from <= maxLabel {
					name = string(names.read(from, to))
				}
			}
			*word |= bit
			if name == "" || strings.HasPrefix(name, aliasPrefix) || strings.Contains(name, ".") || strings.ContainsFunc(name, unicode.IsControl) {
				name = aliasPrefix + strconv.Itoa(i+1)
			}
			if !yield(i, name) {
				return
			}
		}
	}
}

func isExtraBaseline(name []byte) bool {
	return string(name) == optScaleFactors || string(name) == optDPSPlot || string(name) == optReforgePlot
}

func appendIterations(out []byte, n int) []byte {
	return append(strconv.AppendInt(append(out, optIterations+"="...), int64(n), 10), '\n')
}

func appendTargetError(out []byte, percent float64) []byte {
	return append(strconv.AppendFloat(append(out, optTargetError+"="...), percent, 'g', -1, 64), '\n')
}
