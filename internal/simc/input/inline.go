package input

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// Inline makes an input independent of the user's disk. It looks for each include in dir, beside the
// including file and in the working directory, and leaves one that it does not find for the server.
// An input that names no local file comes back byte for byte, also when it is gzipped or faulty, unless
// it cannot be read to its end.
//
// Inline guards nothing and reads any file that the input names: call it only on the user's own machine.
func Inline(r io.Reader, dir string, l Limits) ([]byte, error) {
	n := &inliner{parser: newParser(l), dir: dir, found: map[lookup]*includedFile{}}
	raw, err := io.ReadAll(n.bounded(r))
	if err != nil {
		return nil, err
	}
	if l.Bytes > 0 && int64(len(raw)) > l.Bytes {
		return nil, n.charge(len(raw))
	}
	if err := n.stream(bytes.NewReader(raw), n.baseToken); err != nil {
		return nil, err
	}
	switch {
	case !n.inlined:
		return raw, nil
	case n.fault != nil:
		return nil, n.fault
	}
	for _, notice := range n.notices {
		n.out = appendNoticeMarker(n.out, notice)
	}
	return n.out, nil
}

// inliner copies tokens to out, with local files in place of their includes. Tokens of the
// base keep their templates, which a bundled profile may use or define.
type inliner struct {
	parser
	dir   string
	found map[lookup]*includedFile // nil for a name that is no local file

	out []byte
	// outFile and outLine are where the last line of out came from, and lineStart is its offset in out.
	outFile            string
	outLine, lineStart int

	inlined       bool
	leftForServer bool // an include of the base was left for the server
	// fault is the first syntax error. It is reported here only if files were inlined, since the faulty
	// token may then not reach the server.
	fault error
}

type lookup struct{ from, name string }

func (n *inliner) baseToken(token []byte) error {
	st, err := n.interpret(baseScope, token)
	switch {
	case err != nil && n.exhausted():
		return err
	case err != nil:
		if !n.leftForServer {
			n.noteFault(err)
		}
	case st.kind == optionStatement && bytes.HasPrefix(st.name, []byte(setPrefix)):
		return n.setOption(st)
	case st.kind == bareInclude || st.kind == inputInclude:
		file, err := n.find(string(st.value))
		if err != nil {
			return err
		}
		if file != nil {
			return n.include(baseScope, st.kind, file, n.baseToken)
		}
		n.leftForServer = true
	}
	n.write("", "", token)
	return nil
}

// write adds a token to out: as it is, or else as a value of the named set. It keeps the user's lines where it can,
// and adds a marker where it cannot.
func (n *inliner) write(set, operator string, token []byte) {
	const maxJoinedLine = 4 << 10
	switch end := len(n.out) - 1; {
	case n.file == n.outFile && n.line == n.outLine+1:
		n.lineStart = len(n.out)
	case n.file == n.outFile && n.line == n.outLine && end > 0 && n.out[end-1] != '"' && end-n.lineStart < maxJoinedLine:
		n.out[end] = ' '
	default:
		n.out = appendLineMarker(n.out, n.fileName(), n.line)
		n.lineStart = len(n.out)
	}
	n.outFile, n.outLine = n.file, n.line
	if set != "" {
		n.out = appendSetPrefix(n.out, set, operator)
	}
	// Quotes also keep the server from repairing what the user had quoted.
	if needsQuotes(token) || !isPlain(token) || bytes.ContainsAny(token, "`~") {
		n.out = append(append(append(n.out, '"'), token...), '"')
	} else {
		n.out = append(n.out, token...)
	}
	n.out = append(n.out, '\n')
}

func pair(name, value []byte) []byte { return slices.Concat(name, []byte{'='}, value) }

func (n *inliner) noteFault(err error) {
	if n.fault == nil {
		n.fault = err
	}
}

// setOption writes a set's value expanded, because the base's templates would apply to it otherwise.
func (n *inliner) setOption(st statement) error {
	name, appends, err := n.setName(st.name)
	if err != nil {
		n.noteFault(err)
		return nil
	}
	scope := string(name)
	if !appends {
		n.forgetTemplates(scope)
		n.write(scope, "=", nil)
	}
	size := len(n.out)
	if err := n.setToken(scope, st.value); err != nil {
		return err
	}
	if appends && len(n.out) == size {
		n.write(scope, "+=", nil)
	}
	return nil
}

func (n *inliner) setToken(scope string, token []byte) error {
	st, err := n.interpret(scope, token)
	switch {
	case err != nil && n.exhausted():
		return err
	case err != nil:
		n.noteFault(err)
		return nil
	case st.kind == noStatement:
		return nil
	case st.kind == optionStatement:
		n.write(scope, "+=", pair(st.name, st.value))
		return nil
	}
	file, err := n.find(string(st.value))
	switch {
	case err != nil:
		return err
	case file != nil:
		return n.include(scope, st.kind, file, func(token []byte) error {
			if err := n.charge(len(setPrefix) + len(scope)); err != nil {
				return err
			}
			return n.setToken(scope, token)
		})
	case st.kind == inputInclude:
		n.write(scope, "+=", pair([]byte("input"), st.value))
	default:
		n.write(scope, "+=", st.value)
	}
	return nil
}

// find returns nil if name is no regular file in any of the places searched.
func (n *inliner) find(name string) (*includedFile, error) {
	key := lookup{n.file, name}
	if file, known := n.found[key]; known {
		return file, nil
	}
	if err := n.charge(includeCost); err != nil {
		return nil, err
	}
	paths := []string{name}
	if !filepath.IsAbs(name) {
		paths = []string{filepath.Join(n.dir, name), filepath.Join(filepath.Dir(n.file), name), name}
	}
	n.found[key] = nil
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			file, err := n.loadFile(path)
			n.found[key], n.inlined = file, true
			return file, err
		}
	}
	return nil, nil
}

func (n *inliner) loadFile(path string) (*includedFile, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, n.refuse(fmt.Sprintf("cannot include a file: %v", err), "check its permissions")
	}
	defer func() { _ = f.Close() }()
	return n.load(path, f)
}
