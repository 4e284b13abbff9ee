package input

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
)

// statement is what one token means once its templates are expanded.
type statement struct {
	kind        statementKind
	name, value []byte
}

type statementKind int

const (
	noStatement     statementKind = iota // a template's definition, or a template that holds nothing
	optionStatement                      // name=value
	bareInclude                          // a token without "="; value is the path
	inputInclude                         // input=value
)

const (
	// baseScope stands for the base where a set's name is expected. No set has an empty name.
	baseScope = ""
	setPrefix = "profileset."

	// maxTemplates is how many templates SimC expands in one name or value.
	maxTemplates = 10
	// templateCost and tableCost are charged against the byte limit for the memory that a template and a table of
	// templates take beyond their text.
	templateCost = 64
	tableCost    = 256
)

var templateOpen = []byte("$(")

// interpret parses one token of the base or of a set, and records it if it defines a template. SimC parses
// each value of a set a second time, as a token with the set's own table of templates.
//
// A returned option is fully expanded, so it can be written out and read again unchanged. The exception is the
// value of a profileset option, which has yet to be parsed that second time.
func (p *parser) interpret(scope string, token []byte) (statement, error) {
	if string(token) == "-" {
		return statement{}, p.refuse(`"-" makes SimC read its standard input`, "remove it")
	}
	var err error
	if bytes.IndexByte(token, '=') < 0 {
		if token, err = p.expand(scope, token); err != nil || len(token) == 0 {
			return statement{}, err
		}
	}
	name, value, isPair := bytes.Cut(token, []byte{'='})
	if !isPair {
		return statement{kind: bareInclude, value: token}, nil
	}
	if value, err = p.expand(scope, value); err != nil {
		return statement{}, err
	}
	switch {
	case len(name) == 0:
		return statement{}, p.refuse(fmt.Sprintf("%s has no name before its \"=\"", quoteShort(token)), "write name=value with no space around the \"=\"")
	case name[0] == '$':
		return statement{}, p.definition(scope, name, value)
	case string(name) == "input":
		return statement{kind: inputInclude, value: value}, nil
	}
	if name, err = p.expand(scope, name); err != nil {
		return statement{}, err
	}
	parsedAgain := scope == baseScope && bytes.HasPrefix(name, []byte(setPrefix))
	switch {
	case string(name) == "input" || bytes.IndexByte(name, '=') >= 0:
		return statement{}, p.refuse(fmt.Sprintf("a template turns an option's name into %s", quoteShort(name)), "write the option without the template")
	case bytes.Contains(name, templateOpen) || (!parsedAgain && bytes.Contains(value, templateOpen)):
		return statement{}, p.refuse(fmt.Sprintf("%s still holds \"$(\" after its templates are expanded", quoteShort(name)), "write the option without the template")
	}
	return statement{optionStatement, name, value}, nil
}

// setName takes apart profileset.NAME and profileset.NAME+. Unlike in SimC, NAME may hold dots.
func (p *parser) setName(option []byte) (name []byte, appends bool, err error) {
	name, appends = bytes.CutSuffix(option[len(setPrefix):], []byte{'+'})
	if len(name) == 0 {
		return nil, false, p.refuse("a set has no name", "write profileset.NAME=option=value")
	}
	return name, appends, nil
}

func (p *parser) definition(scope string, name, value []byte) error {
	if len(name) < 3 || name[1] != '(' || name[len(name)-1] != ')' {
		return p.refuse(fmt.Sprintf("%s is not a template's name", quoteShort(name)), "define a template as $(name)=value")
	}
	name, err := p.expand(scope, name[2:len(name)-1])
	if err != nil {
		return err
	}
	return p.define(scope, string(name), string(value))
}

func (p *parser) define(scope, name, value string) error {
	table := p.templates[scope]
	cost := 0
	if table == nil {
		table, cost = map[string]string{}, tableCost
		p.templates[scope] = table
		p.templateBytes += len(scope)
	}
	old, known := table[name]
	if !known {
		cost += templateCost
		p.templateBytes += len(name)
	}
	table[name] = value
	p.templateBytes += cost + len(value) - len(old)
	if err := p.charge(cost); err != nil {
		return err
	}
	if limit := p.limits.templateBytes(); p.templateBytes > limit {
		return p.refuse(fmt.Sprintf("the templates hold more than the limit of %s", humanize.IBytes(uint64(limit))), trySmaller)
	}
	return nil
}

// forgetTemplates drops the templates of a set that is being redefined.
func (p *parser) forgetTemplates(scope string) {
	table := p.templates[scope]
	if table == nil {
		return
	}
	p.templateBytes -= tableCost + len(scope)
	for name, value := range table {
		p.templateBytes -= templateCost + len(name) + len(value)
	}
	delete(p.templates, scope)
}

// expand replaces templates from right to left, which is how they nest, and does not search the text
// that it puts in. It never writes to text.
func (p *parser) expand(scope string, text []byte) ([]byte, error) {
	var starts []int
	for from := 0; ; {
		at := bytes.Index(text[from:], templateOpen)
		if at < 0 {
			break
		}
		if len(starts) == maxTemplates {
			return nil, p.refuse(fmt.Sprintf("%s holds more than the %d templates that SimC allows", quoteShort(text), maxTemplates), "combine some of them in another template")
		}
		starts = append(starts, from+at)
		from += at + len(templateOpen)
	}
	for _, start := range slices.Backward(starts) {
		name, rest, closed := bytes.Cut(text[start+len(templateOpen):], []byte{')'})
		if !closed {
			return nil, p.refuse(fmt.Sprintf("a template in %s is not closed", quoteShort(text)), `add the missing ")"`)
		}
		value, known := p.templates[scope][string(name)]
		if !known {
			return nil, p.refuse(fmt.Sprintf("the template %s is not defined", quoteShort(name)), "define it above its first use, as $(name)=value")
		}
		size := start + len(value) + len(rest)
		if err := p.charge(max(0, size-len(text))); err != nil {
			return nil, err
		}
		if size > p.limits.lineBytes() {
			return nil, p.tooLong()
		}
		text = append(append(append(make([]byte, 0, size), text[:start]...), value...), rest...)
	}
	return text, nil
}
