package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/charmap"
)

// parser is the part of SimC's grammar that Read and Inline share: lines, tokens, templates and the
// nesting of includes, all under the limits.
type parser struct {
	limits  Limits
	charged int64 // of limits.Bytes
	tokens  int64

	file  string
	line  int
	depth int

	// templates holds a table for the base, under the empty name, and for each set that defines any.
	templates map[string]map[string]string
	// templateBytes is about the memory that templates holds.
	templateBytes int
	notices       []string

	// stored is true for the flat form, which was repaired when it was accepted and must be read as it is.
	stored bool
	// sawOwnOptions says that the line ownOptionsMarker has been read.
	sawOwnOptions bool
	// repaired and repairedCharacters have the repairs that the user has been told of.
	repaired           map[string]bool
	repairedCharacters map[repairedCharacter]bool
}

// tokenFunc receives a token, which is valid only during the call.
type tokenFunc func(token []byte) error

func newParser(limits Limits) parser {
	return parser{
		limits: limits, templates: map[string]map[string]string{},
		repaired: map[string]bool{}, repairedCharacters: map[repairedCharacter]bool{},
	}
}

// refuse returns an error at the current line. try is the advice to the user.
func (p *parser) refuse(cause, try string) *Error {
	return &Error{File: p.file, Line: p.line, Cause: cause, Try: try}
}

const (
	// bufferSize is how many bytes are read or written at a time.
	bufferSize  = 64 << 10
	maxNotices  = 100
	trySmaller  = "split it into several sims, or ask the operator to raise the limit"
	tryLineEnds = "save the input with LF or CRLF line ends"
)

// notice records a warning for the user, once, and up to maxNotices of them.
func (p *parser) notice(text string) {
	switch {
	case len(p.notices) > maxNotices || slices.Contains(p.notices, text):
	case len(p.notices) == maxNotices:
		p.notices = append(p.notices, "further notices about the input are not shown")
	default:
		p.notices = append(p.notices, text)
	}
}

// charge counts n bytes against the limit. Callers charge before they allocate.
func (p *parser) charge(n int) error {
	p.charged += int64(n)
	if p.exhausted() {
		return p.tooLarge(fmt.Sprintf("the input is larger than the limit of %s after gzip, templates and includes", humanize.IBytes(uint64(p.limits.Bytes))))
	}
	return nil
}

func (p *parser) exhausted() bool { return p.limits.Bytes > 0 && p.charged > p.limits.Bytes }

// tooLarge returns a refusal that a higher Limits.Bytes would lift.
func (p *parser) tooLarge(cause string) *Error {
	refusal := p.refuse(cause, trySmaller)
	refusal.TooLarge = true
	return refusal
}

func (p *parser) tooLong() *Error {
	return p.refuse(
		fmt.Sprintf("a line or an expanded option is longer than the limit of %s", humanize.IBytes(uint64(p.limits.lineBytes()))),
		"put each option on its own line, and check the templates")
}

// stream passes every token of an input to each, holding only a block of whole lines at a time.
func (p *parser) stream(r io.Reader, each tokenFunc) error {
	text, err := Text(r)
	if err != nil {
		return err
	}
	blocks := bufio.NewScanner(text)
	longest := p.limits.lineBytes()
	if p.limits.Bytes > 0 {
		longest = min(longest, int(p.limits.Bytes)+1)
	}
	blocks.Buffer(make([]byte, bufferSize), longest)
	searched := 0 // bytes known to hold no line end, so that a long line is not searched again and again
	blocks.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := len(data)
		if !atEOF {
			last := bytes.LastIndexByte(data[searched:], '\n')
			if last < 0 {
				searched = len(data)
				return 0, nil, nil
			}
			end = searched + last + 1
		}
		searched = 0
		if end == 0 {
			return 0, nil, nil
		}
		return end, data[:end], nil
	})
	// After a failed read the last line may be incomplete, so it must not be parsed.
	for blocks.Scan() && blocks.Err() == nil {
		if err := p.lines(blocks.Bytes(), each); err != nil {
			return err
		}
	}
	if errors.Is(blocks.Err(), bufio.ErrTooLong) {
		p.line++
		if longest < p.limits.lineBytes() {
			return p.charge(longest)
		}
		return p.tooLong()
	}
	return blocks.Err()
}

// lines passes every token of text to each.
func (p *parser) lines(text []byte, each tokenFunc) error {
	var scratch []byte
	for len(text) > 0 {
		end := 1
		if text[0] != '\n' {
			if end = bytes.IndexByte(text, '\n') + 1; end == 0 {
				end = len(text)
			}
		}
		line := text[:end]
		text = text[end:]
		p.line++
		err := p.charge(end)
		if err != nil {
			return err
		}
		for len(line) > 0 && isSpace(line[0]) {
			line = line[1:]
		}
		if len(line) == 0 {
			continue
		}
		if line[0] == '#' {
			if err := p.comment(line); err != nil {
				return err
			}
			continue
		}
		// SimC would keep the CR of a CRLF after an open quote, and so read the same file in two ways.
		line = bytes.TrimRight(line, "\r\n")
		if bytes.IndexByte(line, 0) >= 0 {
			return p.holdsNUL()
		}
		if !utf8.Valid(line) {
			if line, err = charmap.ISO8859_1.NewDecoder().Bytes(line); err != nil {
				return err
			}
		}
		if !p.stored {
			line = p.repair(line)
		}
		if len(line) > 0 && line[0] == '#' {
			err = p.comment(line)
		} else {
			scratch, err = p.split(line, scratch, each)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// comment checks a line that starts with "#".
func (p *parser) comment(line []byte) error {
	switch {
	case bytes.IndexByte(bytes.TrimRight(line, " \t\r\n"), '\r') < 0:
		p.sawOwnOptions = p.sawOwnOptions || string(line) == ownOptionsMarker
		p.followMarker(line)
		return nil
	case bytes.IndexByte(line, 0) >= 0:
		return p.holdsNUL()
	}
	return p.refuse("a comment ends in a bare CR, so SimC would skip the text after it", tryLineEnds)
}

func (p *parser) holdsNUL() *Error {
	return p.refuse("the line holds a NUL byte, which usually means that the text was saved as UTF-16 without a byte order mark", "save the input as UTF-8 text")
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }

func isText(c byte) bool { return !isSpace(c) }

// split cuts a line into tokens at white space outside quotes, and returns scratch for reuse. As in SimC,
// white space directly after a closing quote does not end a token: name="A B" level=80 is one option.
func (p *parser) split(line, scratch []byte, each tokenFunc) ([]byte, error) {
	token := scratch[:0]
	for len(line) > 0 {
		n := 0
		for n < len(line) && (line[n] > '"' || (line[n] != '"' && !isSpace(line[n]))) {
			n++
		}
		token = append(token, line[:n]...)
		if n == len(line) {
			break
		}
		stop := line[n]
		line = line[n+1:]
		switch {
		case stop == '"':
			var quoted []byte
			quoted, line, _ = bytes.Cut(line, []byte{'"'})
			if len(line) > 0 && line[0] == '\r' && slices.ContainsFunc(line, isText) {
				return nil, p.refuse("a line ends in a quote and a bare CR, so SimC would join the next line to it", tryLineEnds)
			}
			p.noticeQuoteTraps(token, quoted, line)
			token = append(token, quoted...)
		case stop == '\r' && len(line) > 0 && line[0] == '#':
			return nil, p.refuse("a line ends in a bare CR, so SimC would not see the comment after it", tryLineEnds)
		case n > 0:
			if err := p.emit(token, each); err != nil {
				return nil, err
			}
			token = token[:0]
		}
	}
	if len(token) == 0 {
		return token, nil
	}
	return token, p.emit(token, each)
}

func (p *parser) emit(token []byte, each tokenFunc) error {
	if p.tokens++; p.tokens > p.limits.tokens() {
		return p.tooLarge(fmt.Sprintf("the input has more than the limit of %s options", humanize.Comma(p.limits.tokens())))
	}
	return each(token)
}

// noticeQuoteTraps warns about two surprises in SimC's quoting: text after a closing quote joins the same
// option, and a quoted name still ends at its first "=".
func (p *parser) noticeQuoteTraps(before, quoted, after []byte) {
	switch {
	case len(after) == 0 || len(p.notices) > maxNotices:
	case isSpace(after[0]):
		if slices.ContainsFunc(after, isText) {
			p.notice(fmt.Sprintf("SimC joins what follows the quoted text %s to the same option; put it on its own line", quoteShort(quoted)))
		}
	case after[0] == '=' || bytes.HasPrefix(after, []byte("+=")):
		if bytes.IndexByte(quoted, '=') >= 0 && bytes.IndexByte(before, '=') < 0 {
			p.notice(fmt.Sprintf("the name %s ends at its first \"=\", even inside quotes; rename it", quoteShort(quoted)))
		}
	}
}
