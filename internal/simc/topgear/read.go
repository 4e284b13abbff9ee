package topgear

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/charmap"

	"github.com/simfleet/simfleet/internal/simc/input"
)

const (
	// MaxExportBytes is many times the size of an export with a full bank and an action list.
	MaxExportBytes = 1 << 20
	// maxOptionBytes bounds one item or loadout, which is repeated in every pair that it is part of.
	maxOptionBytes = 1 << 10
	// maxItems bounds the time for trying every pair.
	maxItems = 1500
)

// source is a section of an export that lists items.
type source struct {
	heading string
	// suffix ends the names of its items, where the player does not own them yet.
	suffix string
}

var (
	bags         = source{heading: "Gear from Bags"}
	weeklyReward = source{"Weekly Reward Choices", " [weekly]"}
	// sources are in the order in which one of two identical items is preferred.
	sources = []source{bags, {"Linked gear", " [linked]"}, {"Merchant items", " [merchant]"}, weeklyReward}
)

const (
	versionComment = "SimC Addon "
	loadoutCaption = "Saved Loadout:"
)

var (
	// token is one option of a line, by SimC's rule for quotes.
	token = regexp.MustCompile(`(?:"[^"]*"|[^\s"])+`)
	// colourCode is what a terminal leaves in text that is copied from it.
	colourCode = regexp.MustCompile("\x1b\\[[0-9;]*m")
)

// Read finds what the export in r offers. Text that is no export offers nothing.
func Read(r io.Reader) (*Export, error) {
	decoded, err := input.Text(r)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(decoded, MaxExportBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > MaxExportBytes {
		return nil, &input.Error{
			Cause: "the input is larger than the limit of " + humanize.IBytes(MaxExportBytes) + " for Top Gear",
			Try:   "send one export of the SimulationCraft addon, without sets",
		}
	}
	s := scanner{worn: map[string]string{}, captions: map[string]string{}}
	for line := range bytes.Lines(text) {
		s.line++
		if err := s.scan(clean(string(line))); err != nil {
			return nil, err
		}
	}
	return s.export(), nil
}

// clean undoes what saving or pasting does to a line. Package input does so for options, but skips comments.
func clean(line string) string {
	if !utf8.ValidString(line) {
		line, _ = charmap.ISO8859_1.NewDecoder().String(line) // every byte is a character in it
	}
	if strings.Contains(line, "\x1b") {
		line = colourCode.ReplaceAllString(line, "")
	}
	return strings.Trim(strings.Map(func(c rune) rune {
		switch {
		case unicode.IsSpace(c):
			return ' '
		case unicode.Is(unicode.Cf, c):
			return -1
		}
		return c
	}, line), " `")
}

// scanner collects an export line by line.
type scanner struct {
	line int
	// section is the zero source outside the sections that list items.
	section source
	// caption is the comment above the current line.
	caption string
	// hasVersion says that the addon's header has been seen, and pastCharacter that options now go to another actor.
	hasVersion, pastCharacter bool

	// worn has the value of each slot, and captions the last caption of each value.
	worn, captions map[string]string
	offered        []Item
}

func (s *scanner) scan(line string) error {
	if !strings.HasPrefix(line, "#") {
		for _, option := range token.FindAllString(line, -1) {
			if err := s.wear(strings.ReplaceAll(option, `"`, "")); err != nil {
				return err
			}
		}
		if line != "" { // some editors double the line ends
			s.caption = ""
		}
		return nil
	}
	comment := strings.TrimLeft(line, "# ")
	name, value, _ := strings.Cut(comment, "=")
	switch slots := slotsNamed(name); {
	case len(slots) == 1 && value != "":
		return s.offer(slots[0], value)
	case name == "upgrade_levels": // the addon's debug output, between an item and its caption
		return nil
	case strings.HasPrefix(line, "###"):
		s.section = source{}
		if n := slices.IndexFunc(sources, func(known source) bool { return strings.EqualFold(known.heading, comment) }); n >= 0 {
			s.section = sources[n]
		}
		comment = ""
	case strings.HasPrefix(comment, versionComment):
		if s.hasVersion {
			return &input.Error{Line: s.line, Cause: "a second export begins here, and Top Gear is for one character", Try: "run each export by itself"}
		}
		s.hasVersion, comment = true, ""
	}
	s.caption = comment
	return nil
}

// wear notes an option that is in force.
func (s *scanner) wear(option string) error {
	name, value, isOption := strings.Cut(option, "=")
	s.pastCharacter = s.pastCharacter || name == "copy" || (name == "enemy" && len(s.worn) > 0)
	name, appends := strings.CutSuffix(name, "+")
	slots := slotsNamed(name)
	if !isOption || len(slots) != 1 || s.pastCharacter {
		return nil
	}
	if appends {
		value, s.caption = s.worn[slots[0]]+value, s.captions[s.worn[slots[0]]]
	}
	if len(value) > maxOptionBytes {
		return &input.Error{Line: s.line, Cause: fmt.Sprintf("%s is longer than the limit of %s for Top Gear", name, humanize.IBytes(maxOptionBytes)), Try: "shorten it"}
	}
	s.worn[slots[0]] = value
	s.keepCaption(value, s.caption)
	return nil
}

// offer notes an option in a comment. Outside the addon's own places, it is one that the user has switched off.
func (s *scanner) offer(slot, value string) error {
	caption, isLoadout := strings.CutPrefix(s.caption, loadoutCaption)
	item := newItem(slot, value, s.section)
	if slot == talents {
		item.source = bags
	}
	if item.source == (source{}) || (slot == talents && !isLoadout) {
		s.caption = ""
		return nil
	}
	if len(value) > maxOptionBytes || strings.ContainsFunc(value, func(c rune) bool { return strings.ContainsRune(` "$`, c) || !unicode.IsPrint(c) }) {
		return &input.Error{Line: s.line, Cause: fmt.Sprintf("%.60q is not as the addon writes it", slot+"="+value), Try: "export it again, or remove the line"}
	}
	if len(s.offered) == maxItems {
		return &input.Error{Line: s.line, Cause: fmt.Sprintf("the export lists more than the limit of %s items", humanize.Comma(maxItems)), Try: "remove those that cannot win"}
	}
	s.offered = append(s.offered, item)
	s.keepCaption(value, caption)
	return nil
}

func (s *scanner) keepCaption(value, caption string) {
	if caption != "" {
		s.captions[value] = caption
	}
	s.caption = ""
}

// export sorts what was found into groups, and names each distinct item.
func (s *scanner) export() *Export {
	slices.SortStableFunc(s.offered, func(a, b Item) int { return slices.Index(sources, a.source) - slices.Index(sources, b.source) })
	e, names := &Export{}, namer{emptyHand: 1}
	for _, name := range groupNames {
		group, slots, seen := Group{Name: name}, slotsOf(name), map[string]bool{}
		for _, slot := range slots {
			worn := newItem(slot, s.worn[slot], source{})
			if worn.value != "" && slot == talents {
				worn.Name = names.name(worn, "the active loadout")
			} else if worn.value != "" {
				worn.Name = names.name(worn, s.captions[worn.value])
			}
			group.Worn, seen[worn.identity()] = append(group.Worn, worn), true
		}
		for _, item := range s.offered {
			if slices.Contains(slots, item.Slot) && !seen[item.identity()] {
				item.Name = names.name(item, s.captions[item.value])
				group.Offered, seen[item.identity()] = append(group.Offered, item), true
			}
		}
		// An export does not say which weapons take both hands, so any other weapon may need the off hand empty.
		if name == offHand && s.worn[offHand] != "" && len(e.Groups) > 0 && e.Groups[len(e.Groups)-1].Name == mainHand {
			group.Offered = append(group.Offered, Item{Name: emptyHand, Slot: offHand})
		}
		if len(group.Offered) > 0 {
			e.Groups = append(e.Groups, group)
		}
	}
	return e
}

// Comments returns comments from which Read gets the same items and names, given the export's options.
// They are for a copy of the export that has lost its own, as one with inlined includes has.
func (e *Export) Comments() string {
	var text strings.Builder
	for _, group := range e.Groups {
		// A worn item is listed as a bag item to give it its name. Being identical, it is not offered.
		for _, item := range slices.Concat(group.Worn, group.Offered) {
			heading, caption := item.source.heading, strings.Replace(item.Name, item.source.suffix, "", 1)
			if heading == "" {
				heading = bags.heading
			}
			if item.Slot == talents {
				caption = loadoutCaption + " " + caption
			}
			if item.value != "" && !strings.ContainsAny(item.value, " $") {
				fmt.Fprintf(&text, "### %s\n# %s\n# %s=%s\n", heading, caption, item.Slot, item.value)
			}
		}
	}
	return text.String()
}
