package input_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/simc/input"
)

func TestShuffledSetsAreGatheredOnDisk(t *testing.T) {
	// The long values are longer than a buffer, and together take gathering more than one pass.
	for _, c := range []struct{ sets, lines, longest int }{{40_000, 100_000, 40}, {50, 400, 300_000}} {
		random := rand.New(rand.NewPCG(1, 2))
		var text, want strings.Builder
		var order []int
		options := map[int][]string{}
		text.WriteString(hero)
		for line := range c.lines {
			set, operator := random.IntN(c.sets), "+="
			if options[set] == nil {
				order = append(order, set)
			}
			if random.IntN(20) == 0 {
				operator, options[set] = "=", nil
			}
			option := fmt.Sprintf(`o%d="a %s"`, line, strings.Repeat("x", random.IntN(c.longest)))
			options[set] = append(options[set], option)
			fmt.Fprintf(&text, "profileset.\"set %d\"%s%s\n", set, operator, option)
		}
		in := read(t, text.String())
		assert.Positive(t, in.Usage().Disk)
		assert.Less(t, in.Usage().Memory, int64(300<<10))

		want.WriteString(hero)
		for number, set := range order {
			var lines []string
			for line := range in.Lines(number) {
				lines = append(lines, string(line))
			}
			require.Equal(t, options[set], lines)
			require.Equal(t, fmt.Sprint("set ", set), in.Name(number))
			for _, option := range options[set] {
				fmt.Fprintf(&want, "profileset.\"set %d\"+=%s\n", set, option)
			}
		}
		var flat strings.Builder
		_, err := in.WriteTo(&flat)
		require.NoError(t, err)
		require.True(t, want.String() == flat.String(), "the stored form differs")
		require.NoError(t, in.Close())
	}
}

func TestALongOptionIsRenderedOrLeftOutWhole(t *testing.T) {
	long := strings.Repeat("iterations=", 30_000)
	in := read(t, hero+"actions="+long+"\ndps_plot_stat="+long+"\nprofileset.a=talents="+long+"\n")
	assert.Equal(t, "item_db_source=local\niterations=1\ntarget_error=0\n"+hero+"actions="+long+"\n"+
		`profileset."a"+=talents=`+long+"\n"+`profileset."a"+=iterations=1000000`+"\n"+`profileset."a"+=target_error=0.2`+"\n",
		string(in.Render(input.Chunk{Pieces: everySet(in)})))
}

func TestASetWithAVeryLongNameRunsUnderAnAlias(t *testing.T) {
	name := strings.Repeat("n", 1025)
	in := read(t, hero+"profileset."+name+"=\nprofileset."+name[1:]+"=\n")
	expects := in.Expect(input.Chunk{Pieces: everySet(in)})
	assert.Equal(t, "simfleet#1", expects[0].Label)
	assert.Equal(t, name[1:], expects[1].Label)
	assert.Equal(t, name, in.Name(0))
}

func TestDiskErrorsAreReportedAndAreNoRefusal(t *testing.T) {
	large := gearSets(5000, 1)
	in := read(t, large)
	require.NoError(t, in.Close())
	require.Error(t, in.RenderTo(io.Discard, input.Chunk{Pieces: everySet(in)}))
	require.Error(t, in.Err())

	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	_, err := input.Read(strings.NewReader(large), input.Policy{})
	require.ErrorContains(t, err, "keep the input on disk")
	assert.NotErrorAs(t, err, new(*input.Error))
	assert.Zero(t, read(t, gearSets(100, 1)).Usage().Files, "a small input needs no disk")
}
