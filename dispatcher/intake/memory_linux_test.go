package intake

import (
	"bufio"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/simfleet/simfleet/dispatcher/internal/inputs"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// jobVariable makes the test binary run a job in place of its tests.
const jobVariable = "SIMFLEET_INTAKE_JOB"

// job is what a child process does for BenchmarkPeakMemory.
type job struct {
	S3     s3store.Config
	Path   string
	Copies int
}

func TestMain(m *testing.M) {
	text := os.Getenv(jobVariable)
	if text == "" {
		m.Run()
		return
	}
	var j job
	err := json.Unmarshal([]byte(text), &j)
	if err == nil {
		err = j.run(context.Background())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func (j job) run(ctx context.Context) error {
	store, err := s3store.Open(j.S3)
	if err != nil {
		return err
	}
	if err := store.EnsureBucket(ctx); err != nil {
		return err
	}
	intake, cache := New(store, nil), inputs.NewCache(store)
	var group errgroup.Group
	for n := range j.Copies {
		group.Go(func() error {
			id := fmt.Sprint("sim", n)
			stored, err := j.submit(ctx, intake, id)
			for api.IsBusy(err) {
				stored, err = j.submit(ctx, intake, id)
			}
			if err != nil {
				return err
			}
			in, err := cache.Get(ctx, id, stored)
			if err != nil {
				return err
			}
			return renderAll(in)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	// The process reports its own peak. What its parent could ask the kernel for includes the parent's memory.
	status, err := os.ReadFile("/proc/self/status")
	fmt.Print(string(status))
	return err
}

func (j job) submit(ctx context.Context, intake *Intake, id string) (sim.Input, error) {
	file, err := os.Open(j.Path)
	if err != nil {
		return sim.Input{}, err
	}
	defer file.Close()
	a, err := intake.Read(ctx, file, settings.Default())
	if err != nil {
		return sim.Input{}, err
	}
	defer a.Close()
	return sim.Input{Hash: a.Hash()}, intake.Store(ctx, id, a, nil)
}

func renderAll(in *input.Input) error {
	const chunkSets = 4096
	for from := 0; from == 0 || from < in.Len(); from += chunkSets {
		var chunk input.Chunk
		for set := from; set < min(from+chunkSets, in.Len()); set++ {
			chunk.Pieces = append(chunk.Pieces, input.Piece{Set: set})
		}
		if err := in.RenderTo(io.Discard, chunk); err != nil {
			return err
		}
	}
	return nil
}

// BenchmarkPeakMemory has a new process accept and store copies of a gzipped input at once, load them
// again as a new leader would, and render all of their chunks. It reports that process's peak resident memory.
func BenchmarkPeakMemory(b *testing.B) {
	s3 := testenv.SeaweedFS(b)
	bucket := s3store.Config{Endpoint: s3.Endpoint, Region: agents.S3Region, Bucket: "sims", AccessKey: s3.AccessKey, SecretKey: s3.SecretKey}
	filler := strings.Repeat("x", 16<<20)
	for _, shape := range []struct {
		name          string
		copies, lines int
		line          func(w io.Writer, n int)
	}{
		{"million-sets", 1, 1e6, func(w io.Writer, n int) { fmt.Fprintf(w, "profileset.s%d=talents=%.230s\n", n, filler) }},
		{"four-of-a-million", 4, 1e6, func(w io.Writer, n int) { fmt.Fprintf(w, "profileset.s%d=talents=%.60s\n", n, filler) }},
		{"ten-of-85MB", 10, 1e6, func(w io.Writer, n int) { fmt.Fprintf(w, "profileset.s%d+=talents=%.57s\n", n/10, filler) }},
		{"out-of-order", 1, 8e6, func(w io.Writer, n int) { fmt.Fprintf(w, "profileset.%d+=a=%.10s\n", n*7919%1e6, filler) }},
		{"huge-base", 1, 1e6, func(w io.Writer, _ int) { fmt.Fprintf(w, "actions+=%.250s\n", filler) }},
		{"huge-names", 1, 16, func(w io.Writer, n int) { fmt.Fprintf(w, "profileset.%d%s=a=1\n", n, filler[100:]) }},
		{"templates", 1, 1e6, func(w io.Writer, n int) {
			if n < 60 {
				fmt.Fprintf(w, "$(t%d)=%s\n", n, filler[:1<<20])
			}
			fmt.Fprintf(w, "profileset.s%d=talents=%.150s\n", n, filler)
		}},
	} {
		b.Run(shape.name, func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "input.gz")
			writeInput(b, path, shape.lines, shape.line)
			text, err := json.Marshal(job{bucket, path, shape.copies})
			require.NoError(b, err)
			for b.Loop() {
				child := exec.CommandContext(b.Context(), os.Args[0])
				child.Env = append(os.Environ(), jobVariable+"="+string(text))
				output, err := child.CombinedOutput()
				require.NoError(b, err, "%s", output)
				_, peak, _ := strings.Cut(string(output), "VmHWM:")
				var kilobytes float64
				_, err = fmt.Sscan(peak, &kilobytes)
				require.NoError(b, err)
				b.ReportMetric(kilobytes/1024, "peak-MB")
			}
		})
	}
}

func writeInput(b *testing.B, path string, lines int, line func(w io.Writer, n int)) {
	file, err := os.Create(path)
	require.NoError(b, err)
	zipped, err := gzip.NewWriterLevel(file, gzip.BestSpeed)
	require.NoError(b, err)
	w := bufio.NewWriter(zipped)
	fmt.Fprintln(w, "rime=Hero")
	for n := range lines {
		line(w, n)
	}
	require.NoError(b, w.Flush())
	require.NoError(b, zipped.Close())
	require.NoError(b, file.Close())
}
