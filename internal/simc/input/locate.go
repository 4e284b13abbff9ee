package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// maxErrorWords is how many words of an error are looked for.
const maxErrorWords = 8

// errorWord matches the forms in which SimC's errors repeat the input: quoted, as name=value, or alone after the
// last colon. It also matches an actor's name, only to skip it: that says whose line is wrong, but not which.
var errorWord = regexp.MustCompile(`(?:Actor|Player) '[^']*'|\B'([^']+)'|(\w+=[^\s']*\w)|: ([^\s']*\w)\.?$`)

// Location is a line of an input.
type Location struct {
	// Line counts from 1 in the text that was submitted.
	Line int
	// Description names the user's own file and line, which differ from Line if includes were inlined, and quotes it.
	Description string
}

// Locate finds the line of an input's text that an error of SimC's is about: the first that holds the most telling
// of the error's words. It skips comments, and the lines of sets unless inSets. The Location is zero if no line fits.
//
// It reads text once, and searches only the first bufferSize bytes of each line. The caller bounds
// the length of text.
func Locate(text io.Reader, simcError string, inSets bool) (Location, error) {
	words := errorWords(simcError)
	lines := bufio.NewReaderSize(text, bufferSize)
	var found Location
	var file string
	var lower []byte
	best, perfect := 0, 1<<len(words)-1
	for number, userLine := 1, 1; best < perfect; number, userLine = number+1, userLine+1 {
		line, err := lines.ReadSlice('\n')
		line = bytes.TrimSpace(line)
		if markedFile, markedLine, ok := parseLineMarker(line); ok {
			file, userLine = markedFile, markedLine-1
		}
		if len(line) > 0 && line[0] != '#' && (inSets || !bytes.HasPrefix(line, []byte(setPrefix))) {
			lower = appendLower(lower[:0], line)
			if score := scoreLine(lower, words); score > best {
				best, found = score, Location{number, fmt.Sprintf("%s: %s", place(file, userLine), quoteShort(line))}
			}
		}
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = lines.ReadSlice('\n')
		}
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return Location{}, err
		}
	}
	return found, nil
}

// errorWords returns the words of the input that an error repeats, in lower case. SimC goes from the general to
// the particular, so each is more telling than those before it.
func errorWords(simcError string) [][]byte {
	first, _, _ := strings.Cut(simcError, "\n")
	var words [][]byte
	for _, match := range errorWord.FindAllSubmatch([]byte(first), -1) {
		if word := appendLower(nil, slices.Concat(match[1:]...)); len(word) > 0 {
			words = append(words, word)
		}
	}
	return words[max(0, len(words)-maxErrorWords):]
}

// scoreLine has a bit for each word that the line holds, so that a word outweighs all those before it.
func scoreLine(line []byte, words [][]byte) (score int) {
	for i, word := range words {
		if holdsWord(line, word) {
			score |= 1 << i
		}
	}
	return score
}

// holdsWord reports whether word occurs in line other than as part of a longer word.
func holdsWord(line, word []byte) bool {
	inWord := func(c byte) bool { return c == '_' || 'a' <= c && c <= 'z' || '0' <= c && c <= '9' }
	joined := func(at int) bool { return at > 0 && at < len(line) && inWord(line[at-1]) && inWord(line[at]) }
	for from := 0; ; from++ {
		at := bytes.Index(line[from:], word)
		if at < 0 {
			return false
		}
		if from += at; !joined(from) && !joined(from+len(word)) {
			return true
		}
	}
}

// appendLower appends text with its ASCII letters in lower case.
func appendLower(out, text []byte) []byte {
	for _, c := range text {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		out = append(out, c)
	}
	return out
}
