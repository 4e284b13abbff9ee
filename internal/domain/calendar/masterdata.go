package calendar

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/hcl/v2"
)

// masterData is a master_data block: events that the game publishes as JSON.
type masterData struct {
	origin
	where   hcl.Range
	zone    *time.Location
	refresh time.Duration
}

// origin is a file, or else a URL.
type origin struct {
	// name is the file's path, or the URL without the parts that may hold a secret.
	name string
	url  string
}

// masterEntry is an event in master data.
type masterEntry struct {
	Name  string `json:"name"`
	Kind  string `json:"kind"`
	Start string `json:"start"`
	End   string `json:"end"`
}

// masterEvents is what was decoded from one source of master data.
type masterEvents struct {
	events []Event
	// skipped are the kinds that the calendar does not define. A game lists
	// many events that bring no rush.
	skipped []string
}

func (m masterData) decode(raw []byte, kinds map[string]kind) (masterEvents, error) {
	text, err := decodeText(raw, m.name)
	if err != nil {
		return masterEvents{}, err
	}
	at := func(offset int64, err error) error {
		return fmt.Errorf("%s:%d: %w", m.name, 1+bytes.Count(text[:offset], []byte("\n")), err)
	}
	var items []json.RawMessage
	err = json.Unmarshal(text, &items)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return masterEvents{}, at(max(syntax.Offset-1, 0), fmt.Errorf("this is not JSON: %w", err))
	}
	if err != nil || items == nil {
		return masterEvents{}, at(0, errors.New(`master data must be a list, like [{"name": …, "kind": …, "start": …}]`))
	}
	var found masterEvents
	offset := bytes.IndexByte(text, '[') + 1
	for _, item := range items {
		offset += bytes.Index(text[offset:], item)
		if err := found.add(item, kinds, m.zone); err != nil {
			return masterEvents{}, at(int64(offset), err)
		}
		offset += len(item)
	}
	return found, nil
}

func (l *masterEvents) add(item json.RawMessage, kinds map[string]kind, zone *time.Location) error {
	var e masterEntry
	// Unmarshal fills in what it can, so the kind is known even if another key has the wrong type.
	err := json.Unmarshal(item, &e)
	k, wanted := kinds[e.Kind]
	if e.Kind != "" && !wanted {
		l.skipped = append(l.skipped, e.Kind)
		return nil
	}
	if err != nil || e.Kind == "" || e.Start == "" {
		return errors.New("an event needs kind and start, and may have name and end, all as strings")
	}
	start, err := ParseTime(e.Start, zone)
	if err != nil {
		return err
	}
	event := k.event(cmp.Or(e.Name, e.Kind), start)
	if e.End == "" && k.duration == 0 {
		return fmt.Errorf("the event has no end, and the kind %q has no duration: set either", e.Kind)
	}
	if e.End != "" {
		if event.End, err = ParseTime(e.End, zone); err != nil {
			return err
		}
	}
	if !event.End.After(start) {
		return errEndsFirst
	}
	l.events = append(l.events, event)
	return nil
}
