package report

import (
	"errors"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// ErrTooLarge means that a report needs more memory than its reader allows.
var ErrTooLarge = errors.New("the SimC report needs too much memory")

// About how many bytes of memory each kept item takes, apart from its text.
const (
	itemOverhead   = 256
	playerOverhead = 1024
	metricOverhead = 64
)

// budget is the memory that is left for what [Read] keeps. What it skips, which is most of a report, is free.
type budget struct{ left int64 }

func (b *budget) spend(bytes int) error {
	if b.left -= int64(bytes); b.left < 0 {
		return ErrTooLarge
	}
	return nil
}

// decode reads a whole report into doc, and stops with ErrTooLarge once the budget is spent.
func (b *budget) decode(r io.Reader, doc *document) error {
	// Parsing a set's entry may for a moment take many times its size.
	const valueShare = 16
	source := &boundedLookahead{source: r, limit: b.left / valueShare}
	source.decoder = jsontext.NewDecoder(source, lenientJSON)
	if err := json.UnmarshalDecode(source.decoder, doc, lenientJSON, json.WithUnmarshalers(b.unmarshalers())); err != nil {
		return err
	}
	if _, err := source.decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.Join(errors.New("something follows its end"), err)
	}
	return nil
}

// unmarshalers charge for each type in a document of which there can be many, or which can be long.
func (b *budget) unmarshalers() *json.Unmarshalers {
	return json.JoinUnmarshalers(
		chargeText(b, func(raw jsontext.Value, v *jsontext.Value) error { *v = raw.Clone(); return nil }),
		chargeText(b, func(raw jsontext.Value, v *string) error { return json.Unmarshal(raw, v, lenientJSON) }),
		chargeText(b, func(raw jsontext.Value, v *Cancelled) error { return json.Unmarshal(raw, v, lenientJSON) }),
		chargeText(b, func(raw jsontext.Value, v *Log) error { return errors.Join(b.spend(len(raw)), v.UnmarshalJSON(raw)) }),
		json.UnmarshalFromFunc(func(*jsontext.Decoder, *player) error {
			if err := b.spend(playerOverhead); err != nil {
				return err
			}
			return errors.ErrUnsupported // The default decoding goes on, and streams.
		}),
	)
}

// chargeText charges for a value's text before it is parsed.
func chargeText[T any](b *budget, parse func(jsontext.Value, *T) error) *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(dec *jsontext.Decoder, v *T) error {
		raw, err := dec.ReadValue()
		if err != nil {
			return err
		}
		if err := b.spend(len(raw) + itemOverhead); err != nil {
			return err
		}
		return parse(raw, v)
	})
}

// boundedLookahead keeps a decoder from buffering more than limit bytes of one token or value.
type boundedLookahead struct {
	source      io.Reader
	decoder     *jsontext.Decoder
	read, limit int64
}

func (l *boundedLookahead) Read(p []byte) (int, error) {
	if l.read-l.decoder.InputOffset() > l.limit {
		return 0, ErrTooLarge
	}
	n, err := l.source.Read(p)
	l.read += int64(n)
	return n, err
}
