package merger

import (
	"hash/maphash"
	"iter"

	"github.com/go-json-experiment/json/jsontext"
)

// maxKeptLineBytes is how much text a lineTable holds. Beyond that it reads the sets' options a second time.
const maxKeptLineBytes = 512 << 10

// lineTable numbers the distinct option lines of a block's sets, in order of first use. Its JSON is the list of them.
type lineTable struct {
	numbers map[lineHash]int
	sets    []iter.Seq[[]byte]
	// kept has the lines, as long as textBytes is within maxKeptLineBytes.
	kept      []string
	textBytes int
}

// lineHash has 128 bits, so two lines never share one in practice.
type lineHash [2]uint64

var lineSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func hashLine(line []byte) lineHash {
	return lineHash{maphash.Bytes(lineSeeds[0], line), maphash.Bytes(lineSeeds[1], line)}
}

// add returns the numbers of one set's lines.
func (t *lineTable) add(options iter.Seq[[]byte]) []int {
	if t.numbers == nil {
		t.numbers = map[lineHash]int{}
	}
	t.sets = append(t.sets, options)
	var numbers []int
	for line := range options {
		hash := hashLine(line)
		number, known := t.numbers[hash]
		if !known {
			number = len(t.numbers)
			t.numbers[hash] = number
			if t.textBytes += len(line); t.textBytes <= maxKeptLineBytes {
				t.kept = append(t.kept, string(line))
			}
		}
		numbers = append(numbers, number)
	}
	return numbers
}

// all yields the distinct lines in the order of their numbers.
func (t *lineTable) all(yield func(string) bool) {
	for _, line := range t.kept {
		if !yield(line) {
			return
		}
	}
	next := len(t.kept)
	for _, options := range t.sets {
		if next == len(t.numbers) {
			return
		}
		for line := range options {
			if t.numbers[hashLine(line)] != next {
				continue
			}
			next++
			if !yield(string(line)) {
				return
			}
		}
	}
}

// MarshalJSONTo streams the lines.
func (t *lineTable) MarshalJSONTo(enc *jsontext.Encoder) error {
	if err := enc.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	for line := range t.all {
		if err := enc.WriteToken(jsontext.String(line)); err != nil {
			return err
		}
	}
	return enc.WriteToken(jsontext.EndArray)
}
