package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

const (
	// includeCost is charged against the byte limit for each include, so that the limit also bounds includes of
	// tiny files.
	includeCost = 64
	// baseNameTemplate is the template in which SimC keeps the name of the file that input= is reading.
	baseNameTemplate = "current_base_name"
)

// includedFile is the decoded text of a file. It is kept, because thousands of sets may name one file.
type includedFile struct {
	path string
	text []byte
}

// load reads an included file. It stops just past the byte limit, and leaves it to lines to refuse the file.
func (p *parser) load(path string, r io.Reader) (*includedFile, error) {
	var text []byte
	decoded, err := Text(r)
	if err == nil {
		text, err = io.ReadAll(p.bounded(decoded))
	}
	if refusal, ok := errors.AsType[*Error](err); ok {
		refusal.File = path
	}
	return &includedFile{path, text}, err
}

// bounded ends r one byte past what is left of the limit.
func (p *parser) bounded(r io.Reader) io.Reader {
	if p.limits.Bytes == 0 {
		return r
	}
	return io.LimitReader(r, p.limits.Bytes-p.charged+1)
}

// include passes every token of file to each. SimC defines the template current_base_name while it reads a
// file for input=. That definition goes to each as a token too, so that Inline writes it out like any other.
func (p *parser) include(scope string, kind statementKind, file *includedFile, each tokenFunc) error {
	if p.limits.IncludeDepth > 0 && p.depth >= p.limits.IncludeDepth {
		return p.refuse(fmt.Sprintf("includes nest deeper than the limit of %d", p.limits.IncludeDepth), "check whether a file includes itself")
	}
	if err := p.charge(includeCost); err != nil {
		return err
	}
	setBaseName := func(name string) error { return each([]byte("$(" + baseNameTemplate + ")=" + name)) }
	outerName, restore := p.templates[scope][baseNameTemplate]
	if kind == inputInclude {
		name, _, _ := strings.Cut(path.Base(file.path), ".")
		if err := setBaseName(name); err != nil {
			return err
		}
	}

	outerFile, outerLine := p.file, p.line
	p.file, p.line = file.path, 0
	p.depth++
	err := p.lines(file.text, each)
	p.depth--
	p.file, p.line = outerFile, outerLine

	if err == nil && kind == inputInclude && restore {
		return setBaseName(outerName)
	}
	return err
}

// bundledProfiles finds files among SimC's bundled profiles. A user's path is only ever compared with a listing
// of the regular files there, so neither ".." nor a link can lead outside.
type bundledProfiles struct {
	profiles fs.FS
	listing  []string
	loaded   map[string]*includedFile
}

// find returns nil if no bundled profile goes by that name.
func (b *bundledProfiles) find(p *parser, name string) (*includedFile, error) {
	if b.profiles == nil {
		return nil, nil
	}
	if b.loaded == nil {
		if err := b.list(); err != nil {
			return nil, fmt.Errorf("list SimC's bundled profiles: %w", err)
		}
	}
	// SimC is run from its root or from engine/, and people write paths from either.
	name = path.Clean(name)
	for _, prefix := range []string{"../profiles/", "profiles/"} {
		name = strings.TrimPrefix(name, prefix)
	}
	if file := b.loaded[name]; file != nil {
		return file, nil
	}
	at := slices.Index(b.listing, name)
	if at < 0 {
		at = slices.IndexFunc(b.listing, func(listed string) bool { return strings.HasSuffix(listed, "/"+name) })
	}
	if at < 0 {
		return nil, nil
	}
	content, err := fs.ReadFile(b.profiles, b.listing[at])
	if err != nil {
		return nil, fmt.Errorf("read a bundled profile: %w", err)
	}
	b.loaded[name], err = p.load(b.listing[at], bytes.NewReader(content))
	return b.loaded[name], err
}

func (b *bundledProfiles) list() error {
	b.loaded = map[string]*includedFile{}
	return fs.WalkDir(b.profiles, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			b.listing = append(b.listing, path)
		}
		return err
	})
}
