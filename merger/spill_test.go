package merger_test

import (
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/merger"
)

func TestAMergeOnDiskWritesTheSameFilesAsOneInMemory(t *testing.T) {
	names := []string{"a", "b", "c", "d"}
	chunks := func() []merger.Chunk {
		return []merger.Chunk{
			chunk(t, 1, synthetic(t, set("a", 1010, 20), set("b", 1020, 20)), names...),
			chunk(t, 2, synthetic(t, set("a", 1050, 30), set("c", 900, 20)), names...),
		}
	}
	failed := []merger.FailedSet{{Name: "c", Error: "the greater reason"}, {Name: "d", Error: "SimC gave no reason"}}
	want := mergeFailed(t, merger.Sim{Names: names}, failed, chunks()...)

	spill, err := os.Create(filepath.Join(t.TempDir(), "spill"))
	require.NoError(t, err)
	m := merger.New(merger.Sim{Sets: len(names), Name: func(set int) string { return names[set] }, Spill: spill})
	require.NoError(t, m.Fail(3, ""))
	for _, reason := range []string{"a reason", "the greater reason", "another"} {
		require.NoError(t, m.Fail(2, reason))
	}
	require.Error(t, m.Fail(len(names), "no such set"))
	for _, c := range chunks() {
		require.NoError(t, m.Add(c))
	}
	got, err := m.Finish()
	require.NoError(t, err)
	files := []func(*merger.Result, io.Writer) error{
		(*merger.Result).WriteJSON, (*merger.Result).WriteCSV, (*merger.Result).WriteText, (*merger.Result).WriteHTML,
	}
	for _, write := range files {
		require.Equal(t, written(t, func(w io.Writer) error { return write(want, w) }), written(t, func(w io.Writer) error { return write(got, w) }))
	}

	require.NoError(t, spill.Close())
	for _, write := range files {
		require.ErrorIs(t, write(got, io.Discard), os.ErrClosed, "half a file must not pass for a whole one")
	}
}

func TestOptionLinesTooLongToKeepAreStillListedOnce(t *testing.T) {
	line := func(n int) string { return fmt.Sprint(n, strings.Repeat("x", 200_000)) }
	options := func(set int) iter.Seq[[]byte] {
		return slices.Values([][]byte{[]byte(line(set)), []byte(line(set + 1)), []byte(line(set + 2))})
	}
	names := []string{"a", "b", "c"}
	sets := synthetic(t, set("a", 1030, 20), set("b", 1020, 20), set("c", 1010, 20))
	page := written(t, merge(t, merger.Sim{Names: names, Options: options}, chunk(t, 1, sets, names...)).WriteHTML)
	want := `"options":[[0,1,2],[1,2,3],[2,3,4]],"lines":["` + strings.Join([]string{line(0), line(1), line(2), line(3), line(4)}, `","`) + `"]`
	require.True(t, strings.Contains(page, want))
}
