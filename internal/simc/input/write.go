package input

import (
	"bytes"
	"io"
	"iter"
)

// WriteTo writes the stored form: the base and then the sets, flat, one option a line. Read of it, with
// no limits and AllowArmory, gives the same base and sets. It is not for SimC, which would drop a set
// with a dot in its name: use Render.
func (in *Input) WriteTo(w io.Writer) (int64, error) {
	var out []byte
	for name, value := range in.base.all() {
		out = appendOption(out, name, value)
	}
	var written int64
	for next := 0; next < len(in.sets) || len(out) > 0; out = out[:0] {
		for ; next < len(in.sets) && len(out) < bufferSize; next++ {
			out = appendSet(out, in.sets[next].name, in.sets[next].options)
		}
		n, err := w.Write(out)
		written += int64(n)
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// Lines yields a set's options as a user would write them under the actor, without line ends. It reuses the slice.
func (in *Input) Lines(set int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		list := in.sets[set].options
		line := make([]byte, 0, len(list))
		for name, value := range list.all() {
			line = appendOption(line[:0], name, value)
			if !yield(line[:len(line)-1]) {
				return
			}
		}
	}
}

func appendSet(out []byte, name string, list options) []byte {
	if len(list) == 0 {
		return append(appendSetPrefix(out, name, "+="), '\n')
	}
	for option, value := range list.all() {
		// Always "+=": with "=", a name that ends in "+" would lose it.
		out = appendOption(appendSetPrefix(out, name, "+="), option, value)
	}
	return out
}

func appendSetPrefix(out []byte, name, operator string) []byte {
	return append(append(append(append(out, setPrefix+`"`...), name...), '"'), operator...)
}

// appendOption writes one option on a line of its own, because SimC would join anything after a closing quote
// to the same option.
func appendOption(out, name, value []byte) []byte {
	return append(appendText(append(appendText(out, name), '='), value), '\n')
}

// appendText quotes text that would otherwise be split, or be taken for a comment or a byte order mark.
func appendText(out, text []byte) []byte {
	if bytes.IndexByte(text, ' ') >= 0 || bytes.IndexByte(text, '\t') >= 0 || bytes.IndexByte(text, '\r') >= 0 ||
		bytes.HasPrefix(text, []byte("#")) || bytes.HasPrefix(text, []byte("\uFEFF")) {
		return append(append(append(out, '"'), text...), '"')
	}
	return append(out, text...)
}
