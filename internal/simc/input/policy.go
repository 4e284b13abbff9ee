package input

import (
	"fmt"
	"io/fs"
	"math"
	"strings"
)

// Limits bounds the time and memory that one input can take. A zero field means no limit.
type Limits struct {
	// Bytes counts the text after gzip, every included file each time it is included, and what templates add.
	Bytes int64
	// Sets counts distinct set names.
	Sets int
	// IncludeDepth is how deep includes may nest; a file that the input itself names is at depth 1.
	IncludeDepth int
}

// DefaultLimits returns limits well above what users bring.
func DefaultLimits() Limits {
	return Limits{Bytes: 256 << 20, Sets: 1_000_000, IncludeDepth: 16}
}

// The limits that follow from Limits.Bytes: a fraction of it, but never less than a minimum.
const (
	longestLinesPerInput = 16
	minLineLimit         = 16 << 20

	bytesPerToken = 16
	minTokenLimit = 1 << 20

	bytesPerTemplateByte = 4
	minTemplateLimit     = 64 << 20
)

// lineBytes bounds one line, and one option after expansion. These are held whole and copied several
// times, so they get only a share of a large limit.
func (l Limits) lineBytes() int {
	if l.Bytes == 0 {
		return math.MaxInt
	}
	return int(max(minLineLimit, l.Bytes/longestLinesPerInput))
}

// templateBytes bounds the templates that are defined at one time, because they stay in memory.
func (l Limits) templateBytes() int {
	if l.Bytes == 0 {
		return math.MaxInt
	}
	return int(max(minTemplateLimit, l.Bytes/bytesPerTemplateByte))
}

// tokens bounds the number of options, because a flood of tiny ones takes far longer to read than the
// same bytes of real input.
func (l Limits) tokens() int64 {
	if l.Bytes == 0 {
		return math.MaxInt64
	}
	return max(minTokenLimit, l.Bytes/bytesPerToken)
}

// Policy is what the operator lets an input do.
type Policy struct {
	Limits Limits
	// AllowArmory lets armory= through, which makes a node download a character.
	AllowArmory bool
	// Profiles is SimC's bundled profiles directory, the only source of includes. It may be nil.
	Profiles fs.FS
}

// Error is a refusal: the input is at fault, and sending it again will not help.
type Error struct {
	File  string // the included file at fault; empty for the input itself
	Line  int    // from 1; 0 when no one line is at fault
	Cause string
	Try   string
	// TooLarge is true if the input has more bytes or options than Limits.Bytes allows.
	TooLarge bool
}

func (e *Error) Error() string {
	var place []string
	if e.File != "" {
		place = append(place, quoteShort(e.File))
	}
	if e.Line > 0 {
		place = append(place, fmt.Sprintf("line %d", e.Line))
	}
	message := e.Cause + "; " + e.Try
	if len(place) == 0 {
		return message
	}
	return strings.Join(place, ", ") + ": " + message
}

// quoteShort makes a user's text fit for a message: short, quoted, and with no control characters.
func quoteShort[T string | []byte](text T) string {
	const maxBytes = 120
	if len(text) > maxBytes {
		return fmt.Sprintf("%q...", strings.ToValidUTF8(string(text[:maxBytes]), ""))
	}
	return fmt.Sprintf("%q", text)
}
