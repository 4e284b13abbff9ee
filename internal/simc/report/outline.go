package report

import (
	"bufio"
	"bytes"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// maxInlineValue is the longest value that an outline holds in memory.
	maxInlineValue = 256
	// maxOutlineSize bounds an outline's memory. The objects that are outlined have a few dozen members.
	maxOutlineSize = 1 << 20
)

// outline lists the top-level members of a JSON object of any size. Its long values stay in the source, and are copied from there
// when the object is written.
func outline(source *io.SectionReader) (object, error) {
	dec := jsontext.NewDecoder(bufio.NewReaderSize(fromStart(source), writeBufferSize), lenientJSON)
	if err := readObjectStart(dec); err != nil {
		return nil, err
	}
	var o object
	for size := 0; dec.PeekKind() != '}'; {
		m, err := outlineMember(dec, source)
		if err != nil {
			return nil, err
		}
		if size += len(m.key) + maxInlineValue; size > maxOutlineSize {
			return nil, fmt.Errorf("%w: an object has over %d members", ErrTooLarge, len(o))
		}
		o = append(o, m)
	}
	return o, nil
}

func outlineMember(dec *jsontext.Decoder, source *io.SectionReader) (member, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return member{}, err
	}
	m := member{key: token.String()}
	start := nextValueOffset(dec)
	if err := dec.SkipValue(); err != nil {
		return member{}, err
	}
	value := io.NewSectionReader(source, start, dec.InputOffset()-start)
	if value.Size() > maxInlineValue {
		m.source = value
		return m, nil
	}
	m.value, err = io.ReadAll(value)
	return m, err
}

// nextValueOffset is where in its input the decoder's next value starts.
func nextValueOffset(dec *jsontext.Decoder) int64 {
	dec.PeekKind() // The buffer now reaches to the start of the value.
	unread := dec.UnreadBuffer()
	return dec.InputOffset() + int64(len(unread)-len(bytes.TrimLeft(unread, ",: \t\r\n")))
}

// fromStart returns a reader of its own, so that a report can be written more than once and concurrently.
func fromStart(source *io.SectionReader) io.Reader {
	return io.NewSectionReader(source, 0, source.Size())
}

// write streams the object. A bufio.Writer keeps its first error, so the last write reports any.
func (o object) write(out *bufio.Writer) error {
	_ = out.WriteByte('{')
	for i, m := range o {
		if i > 0 {
			_ = out.WriteByte(',')
		}
		_, err := out.Write(m.append(nil))
		switch {
		case m.source != nil:
			_, err = io.Copy(out, fromStart(m.source))
		case m.write != nil:
			err = m.write(out)
		}
		if err != nil {
			return err
		}
	}
	return out.WriteByte('}')
}

// setWriter adds or replaces a member. write produces its value, and is called only when the object is written.
func (o *object) setWriter(key string, write func(*bufio.Writer) error) {
	o.set(key, nil)
	(*o)[o.index(key)].write = write
}
