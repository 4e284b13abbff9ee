package cli

import (
	"io"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/simfleet/simfleet/internal/support/terminal"
)

// betweenBreaks matches the text between tabs and line breaks, which are the only
// control characters that commands print.
var betweenBreaks = regexp.MustCompile(`[^\t\n]+`)

// safeWriter wraps every command's stdout and stderr, and escapes control characters
// so that users' text cannot send commands to a terminal. It lets tabs and line breaks
// through: text that must stay in its line or column also needs terminal.Printable.
type safeWriter struct {
	// raw is for the progress bar, which draws with control characters.
	raw io.Writer

	mu sync.Mutex
	// partial is the start of a character that a write has cut in two.
	partial string
}

func (o *safeWriter) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	text := o.partial + string(p)
	end := len(text)
	for i := max(end-utf8.UTFMax+1, 0); i < end; i++ {
		if !utf8.FullRuneInString(text[i:]) {
			end = i
		}
	}
	text, o.partial = text[:end], text[end:]
	// The JSON encoder does not escape DEL, and Printable's \x7f is not valid JSON.
	// This escape suits both JSON and text.
	text = strings.ReplaceAll(text, "\x7f", `\u007f`)
	if _, err := io.WriteString(o.raw, betweenBreaks.ReplaceAllStringFunc(text, terminal.Printable)); err != nil {
		return 0, err
	}
	return len(p), nil
}
