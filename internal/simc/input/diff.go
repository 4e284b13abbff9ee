package input

import (
	"bufio"
	"bytes"
	"errors"
	"hash/maphash"
	"io"
	"maps"
	"slices"
)

// scanBufferSize is how much of a line ScanStored holds.
const scanBufferSize = 64 << 10

// A stored line has the name of its set between these.
const nameStart, nameEnd = setPrefix + `"`, `"+=`

// ErrLongName is ScanStored's error for a set whose name it cannot hold.
var ErrLongName = errors.New("a name has more than 64 KB")

// StoredLine is one option of an input's stored form. Its slices are valid only until the next.
type StoredLine struct {
	// Set is the name of the set that the option belongs to, or nil. A set's lines stand together.
	Set []byte
	// Text is the option, as [Input.Lines] has it. It is empty in the one line of a set without options.
	Text []byte
	// Rest is 0 if Text is whole. Of a very long line, Text is only the start, and Rest a hash of all of it.
	Rest uint64
}

// ScanStored gives visit each line that WriteTo wrote, until it returns false. It is for comparing inputs:
// unlike ReadStored, it checks nothing, and needs neither disk nor memory that grows with the text.
func ScanStored(r io.Reader, seed maphash.Seed, visit func(StoredLine) bool) error {
	text := bufio.NewReaderSize(r, scanBufferSize)
	var long []byte
	var own ownOptions
	for {
		raw, err := text.ReadSlice('\n')
		isLong := errors.Is(err, bufio.ErrBufferFull)
		switch {
		case isLong:
			long = append(long[:0], raw...)
			raw = long
		case errors.Is(err, io.EOF): // Every line has its end, so nothing is left.
			own.visitBare(visit)
			return nil
		case err != nil:
			return err
		case string(raw) == ownOptionsMarker:
			own.begun = true
			continue
		case own.withholds(raw):
			continue
		}
		line := StoredLine{Text: bytes.TrimSuffix(raw, lineEnd)}
		if named, inSet := bytes.CutPrefix(line.Text, []byte(nameStart)); inSet {
			var found bool
			if line.Set, line.Text, found = bytes.Cut(named, []byte(nameEnd)); !found {
				return ErrLongName
			}
		}
		if isLong {
			if line.Rest, err = hashLongLine(line.Text, text, seed); err != nil {
				return err
			}
		}
		if !visit(line) {
			return nil
		}
	}
}

// ownOptions tidies the stored form of choices and scenarios, which declares each in a line without an option
// before it gives the options. Such a line says something only if no option follows. The input's limits keep them few.
type ownOptions struct {
	begun bool
	// bare has the declarations for which no option has been seen.
	bare map[string]bool
}

// withholds reports whether a line, with its end, is a declaration.
func (o *ownOptions) withholds(line []byte) bool {
	if !o.begun {
		return false
	}
	name, option, appends := bytes.Cut(line, []byte(nameEnd))
	if appends && len(option) == len(lineEnd) {
		if o.bare == nil {
			o.bare = map[string]bool{}
		}
		o.bare[string(name)] = true
		return true
	}
	delete(o.bare, string(name))
	return false
}

func (o *ownOptions) visitBare(visit func(StoredLine) bool) {
	for _, name := range slices.Sorted(maps.Keys(o.bare)) {
		if !visit(StoredLine{Text: []byte(name + nameEnd)}) {
			return
		}
	}
}

// hashLongLine reads on to the end of a line of which start has been read.
func hashLongLine(start []byte, text *bufio.Reader, seed maphash.Seed) (uint64, error) {
	var hash maphash.Hash
	hash.SetSeed(seed)
	_, _ = hash.Write(start) // never fails
	for {
		part, err := text.ReadSlice('\n')
		_, _ = hash.Write(part)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return hash.Sum64() | 1, err
		}
	}
}

// DescribeCombination names one of a search's sets by its choices. Unlike its Name, that means the same in another sim.
func (in *Input) DescribeCombination(set int) string {
	return in.Space().Describe(in.combinations[set])
}
