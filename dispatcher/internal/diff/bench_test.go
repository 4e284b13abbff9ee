package diff_test

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/internal/diff"
	"github.com/simfleet/simfleet/dispatcher/internal/memory"
	"github.com/simfleet/simfleet/internal/api"
)

func BenchmarkDiffOfEqualSims(b *testing.B) {
	for name, samples := range map[string]func(int) int{"plain": func(int) int { return 200 }, "race": asInARace} {
		b.Run(name, func(b *testing.B) {
			baselines, anySet, either, failed := equalSims(b, 10_000, 100, samples)
			b.ReportMetric(baselines, "%baseline")
			b.ReportMetric(anySet, "%any-set")
			b.ReportMetric(either, "%either")
			b.ReportMetric(failed, "%check-fails")
		})
	}
}

// BenchmarkDiffAtTheLimits compares inputs of 256 MB on disk, with the longest lists that can be asked for.
func BenchmarkDiffAtTheLimits(b *testing.B) {
	const million = 1_000_000
	padding := strings.Repeat("x", 225)
	for _, c := range []struct {
		name        string
		sets, lines int
		line        func(id string, i int) string
	}{
		{"changed sets", million, million, func(id string, i int) string { return fmt.Sprintf("profileset.\"s%d\"+=head=%s%s\n", i, id, padding) }},
		{"renamed sets", million, million, func(id string, i int) string {
			return fmt.Sprintf("profileset.\"%s%d\"+=head=%d%s\n", id, i, i, padding[5:])
		}},
		{"base", 0, million, func(id string, i int) string {
			return fmt.Sprintf("head=%d%s%s\n", i, strings.Repeat(id, i%2), padding+padding[:18])
		}},
		{"tiny actions", 0, million / 2, func(id string, _ int) string { return "actions+=" + strings.Repeat("/"+id, 250) + "\n" }},
	} {
		b.Run(c.name, func(b *testing.B) {
			dir := b.TempDir()
			write := func(key, header string, lines int, line func(int) string) {
				require.NoError(b, os.MkdirAll(filepath.Dir(filepath.Join(dir, key)), 0o755))
				file, err := os.Create(filepath.Join(dir, key))
				require.NoError(b, err)
				out := bufio.NewWriter(file)
				fmt.Fprint(out, header)
				for i := range lines {
					fmt.Fprint(out, line(i))
				}
				require.NoError(b, out.Flush())
				require.NoError(b, file.Close())
			}
			for side, id := range []string{"a", "b"} {
				write(inputKey(id), hero, c.lines, func(i int) string { return c.line(id, i) })
				write(rankingKey(id), rankingHeader, c.sets, func(i int) string {
					name := strings.Split(c.line(id, i), `"`)[1]
					return fmt.Sprintf("%d,%s,finished,,dps,%v,3.123456789012345,0.1234567890123,0.1234567890123,1000,,\n", i+1, name, 1000+float64(side*i)/7e3)
				})
			}
			comparer := diff.New(files{os.DirFS(dir)}, nil)
			began := cpuTime(b)
			peak := peakHeap(func() {
				for b.Loop() {
					d, err := comparer.Compare(b.Context(), doneSim("a", c.sets), doneSim("b", c.sets), api.DiffOptions{Limit: api.MaxDiffRows})
					require.NoError(b, err)
					require.False(b, d.Input.Same)
					require.True(b, c.sets == 0 || d.Sets.Compared == c.sets)
				}
			})
			b.ReportMetric((cpuTime(b)-began).Seconds()/float64(b.N), "cpu-s/op")
			b.ReportMetric(float64(peak)/(1<<20), "live-MiB")
			require.Less(b, peak, uint64(memory.Large))
		})
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// peakHeap returns the most memory that a collection has found in use while work ran. It makes those frequent.
func peakHeap(work func()) (peak uint64) {
	runtime.GC()
	defer debug.SetGCPercent(debug.SetGCPercent(10))
	done := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		for {
			select {
			case <-done:
				return
			case <-time.After(5 * time.Millisecond):
				metrics.Read(sample)
				peak = max(peak, sample[0].Value.Uint64())
			}
		}
	})
	work()
	close(done)
	watcher.Wait()
	return peak
}
