package standin

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

const (
	whiteSpace       = " \t\r\n"
	maxTemplateDepth = 10
	maxIncludeDepth  = 100
)

// searchPath is where SimC looks for a file to include.
var searchPath = []string{".", "..", "profiles", "../profiles"}

// option is one name=value, after templates. The name of an appending option ends in "+".
type option struct{ name, value string }

type parser struct {
	options   []option
	templates map[string]string
	depth     int
}

// parseArguments reads tokens that are already split: a command line, or the values of a set.
func parseArguments(tokens []string) ([]option, error) {
	p := parser{templates: map[string]string{}}
	err := p.tokens(tokens)
	return p.options, err
}

func (p *parser) tokens(tokens []string) error {
	for _, token := range tokens {
		if err := p.token(token); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) token(token string) (err error) {
	if token == "-" {
		text, err := io.ReadAll(os.Stdin)
		if err != nil {
			return err
		}
		return p.text(string(text))
	}
	if !strings.Contains(token, "=") {
		if token, err = p.expand(token); err != nil {
			return err
		}
	}
	name, value, ok := strings.Cut(token, "=")
	if !ok {
		return p.include(token, "Unexpected parameter '%s'. Expected format: name=value")
	}
	if value, err = p.expand(value); err != nil {
		return err
	}
	switch {
	case strings.HasPrefix(name, "$"):
		return p.define(name, value)
	case name == "input":
		return p.include(value, "Unable to open input parameter file '%s'.")
	}
	if name, err = p.expand(name); err != nil {
		return err
	}
	p.options = append(p.options, option{name, value})
	return nil
}

func (p *parser) define(name, value string) error {
	if !strings.HasPrefix(name, "$(") || !strings.HasSuffix(name, ")") {
		return simcErrorf("Variable syntax error: '%s=%s", name, value)
	}
	name, err := p.expand(name[2 : len(name)-1])
	p.templates[name] = value
	return err
}

// expand replaces templates from the right, so that an inner one names the outer.
func (p *parser) expand(s string) (string, error) {
	if strings.Count(s, "$(") > maxTemplateDepth {
		return "", simcErrorf("Nesting depth exceeded for: '%s' (max: %d)", s, maxTemplateDepth)
	}
	for before := len(s); ; {
		at := strings.LastIndex(s[:before], "$(")
		if at < 0 {
			return s, nil
		}
		name, rest, ok := strings.Cut(s[at+2:], ")")
		if !ok {
			return "", simcErrorf("Unbalanced parenthesis in template variable for: '%s'", s)
		}
		value, ok := p.templates[name]
		if !ok {
			return "", simcErrorf("Missing template variable: '%s'", name)
		}
		s, before = s[:at]+value+rest, at
	}
}

func (p *parser) include(name, missing string) error {
	if p.depth++; p.depth > maxIncludeDepth {
		return simcErrorf("File '%s' includes itself.", name)
	}
	defer func() { p.depth-- }()
	for _, dir := range searchPath {
		path := name
		if !filepath.IsAbs(name) {
			path = filepath.Join(dir, name)
		}
		if text, err := os.ReadFile(path); err == nil {
			return p.text(string(text))
		}
	}
	return simcErrorf(missing, name)
}

func (p *parser) text(text string) error {
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		line = strings.TrimLeft(strings.TrimSuffix(line, "\n"), whiteSpace)
		if strings.HasPrefix(line, "#") {
			continue
		}
		if !utf8.ValidString(line) {
			line, _ = charmap.ISO8859_1.NewDecoder().String(line) // Every byte has a meaning.
		}
		if err := p.tokens(split(line)); err != nil {
			return err
		}
	}
	return nil
}

// split cuts a line at white space outside quotes, and drops the quotes. As in
// SimC, white space right after a closing quote does not end the token.
func split(line string) []string {
	var tokens []string
	var token []byte
	quoted, plain := false, false // plain: the last byte was an unquoted part of the token
	for _, b := range []byte(line) {
		switch {
		case b == '"':
			quoted, plain = !quoted, false
		case quoted || strings.IndexByte(whiteSpace, b) < 0:
			token, plain = append(token, b), !quoted
		case plain:
			tokens, token, plain = append(tokens, string(token)), token[:0], false
		}
	}
	if len(token) > 0 {
		tokens = append(tokens, string(token))
	}
	return tokens
}
