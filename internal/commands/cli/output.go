package cli

import (
	"io"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/simfleet/simfleet/internal/support/terminal"
)

// inLine is the text between the only control characters that our own output has.
var inLine = regexp.MustCompile(`[^\t\n]+`)

// output stands between every command and its stdout or stderr, so that no
// message, log or help text can carry users' control characters to a terminal.
// It passes tabs and line breaks: text that must keep to its line or column
// also needs terminal.Printable.
type output struct {
	// raw is for the progress bar, which draws with control characters.
	raw io.Writer

	mu sync.Mutex
	// partial is the start of a character that a write has cut in two.
	partial string
}

func (o *output) Write(p []byte) (int, error) {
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
	// JSON leaves DEL as it is, and does not know the escape that Printable would give it.
	text = strings.ReplaceAll(text, "\x7f", `\u007f`)
	if _, err := io.WriteString(o.raw, inLine.ReplaceAllStringFunc(text, terminal.Printable)); err != nil {
		return 0, err
	}
	return len(p), nil
}
