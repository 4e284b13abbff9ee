package input_test

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/simc/input"
)

// endless repeats a text for ever.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(b []byte) (int, error) {
	n := copy(b, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func TestLimitsAreExact(t *testing.T) {
	const text = hero + "profileset.a=\nprofileset.b=\nprofileset.a+=level=1\n"
	size := int64(len(text))
	readWith(t, text, input.Policy{Limits: input.Limits{Bytes: size, Sets: 2}})
	assert.Contains(t, refusal(t, gzipped(t, text), input.Policy{Limits: input.Limits{Bytes: size - 1}}).Cause, "larger than the limit of 68 B")
	assert.ErrorContains(t, refusal(t, text, input.Policy{Limits: input.Limits{Sets: 1}}), "line 4: the input has more than the limit of 1 sets")

	files := fstest.MapFS{"1": {Data: []byte("2")}, "2": {Data: []byte(hero)}}
	readWith(t, "1", input.Policy{Profiles: files, Limits: input.Limits{IncludeDepth: 2}})
	assert.Contains(t, refusal(t, "1", input.Policy{Profiles: files, Limits: input.Limits{IncludeDepth: 1}}).Cause, "nest deeper")
}

func TestBombsAreRefusedInBoundedMemory(t *testing.T) {
	files := fstest.MapFS{"f9": {}, "self": {Data: []byte("self")}, "gear": {Data: []byte(strings.Repeat("a=1\n", 1000))}}
	for i := range 9 {
		files[fmt.Sprint("f", i)] = &fstest.MapFile{Data: []byte(strings.Repeat(fmt.Sprintf("f%d\n", i+1), 20))}
	}
	tenfold := "$(a)=" + strings.Repeat("$(a)", 10) + "\n"
	then := func(first, repeated string) io.Reader {
		return io.MultiReader(strings.NewReader(first), &endless{text: repeated})
	}
	for name, c := range map[string]struct {
		r     io.Reader
		cause string
	}{
		"one huge line":          {then("a=", strings.Repeat("x", 4096)), "larger than the limit"},
		"flood of tiny options":  {then("", strings.Repeat("a=\n", 1024)), "limit of 1,048,576 options"},
		"growing template":       {then("$(a)=x\n", tenfold), "larger than the limit"},
		"template used often":    {then("$(a)=x\n"+strings.Repeat(tenfold, 5), "b=$(a)\n"), "larger than the limit"},
		"gzipped blank lines":    {then("", gzipped(t, strings.Repeat("\n", 1<<20))), "larger than the limit"},
		"includes that multiply": {strings.NewReader("f0"), "larger than the limit"},
		"include of itself":      {strings.NewReader("self"), "nest deeper"},
		"long name, long file":   {strings.NewReader("profileset." + strings.Repeat("n", 1<<16) + "=gear"), "larger than the limit"},
	} {
		t.Run(name, func(t *testing.T) {
			limits := input.DefaultLimits()
			limits.Bytes = 4 << 20
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := input.Read(c.r, input.Policy{Limits: limits, Profiles: files})
			runtime.ReadMemStats(&after)
			require.ErrorAs(t, err, new(*input.Error))
			require.ErrorContains(t, err, c.cause)
			assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(100<<20))
		})
	}
}

func TestOneOptionCannotExpandToTheWholeLimit(t *testing.T) {
	text := "$(a)=xx\n" + strings.Repeat("$(a)="+strings.Repeat("$(a)", 10)+"\n", 7)
	err := refusal(t, text, input.Policy{Limits: input.DefaultLimits()})
	assert.Contains(t, err.Cause, "longer than the limit of 16 MiB")
}

func TestALineHasALimitOfItsOwn(t *testing.T) {
	_, err := input.Read(&endless{text: strings.Repeat("x", 4096)}, input.Policy{Limits: input.DefaultLimits()})
	assert.ErrorContains(t, err, "longer than the limit of 16 MiB")
}

func TestOnlyTemplatesThatAreStillDefinedCountTowardTheirLimit(t *testing.T) {
	megabyte := hero + "$(a)=" + strings.Repeat("x", 1<<20) + "\n"
	read(t, megabyte+strings.Repeat("$(b)=$(a)\n", 70))
	for i := range 70 {
		megabyte += fmt.Sprintf("$(b%d)=$(a)\n", i)
	}
	assert.Contains(t, refusal(t, megabyte, input.Policy{Limits: input.DefaultLimits()}).Cause, "templates hold more than the limit of 64 MiB")
}

// gearSets makes an input whose sets have the given number of items, of about 90 bytes each.
func gearSets(sets, items int) string {
	var text strings.Builder
	text.WriteString(hero)
	for set := range sets {
		for item := range items {
			fmt.Fprintf(&text, "profileset.\"Combo %d\"+=slot%d=,id=251109,enchant_id=8017,bonus_id=13440/6652/12667/13577\n", set, item)
		}
	}
	return text.String()
}

func TestAllocationsFollowSetsAndNotOptions(t *testing.T) {
	const sets = 1000
	text := gearSets(sets, 20)
	assert.Less(t, testing.AllocsPerRun(1, func() { read(t, text) }), 5.0*sets)
}

func BenchmarkReadAndRender(b *testing.B) {
	for _, size := range []struct{ sets, items int }{{100_000, 10}, {1_000_000, 2}} {
		b.Run(fmt.Sprint(size.sets), func(b *testing.B) {
			text := gearSets(size.sets, size.items)
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				in := read(b, text)
				pieces := everySet(in)
				for from := 0; from < len(pieces); from += 100 {
					in.Render(input.Chunk{Pieces: pieces[from : from+100]})
				}
			}
		})
	}
}
