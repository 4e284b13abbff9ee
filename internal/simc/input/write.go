package input

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"iter"
)

// WriteTo writes the stored form: the base and then the sets, flat, one option a line. ReadStored gives the
// same base and sets back. It is not for SimC, which would drop a set with a dot in its name: use Render.
func (in *Input) WriteTo(w io.Writer) (int64, error) {
	out := newOutput(in, w)
	base, names := in.base.reader(0, &in.readFailure), in.names.reader(readAhead, &in.readFailure)
	options := in.options.reader(readAhead, &in.readFailure)
	out.writeOptions(&base, 0, nil, nil)
	var prefix []byte
	for set := range in.Len() {
		// Always "+=": with "=", a name that ends in "+" would lose it.
		prefix = appendSetPrefix(prefix[:0], string(names.read(names.bounds(set))), "+=")
		if !out.writeOptions(&options, set, prefix, nil) {
			out.write(append(prefix, '\n'))
		}
	}
	if in.choices != nil {
		out.writeChoices(in.choices)
	}
	if in.scenarios != nil {
		out.writeScenarios(in.scenarios)
	}
	return out.written, out.finish()
}

// output writes the text of an input.
type output struct {
	in      *Input
	w       *bufio.Writer
	written int64
}

func newOutput(in *Input, w io.Writer) *output { return &output{in: in, w: bufio.NewWriter(w)} }

func (o *output) write(text []byte) {
	n, _ := o.w.Write(text) // finish reports a failure
	o.written += int64(n)
}

// writeOptions copies an entry's options, each after prefix, and reports whether it wrote any. It leaves out
// those whose name is accepted by skip, which may be nil.
func (o *output) writeOptions(from *tableReader, entry int, prefix []byte, skip func(name []byte) bool) (wrote bool) {
	skipping := false
	for part := range from.lineParts(entry) {
		if part.first && skip != nil {
			name, _, _ := bytes.Cut(part.text, []byte{'='})
			skipping = skip(name)
		}
		if skipping {
			continue
		}
		if part.first {
			o.write(prefix)
		}
		o.write(part.text)
		wrote = true
	}
	return wrote
}

func (o *output) finish() error { return cmp.Or(o.w.Flush(), o.in.Err()) }

// Lines yields a set's options as a user would write them under the actor, without line ends. A slice must not
// be changed, and is valid only until the next.
func (in *Input) Lines(set int) iter.Seq[[]byte] {
	if in.choices == nil {
		return in.lines(&in.options, set)
	}
	return func(yield func([]byte) bool) {
		for line := range in.choices.lines(in.combinations[set]) {
			if end := len(line) - 1; !yield(line[:end:end]) {
				return
			}
		}
	}
}

// BaseLines is like Lines, for the base.
func (in *Input) BaseLines() iter.Seq[[]byte] { return in.lines(&in.base, 0) }

func (in *Input) lines(t *table, entry int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		reader := t.reader(0, &in.readFailure)
		var long []byte
		for part := range reader.lineParts(entry) {
			line := part.text
			if !part.first || !part.last() {
				long = append(long, part.text...)
				if !part.last() {
					continue
				}
				line, long = long, long[:0]
			}
			if end := len(line) - 1; !yield(line[:end:end]) {
				return
			}
		}
	}
}

// As literals in the calls, these could cost an allocation for each option.
var equalsSign, lineEnd, quoteMark = []byte{'='}, []byte{'\n'}, []byte{'"'}

// writeOption writes what appendOption appends, without a copy of an option that may be very long.
func (t *table) writeOption(name, value []byte) {
	t.writeText(name)
	t.write(equalsSign)
	t.writeText(value)
	t.write(lineEnd)
}

func (t *table) writeText(text []byte) {
	if !needsQuotes(text) {
		t.write(text)
		return
	}
	t.write(quoteMark)
	t.write(text)
	t.write(quoteMark)
}

func appendSetPrefix(out []byte, name, operator string) []byte {
	return append(append(append(append(out, setPrefix+`"`...), name...), '"'), operator...)
}

// appendOption writes one option on a line of its own, because SimC would join anything after a closing quote
// to the same option.
func appendOption(out, name, value []byte) []byte {
	return append(appendText(append(appendText(out, name), '='), value), '\n')
}

func appendText(out, text []byte) []byte {
	if needsQuotes(text) {
		return append(append(append(out, '"'), text...), '"')
	}
	return append(out, text...)
}

// needsQuotes reports whether text would otherwise be split, or be taken for a comment or a byte order mark.
func needsQuotes(text []byte) bool {
	return bytes.IndexByte(text, ' ') >= 0 || bytes.IndexByte(text, '\t') >= 0 || bytes.IndexByte(text, '\r') >= 0 ||
		bytes.HasPrefix(text, []byte("#")) || bytes.HasPrefix(text, []byte("\uFEFF"))
}
