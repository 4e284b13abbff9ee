// Package terminal escapes users' text, so that it cannot send commands to a terminal.
package terminal

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable makes users' text safe for one line of a terminal. Control characters, line separators and marks
// that reorder text become Go escapes such as \x1b, and invalid UTF-8 becomes U+FFFD.
func Printable(text string) string {
	var b strings.Builder
	b.Grow(len(text))
	for _, r := range text {
		if unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
