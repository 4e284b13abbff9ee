package report

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// object is a JSON object opened one level deep, to change some members and leave the others as they are.
type object []member

// member has its value in one of three forms. Only object.write knows the last two.
type member struct {
	key    string
	value  jsontext.Value
	source *io.SectionReader
	write  func(*bufio.Writer) error
}

func parseObject(data []byte) (object, error) {
	var o object
	err := json.Unmarshal(data, &o, lenientJSON)
	return o, err
}

// UnmarshalJSONFrom copies the members in order.
func (o *object) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if err := readObjectStart(dec); err != nil {
		return err
	}
	for dec.PeekKind() != '}' {
		token, err := dec.ReadToken()
		if err != nil {
			return err
		}
		key := token.String()
		value, err := dec.ReadValue()
		if err != nil {
			return err
		}
		*o = append(*o, member{key: key, value: value.Clone()})
	}
	_, err := dec.ReadToken()
	return err
}

func readObjectStart(dec *jsontext.Decoder) error {
	open, err := dec.ReadToken()
	if err == nil && open.Kind() != '{' {
		return fmt.Errorf("found %s where an object belongs", open.Kind())
	}
	return err
}

// index is the position of key, or -1.
func (o *object) index(key string) int {
	return slices.IndexFunc(*o, func(m member) bool { return m.key == key })
}

// get returns nil for a missing key.
func (o *object) get(key string) jsontext.Value {
	if i := o.index(key); i >= 0 {
		return (*o)[i].value
	}
	return nil
}

// child opens the object under key. A missing one is empty.
func (o *object) child(key string) (object, error) {
	switch i := o.index(key); {
	case i < 0:
		return nil, nil
	case (*o)[i].source != nil:
		return outline((*o)[i].source)
	default:
		return parseObject((*o)[i].value)
	}
}

// set replaces a member in its place, or adds it at the end.
func (o *object) set(key string, value jsontext.Value) {
	if i := o.index(key); i >= 0 {
		(*o)[i] = member{key: key, value: value}
		return
	}
	*o = append(*o, member{key: key, value: value})
}

// setAfter is set, but a new member goes behind the member named previous.
func (o *object) setAfter(previous, key string, value jsontext.Value) {
	if o.index(key) < 0 {
		*o = slices.Insert(*o, o.index(previous)+1, member{key: key})
	}
	o.set(key, value)
}

// setFloat keeps SimC's text where the value is the same.
func (o *object) setFloat(key string, f float64) {
	if old, err := strconv.ParseFloat(string(o.get(key)), 64); err == nil && old == f {
		return
	}
	o.set(key, floatText(f))
}

// floatText writes a whole number with a fraction, as SimC does.
func floatText(f float64) jsontext.Value {
	text := jsontext.AppendFloat(nil, f, 64)
	if !bytes.ContainsAny(text, ".e") {
		text = append(text, ".0"...)
	}
	return text
}

func (o *object) without(key string) object {
	return slices.DeleteFunc(slices.Clone(*o), func(m member) bool { return m.key == key })
}

func (o object) bytes() []byte {
	size := len("{}")
	for _, m := range o {
		size += len(m.key) + len(m.value) + len(`"":,`)
	}
	dst := append(make([]byte, 0, size), '{')
	for i, m := range o {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = m.append(dst)
	}
	return append(dst, '}')
}

func (m member) append(dst []byte) []byte {
	return append(append(appendString(dst, m.key), ':'), m.value...)
}

func array(objects []object) jsontext.Value {
	return arrayOf(objects, object.bytes)
}

func arrayOf[T any](items []T, encode func(T) []byte) jsontext.Value {
	dst := []byte{'['}
	for i, item := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, encode(item)...)
	}
	return append(dst, ']')
}

func appendString(dst []byte, s string) []byte {
	// The only error is invalid UTF-8, which AppendQuote has by then replaced with U+FFFD.
	dst, _ = jsontext.AppendQuote(dst, s)
	return dst
}
