package calendar

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

const defaultRefresh = 5 * time.Minute

// document is what a calendar's file says.
type document struct {
	declared   Calendar
	kinds      map[string]kind
	masterData []masterData
	// zone is nil if the file names none.
	zone *time.Location
}

// parse reads a calendar, but not its master data. Errors name the file and the line.
func parse(raw []byte, filename string) (document, error) {
	doc := document{kinds: map[string]kind{}}
	text, err := decodeText(raw, filename)
	if err != nil {
		return doc, err
	}
	// A file is empty for a moment while it is saved, which must not call off every event.
	if len(bytes.TrimSpace(text)) == 0 {
		return doc, fmt.Errorf("%s:1: the file is empty: for a calendar without events, leave a comment in it", filename)
	}
	file, diags := hclsyntax.ParseConfig(text, filename, hcl.InitialPos)
	if diags.HasErrors() {
		return doc, errors.Join(diags.Errs()...)
	}
	schema := schemaOf("time_zone")
	for _, blockType := range []string{"kind", "recurring", "event", "master_data"} {
		schema.Blocks = append(schema.Blocks, hcl.BlockHeaderSchema{Type: blockType, LabelNames: []string{"name"}})
	}
	content, diags := file.Body.Content(schema)
	optional(block{attributes: content.Attributes, diags: &diags}, "time_zone", &doc.zone, Zone)

	// Kinds come first, and their mistakes alone are reported, because every event depends on one.
	for _, b := range content.Blocks.OfType("kind") {
		doc.addKind(openBlock(b, &diags, "nodes", "lead", "duration"))
	}
	if diags.HasErrors() {
		return doc, errors.Join(diags.Errs()...)
	}
	for _, b := range content.Blocks {
		switch b.Type {
		case "recurring":
			doc.addRecurring(openBlock(b, &diags, "kind", "nodes", "lead", "duration", "time_zone", "cron"))
		case "event":
			doc.addEvent(openBlock(b, &diags, "kind", "nodes", "lead", "duration", "time_zone", "start", "end"))
		case "master_data":
			doc.addMasterData(openBlock(b, &diags, "time_zone", "file", "url", "refresh"), filepath.Dir(filename))
		}
	}
	return doc, errors.Join(diags.Errs()...)
}

func (d *document) addKind(b block) {
	if _, taken := d.kinds[b.name]; taken {
		b.fail("Duplicate kind", fmt.Sprintf("there is already a kind %q", b.name))
	}
	if !b.has("nodes") {
		b.fail("Missing nodes", "say how many nodes an event of this kind needs")
	}
	d.kinds[b.name] = kind{}.withOverrides(b)
}

// withOverrides returns the kind with the nodes, lead and duration that the block sets.
func (k kind) withOverrides(b block) kind {
	optional(b, "nodes", &k.nodes, parseNodes)
	optional(b, "lead", &k.lead, durationAtLeast(0))
	optional(b, "duration", &k.duration, durationAtLeast(time.Second))
	return k
}

func (d *document) kindOf(b block) kind {
	var k kind
	required(b, "kind", &k, func(name string) (kind, error) {
		k, ok := d.kinds[name]
		if !ok {
			return k, fmt.Errorf("there is no kind block %q; the kinds are %q", name, slices.Sorted(maps.Keys(d.kinds)))
		}
		return k, nil
	})
	return k.withOverrides(b)
}

func (d *document) zoneOf(b block) *time.Location {
	zone := d.zone
	optional(b, "time_zone", &zone, Zone)
	return zone
}

func (d *document) addRecurring(b block) {
	r := recurrence{kind: d.kindOf(b), name: b.name, zone: d.zoneOf(b)}
	required(b, "cron", &r.cron, parseCron)
	switch {
	case b.failed():
	case r.zone == nil:
		b.fail("Missing time zone", errNoZone.Error())
	case r.duration == 0:
		b.fail("Missing duration", "set duration here or in the kind")
	default:
		d.declared.recurring = append(d.declared.recurring, r)
	}
}

func (d *document) addEvent(b block) {
	k, zone := d.kindOf(b), d.zoneOf(b)
	if b.failed() {
		return
	}
	inZone := func(text string) (time.Time, error) { return ParseTime(text, zone) }
	var start time.Time
	required(b, "start", &start, inZone)
	e := k.event(b.name, start)
	optional(b, "end", &e.End, inZone)
	switch {
	case b.failed():
	case b.has("end") && b.has("duration"):
		b.fail("Two ends", "set end or duration, not both")
	case !b.has("end") && k.duration == 0:
		b.fail("Missing end", "set end, or a duration here or in the kind")
	case !e.End.After(e.Start):
		b.failAttribute("end", errEndsFirst)
	default:
		d.declared.dated = append(d.declared.dated, e)
	}
}

var errEndsFirst = errors.New("the end must come after the start; a date alone means 00:00")

func (d *document) addMasterData(b block, dir string) {
	m := masterData{where: b.where, zone: d.zoneOf(b), refresh: defaultRefresh}
	optional(b, "refresh", &m.refresh, durationAtLeast(time.Second))
	optional(b, "url", &m.origin, func(text string) (origin, error) {
		u, err := url.Parse(text)
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return origin{}, errors.New("it must be an address that starts with https:// or http://")
		}
		return origin{name: u.Scheme + "://" + u.Host + u.Path, url: text}, nil
	})
	optional(b, "file", &m.origin, func(path string) (origin, error) {
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		return origin{name: path}, nil
	})
	if b.has("file") == b.has("url") {
		b.fail("Invalid master data", "set either file or url")
	}
	d.masterData = append(d.masterData, m)
}
