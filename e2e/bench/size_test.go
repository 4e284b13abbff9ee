package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/report"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
	"github.com/simfleet/simfleet/merger"
)

// inputVariable has the benchmark's child process do the work for one input.
const inputVariable = "SIMFLEET_BENCH_INPUT"

// BenchmarkManySets reads, splits and merges in a process of its own, whose
// peak memory the system can tell. The sizes take turns, since single runs vary by half.
func BenchmarkManySets(b *testing.B) {
	if path := os.Getenv(inputVariable); path != "" {
		readSplitMerge(b, path)
		return
	}
	type size struct {
		input     string
		times     []time.Duration
		megabytes float64
	}
	few, many := &size{input: writeSets(b, 100_000)}, &size{input: writeSets(b, 1_000_000)}
	const runs = 7
	for _, s := range slices.Repeat([]*size{few, many}, runs) {
		cmd := exec.CommandContext(b.Context(), os.Args[0], "-test.run=^$", "-test.bench=^BenchmarkManySets$", "-test.benchtime=1x")
		cmd.Env = append(os.Environ(), inputVariable+"="+s.input)
		began := time.Now()
		out, err := cmd.CombinedOutput()
		require.NoError(b, err, "%s", out)
		s.times, s.megabytes = append(s.times, time.Since(began)), max(s.megabytes, peakMegabytes(cmd))
	}
	seconds, moreSeconds := median(few.times).Seconds(), median(many.times).Seconds()
	row("100,000 sets: read, split and merge", "%.2f s, %.0f MB (median and most of %d; goal 5 s, 500 MB)", seconds, few.megabytes, runs)
	row("1,000,000 sets / 100,000 sets", "%.1f in time (%.1f s), %.1f in memory (%.0f MB; goal 12)",
		moreSeconds/seconds, moreSeconds, many.megabytes/few.megabytes, many.megabytes)
}

// writeSets writes sets of about 200 bytes, the size of a talent build.
func writeSets(b *testing.B, sets int) string {
	file, err := os.Create(filepath.Join(b.TempDir(), "sets.simc"))
	require.NoError(b, err)
	w := bufio.NewWriter(file)
	fmt.Fprint(w, harness.Input(0, "iterations=200"))
	for i := range sets {
		fmt.Fprintf(w, "profileset.\"Build %d\"=talents=%0170d\n", i, i)
	}
	require.NoError(b, w.Flush())
	require.NoError(b, file.Close())
	return file.Name()
}

// readSplitMerge gives each chunk a recorded report with that chunk's sets in
// it. Making those up is part of the measured time.
func readSplitMerge(b *testing.B, path string) {
	const chunkSize = 1000
	recorded, err := os.ReadFile(filepath.Join(testenv.Root(b), "testdata/simc/reports/whole.json"))
	require.NoError(b, err)
	results := regexp.MustCompile(`(?s)"results":\s*(\[.*?\])`).FindSubmatchIndex(recorded)
	file, err := os.Open(path)
	require.NoError(b, err)
	defer file.Close()
	in, err := input.Read(file, input.Policy{Limits: input.DefaultLimits()})
	require.NoError(b, err)
	spill, err := os.Create(filepath.Join(b.TempDir(), "spill"))
	require.NoError(b, err)
	defer spill.Close()
	m := merger.New(merger.Sim{ID: "bench", Sets: in.Len(), Name: in.Name, Options: in.Lines, Spill: spill})
	for lo := 0; lo < in.Len(); lo += chunkSize {
		chunk := input.Chunk{Baseline: lo == 0}
		for set := lo; set < min(lo+chunkSize, in.Len()); set++ {
			chunk.Pieces = append(chunk.Pieces, input.Piece{Set: set})
		}
		require.NotEmpty(b, in.Render(chunk))
		labels, separator := map[string]int{}, "["
		text := bytes.NewBuffer(bytes.Clone(recorded[:results[2]]))
		for i, expected := range in.Expect(chunk) {
			labels[expected.Label] = lo + i
			fmt.Fprintf(text, `%s{"name":%s,"mean":3%03d.%011d,"min":3468.8929567643027,"max":3813.627897681862,"stddev":66.65034388544115,`+
				`"mean_stddev":4.724717608773149,"mean_error":9.260276354422542,"median":3646.9638554216945,`+
				`"first_quartile":3588.301869991103,"third_quartile":3688.973604826554,"iterations":200}`,
				separator, strconv.Quote(expected.Label), (lo+i)*7919%1000, lo+i)
			separator = ","
		}
		text.WriteString("]")
		text.Write(recorded[results[3]:])
		parsed, err := report.Parse(text.Bytes())
		require.NoError(b, err)
		require.NoError(b, m.Add(merger.Chunk{Number: lo/chunkSize + 1, Round: 1, Report: parsed, Baseline: chunk.Baseline, Sets: labels}))
	}
	merged, err := m.Finish()
	require.NoError(b, err)
	for _, write := range []func(io.Writer) error{merged.WriteJSON, merged.WriteCSV, merged.WriteText, merged.WriteHTML} {
		require.NoError(b, write(io.Discard))
	}
	require.Equal(b, in.Len(), merged.Summary(1).TotalSets)
}
