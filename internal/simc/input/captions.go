package input

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
)

// The bounds of Captions: the text that it searches, the text that it keeps, and one line.
const (
	maxCaptionedText = 64 << 20
	maxCaptionBytes  = 512 << 10
	maxCaptionedLine = 4 << 10
)

// Caption is the name that a comment gives to the item or the talents on the line below it.
type Caption struct {
	// Value is the option's value, such as ",id=193701,bonus_id=13440".
	Value string `json:"value"`
	Name  string `json:"name"`
	// Level is an item's level. It is empty for talents.
	Level string `json:"level,omitempty"`
}

var (
	// itemComment matches the addon's "# Name (289)" and Raidbots' "# Name 289", which may go on with " - Source".
	itemComment    = regexp.MustCompile(`^# ([^#=]{1,120}?) \(?(\d{2,4})\)?(?: - .*)?$`)
	loadoutComment = regexp.MustCompile(`^# Saved Loadout: (.{1,120})$`)
	// captionedOption matches an option of the base or of a set, also one that is commented out, as the addon's bag items are.
	captionedOption = regexp.MustCompile(`^(?:# *)?(?:(?:profileset|choice)\.(?:"[^"]*"|[^="])+=)?"?(\w+)=([^"\s]+)"?$`)
)

// Captions finds the names of items and talent loadouts in the comments of an input's text, each
// once. Read drops comments, so it takes the text as submitted. It stops early in a very large one.
func Captions(text io.Reader) ([]Caption, error) {
	lines := bufio.NewReaderSize(io.LimitReader(text, maxCaptionedText), maxCaptionedLine)
	var captions []Caption
	var comment []byte
	seen := map[string]bool{}
	for room, inLongLine := maxCaptionBytes, false; room > 0; {
		line, isCut, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if isCut || inLongLine {
			line = nil
		}
		inLongLine, line = isCut, bytes.TrimSpace(line)
		if len(comment) > 0 && !seen[string(lastItem(line))] {
			if c, found := captionOf(comment, line); found && !seen[c.Value] {
				seen[c.Value], captions = true, append(captions, c)
				room -= len(c.Value) + len(c.Name)
			}
		}
		if comment = comment[:0]; bytes.HasPrefix(line, []byte("# ")) {
			comment = append(comment, line...)
		}
	}
	return captions, nil
}

// lastItem is the value of an item without a name. Raidbots repeats a few in every set, and this spares matching each again.
func lastItem(line []byte) []byte { return line[bytes.LastIndex(line, []byte("=,"))+1:] }

func captionOf(comment, line []byte) (Caption, bool) {
	option := captionedOption.FindSubmatch(line)
	if option == nil {
		return Caption{}, false
	}
	name, value := option[1], option[2]
	if loadout := loadoutComment.FindSubmatch(comment); loadout != nil && string(name) == "talents" {
		return Caption{Value: string(value), Name: string(loadout[1])}, true
	}
	if item := itemComment.FindSubmatch(comment); item != nil && bytes.Contains(value, []byte(",id=")) {
		return Caption{Value: string(value), Name: string(item[1]), Level: string(item[2])}, true
	}
	return Caption{}, false
}
