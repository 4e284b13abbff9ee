package input

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Chats, word processors and web pages change the text that passes through them. This file undoes the changes
// that SimC would refuse or misread. Text inside straight quotes always stays as it is.

const (
	curlyQuotes = "“”„"
	// invisibles are the zero-width space, the word joiner, the marks of direction, the soft hyphen, and the
	// byte order mark that is left where two files were joined.
	invisibles = "\u200b\u2060\u200e\u200f\u00ad\ufeff"
	escape     = 0x1b
)

// colourCode is what follows the escape in a terminal's code for a colour.
var colourCode = regexp.MustCompile(`^\[[0-9;]{0,32}m`)

// fenceLine is a line that only opens or closes a Markdown code block, and may name its language.
var fenceLine = regexp.MustCompile("^(```+|~~~+)[ \t]*[A-Za-z]*[ \t]*$")

// repair returns a line of valid UTF-8 as it was before it was pasted. It never writes to line.
func (p *parser) repair(line []byte) []byte {
	if !isPlain(line) {
		line = bytes.Trim(p.repairCharacters(p.straightenQuotes(line)), " \t")
	}
	return p.removeFence(line)
}

// isPlain reports whether text is ASCII without colour codes.
func isPlain(text []byte) bool {
	for _, c := range text {
		if c >= utf8.RuneSelf || c == escape {
			return false
		}
	}
	return true
}

// noticeRepair tells the user of the first repair of each kind.
func (p *parser) noticeRepair(what string) {
	if p.repaired[what] {
		return
	}
	p.repaired[what] = true
	p.notice(fmt.Sprintf("%s, first on %s", what, place(p.fileName(), p.line)))
}

// removeFence takes away the marks of a Markdown code block. Chats also allow them on the same line as the code.
func (p *parser) removeFence(line []byte) []byte {
	if len(line) == 0 || (line[0] != '`' && line[0] != '~' && line[len(line)-1] != '`') {
		return line
	}
	const fence = "```"
	var code []byte
	switch {
	case fenceLine.Match(line):
	case line[0] == '`', bytes.HasSuffix(line, []byte(fence)):
		code = bytes.Trim(line, "` \t")
	default:
		return line
	}
	p.noticeRepair("ignored the marks of a code block")
	return code
}

// straightenQuotes replaces curly quotes that stand where SimC needs straight ones. One without a partner is text.
func (p *parser) straightenQuotes(line []byte) []byte {
	const anyQuote = `"` + curlyQuotes
	if !bytes.ContainsAny(line, curlyQuotes) {
		return line
	}
	out := make([]byte, 0, len(line))
	for {
		before, opening, rest := cutAny(line, anyQuote)
		quoted, closing, after := cutAny(rest, anyQuote)
		if opening == '"' && bytes.IndexByte(rest, '"') >= 0 {
			quoted, closing, after = cutAny(rest, `"`)
		}
		if closing == 0 {
			return append(out, line...)
		}
		if opening != '"' || closing != '"' {
			p.noticeRepair("read curly quotes as straight ones")
		}
		out = append(append(append(append(out, before...), '"'), quoted...), '"')
		line = after
	}
}

// cutAny cuts text around the first of chars. found is 0 if it holds none.
func cutAny(text []byte, chars string) (before []byte, found rune, after []byte) {
	at := bytes.IndexAny(text, chars)
	if at < 0 {
		return text, 0, nil
	}
	found, size := utf8.DecodeRune(text[at:])
	return text[:at], found, text[at+size:]
}

// repairCharacters removes invisible characters and colour codes, and replaces the spaces that SimC does not know with plain ones.
func (p *parser) repairCharacters(line []byte) []byte {
	out := make([]byte, 0, len(line))
	var quoted, inValue bool
	var previous rune
	for len(line) > 0 {
		c, size := utf8.DecodeRune(line)
		line = line[size:]
		switch {
		case c == '"':
			quoted = !quoted
		case !quoted && c == escape && colourCode.Match(line):
			line = line[bytes.IndexByte(line, 'm')+1:]
			p.noticeRepair("ignored a terminal's colour codes")
			continue
		case quoted || c < utf8.RuneSelf:
		case strings.ContainsRune(invisibles, c):
			p.noticeCharacter("ignored the invisible character %U", c)
			continue
		case !unicode.IsSpace(c):
		case joinsWords(previous, line, inValue):
			p.noticeCharacter("SimC takes the no-break or other special space %U for part of a name or value", c)
		default:
			p.noticeCharacter("read the no-break or other special space %U as a plain space", c)
			c = ' '
		}
		inValue = c == '=' || inValue && (quoted || (c != ' ' && c != '\t'))
		out, previous = utf8.AppendRune(out, c), c
	}
	return out
}

// noticeCharacter is noticeRepair for one character, and is cheap for a line that has millions of them.
func (p *parser) noticeCharacter(format string, c rune) {
	if key := (repairedCharacter{format, c}); !p.repairedCharacters[key] {
		p.repairedCharacters[key] = true
		p.noticeRepair(fmt.Sprintf(format, c))
	}
}

type repairedCharacter struct {
	format string
	c      rune
}

// joinsWords reports whether a special space stands between two words of one name or value, as in enemy=Big Boss.
// SimC accepts that, and would not with a plain space. After a value, a word with "=" is the next option.
func joinsWords(previous rune, rest []byte, inValue bool) bool {
	inWord := func(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }
	if next, _ := utf8.DecodeRune(rest); !inWord(previous) || !inWord(next) {
		return false
	}
	if end := bytes.IndexFunc(rest, unicode.IsSpace); end >= 0 {
		rest = rest[:end]
	}
	return !inValue || bytes.IndexByte(rest, '=') < 0
}
