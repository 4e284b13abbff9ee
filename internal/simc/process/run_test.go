package process

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/simc/standin"
)

const (
	hero      = "iterations=20\nrime=Hero\nlevel=80\ngear_intellect=1000\nactions=frost_bolt\n"
	threeSets = "profileset.a=gear_haste_rating=1\nprofileset.b=gear_haste_rating=2\nprofileset.c=gear_haste_rating=3\n"

	// workerVariable makes the test binary play a worker that runs the program named in it.
	workerVariable = "PROCESS_TEST_WORKER"
)

var standinBinary string

func TestMain(m *testing.M) {
	if binary := os.Getenv(workerVariable); binary != "" {
		_, _ = Run(context.Background(), Spec{Binary: binary, Dir: filepath.Dir(binary), OnLog: func(line string) { fmt.Println(line) }})
		return
	}
	dir, err := os.MkdirTemp("", "process-")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	standinBinary = filepath.Join(dir, "simc-standin")
	if out, err := exec.Command("go", "build", "-o", standinBinary, "../../../cmd/simc-standin").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("build the stand-in: %v\n%s", err, out))
	}
	m.Run()
}

func spec(t *testing.T, input string) Spec {
	t.Helper()
	return Spec{Binary: standinBinary, Input: []byte(input), Dir: t.TempDir(), Threads: 2, Grace: time.Minute}
}

// script stands in for SimC where a test needs what the stand-in cannot do.
func script(t *testing.T, body string) Spec {
	t.Helper()
	s := spec(t, "")
	s.Binary = filepath.Join(t.TempDir(), "simc")
	require.NoError(t, os.WriteFile(s.Binary, []byte("#!/bin/sh\n"+body+"\n"), 0o700))
	return s
}

func mustRun(ctx context.Context, t *testing.T, s Spec) Result {
	t.Helper()
	r, err := Run(ctx, s)
	require.NoError(t, err)
	left, err := os.ReadDir(s.Dir)
	require.NoError(t, err)
	assert.Empty(t, left, "the scratch directory is removed")
	return r
}

func reportedSets(t *testing.T, r Result) (names []string) {
	t.Helper()
	var report struct {
		Sim struct {
			Profilesets struct{ Results []struct{ Name string } }
		}
	}
	require.NoError(t, json.Unmarshal(r.Report, &report))
	for _, s := range report.Sim.Profilesets.Results {
		names = append(names, s.Name)
	}
	return names
}

func TestAWholeRunGivesItsReportLogAndProgress(t *testing.T) {
	for workThreads := range 2 {
		s := spec(t, hero+threeSets+"typo=1\nprofileset.a+=typo=1\n")
		s.WorkThreads = workThreads
		var last Progress
		var log strings.Builder
		s.OnProgress = func(p Progress) { last = p }
		s.OnLog = func(line string) { log.WriteString(line + "\n") }

		r := mustRun(t.Context(), t, s)
		assert.Equal(t, Finished, r.Ending)
		assert.ElementsMatch(t, []string{"a", "b", "c"}, reportedSets(t, r))
		assert.Equal(t, []string{standin.Notice, "Warning: Unknown option 'typo' with value '1', ignoring"}, r.Warnings)
		assert.Equal(t, Progress{Baseline: 1, Sets: 3}, last)
		assert.Equal(t, log.String(), string(r.Log))
		assert.Contains(t, log.String(), "DPS Ranking")
		assert.NotContains(t, log.String(), "\t")
		assert.Positive(t, r.Startup)
		assert.Greater(t, r.Elapsed, r.Startup)
	}
}

func TestEndingTheContextKeepsTheFinishedSets(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	// The stand-in runs a last.
	s := spec(t, hero+threeSets+"profileset.a+=standin_fault=hang\n")
	s.OnProgress = func(p Progress) {
		if p.Current == "a" {
			cancel()
		}
	}
	r := mustRun(ctx, t, s)
	assert.Equal(t, Interrupted, r.Ending)
	assert.Equal(t, "a", r.Current)
	assert.ElementsMatch(t, []string{"b", "c"}, reportedSets(t, r))
}

func TestAShortenedRunWithExitCodeZeroIsInterrupted(t *testing.T) {
	trace := filepath.Join(t.TempDir(), "trace")
	s := spec(t, hero+"standin_fault=hang\n\"standin_trace="+trace+"\"\n")
	s.OnProgress = func(Progress) {
		if events, err := standin.ReadTrace(trace); assert.NoError(t, err) && len(events) == 1 {
			_ = syscall.Kill(events[0].PID, syscall.SIGINT)
		}
	}
	r := mustRun(t.Context(), t, s)
	assert.Equal(t, Interrupted, r.Ending)
	assert.Zero(t, r.ExitCode)
	assert.NotNil(t, r.Report)
}

func TestAHangIsStoppedAndKeepsTheFinishedSets(t *testing.T) {
	for workThreads, current := range []string{"a", ""} {
		s := spec(t, hero+threeSets+"profileset.a+=standin_fault=hang\n")
		s.WorkThreads, s.Stall = workThreads, 2*time.Second
		r := mustRun(t.Context(), t, s)
		assert.Equal(t, Hung, r.Ending)
		assert.Contains(t, r.Message, "no progress for")
		assert.Equal(t, current, r.Current)
		assert.ElementsMatch(t, []string{"b", "c"}, reportedSets(t, r))
	}
}

func TestAProcessThatIgnoresTheInterruptIsKilled(t *testing.T) {
	s := spec(t, hero+"standin_fault=hang_deaf\n")
	s.Stall, s.Grace = time.Second, 50*time.Millisecond
	r := mustRun(t.Context(), t, s)
	assert.Equal(t, Hung, r.Ending)
	assert.Equal(t, 137, r.ExitCode)
	assert.Nil(t, r.Report)
}

func TestOutputWithoutProgressIsAHang(t *testing.T) {
	s := script(t, `while :; do printf 'Baseline\t1\t1\t5\t20\t1.5\t0.1\nbusy\n'; sleep 0.02; done`)
	s.Stall, s.Grace = 300*time.Millisecond, 50*time.Millisecond
	assert.Equal(t, Hung, mustRun(t.Context(), t, s).Ending)
}

func TestFailuresAreToldApart(t *testing.T) {
	for name, c := range map[string]struct {
		spec                    Spec
		ending                  Ending
		message, named, current string
	}{
		"bad base": {spec(t, hero+"actions=no_such_spell\n"), Rejected, "unable to create action: no_such_spell", "", ""},
		"bad set":  {spec(t, hero+"profileset.\"it's' Setup failure: x\"=standin_fault=error\n"), Rejected, "standin_fault=error", "it's' Setup failure: x", ""},
		"segfault": {spec(t, hero+threeSets+"profileset.b+=standin_fault=segv\n"), Crashed, "Segmentation fault", "", "b"},
		"killed":   {spec(t, hero+threeSets+"profileset.b+=standin_fault=oom\n"), Crashed, "memory", "", "b"},

		"upstream's bad set": {script(t, `echo "Error: Profileset 'Kil'jaeden': Item 'x': unknown" >&2; exit 82`), Rejected, "unknown", "Kil'jaeden", ""},
		"a set's thread throws": {
			script(t, `echo "Error: Profileset 'a' worker: Actor 'Hero': stuck" >&2; exit 50`), Rejected, "stuck", "a", "",
		},
		"the same with exit code 0": {script(t, `echo "Profileset 'a' worker: stuck" >&2`), Rejected, "stuck", "a", ""},
		"the same for lack of memory": {
			script(t, `echo "Error: Profileset 'a' worker: std::bad_alloc" >&2`), Crashed, "out of memory", "a", "",
		},
		"bad set, then crash": {
			script(t, `echo "ERROR! Profileset 'a' Setup failure: no" >&2; echo 'sim_signal_handler: Segmentation fault!' >&2; exit 11`),
			Rejected, "Setup failure", "a", "",
		},
		"bad_alloc":  {script(t, `echo 'Error: std::bad_alloc' >&2; exit 1`), Crashed, "out of memory", "", ""},
		"bare error": {script(t, `echo 'No such item' >&2; exit 1`), Rejected, "code 1\nNo such item", "", ""},
		"terminated": {script(t, `kill -TERM $$`), Interrupted, "interrupted", "", ""},
		"fake alarm": {spec(t, hero+"\"x=sim_signal_handler: Interrupt! std::bad_alloc\"\n"), Finished, "", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := mustRun(t.Context(), t, c.spec)
			assert.Equal(t, c.ending, r.Ending)
			assert.Contains(t, r.Message, c.message)
			assert.Equal(t, c.named, r.Named)
			assert.Equal(t, c.current, r.Current)
		})
	}
}

func TestACrashSaysHowManySetsHadBegun(t *testing.T) {
	const twoSets = `printf 'Profileset\ta\t2\t4\t20\t20\t1.5\t0.1\nProfileset\tb\t3\t4\t5\t20\t1.5\t0.1\n'; `
	for current, begun := range map[string]int{"b": 2, "c": 3} {
		r := mustRun(t.Context(), t, script(t, twoSets+`echo " ProfileSet=`+current+`" >&2; exit 11`))
		assert.Equal(t, current, r.Current)
		assert.Equal(t, begun, r.Begun)
	}
}

func TestSimCSeesNothingOfTheWorker(t *testing.T) {
	t.Setenv("NOMAD_TOKEN", "secret")
	s := script(t, `echo "$*"; ls -A; ls -A ..; cat; echo "token=$NOMAD_TOKEN"; [ "$HOME" -ef . ] && echo home`)
	s.WorkThreads = 1
	require.NoError(t, os.WriteFile(filepath.Join(s.Dir, "neighbour"), nil, 0o600))
	r, err := Run(t.Context(), s)
	require.NoError(t, err)
	assert.Equal(t, "input.simc threads=2 profileset_work_threads=1 progressbar_type=1 json2=report.json\ninput.simc\nrun\ntoken=\nhome\n", string(r.Log))
}

func TestAMissingBinaryIsAnError(t *testing.T) {
	s := spec(t, hero)
	s.Binary = filepath.Join(s.Dir, "simc")
	_, err := Run(t.Context(), s)
	require.ErrorIs(t, err, os.ErrNotExist)
}
