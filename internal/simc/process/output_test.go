package process

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var formats = []string{"sequential", "parallel", "target-error"}

func recording(tb testing.TB, name string) []byte {
	tb.Helper()
	text, err := os.ReadFile("../../../testdata/simc/reports/" + name)
	require.NoError(tb, err)
	return text
}

// follow feeds stdout in pieces of the given size, and returns each Progress and the log.
func follow(input, stdout []byte, size int) (seen []Progress, log string) {
	o := newOutput(Spec{Input: input, LogLimit: 4096, OnProgress: func(p Progress) { seen = append(seen, p) }}, time.Now)
	for len(stdout) > 0 {
		n, _ := o.stdout.Write(stdout[:min(size, len(stdout))])
		stdout = stdout[n:]
	}
	log = string(o.result(exit{code: 1}, "").Log)
	return seen, log
}

func requireMonotonic(t *testing.T, seen []Progress) {
	t.Helper()
	var last Progress
	for _, p := range seen {
		require.GreaterOrEqual(t, p.Baseline, last.Baseline)
		require.LessOrEqual(t, p.Baseline, 1.0)
		require.GreaterOrEqual(t, p.Sets, last.Sets)
		require.True(t, utf8.ValidString(p.Current))
		last = p
	}
}

func TestRecordedProgressIsFollowedToItsEnd(t *testing.T) {
	for format, want := range map[string]struct{ midway, last Progress }{
		"sequential":   {Progress{Baseline: 1, Sets: 1.5, Current: "Haste 200"}, Progress{Baseline: 1, Sets: 6}},
		"target-error": {Progress{Baseline: 1, Sets: 0.99, Current: "Haste 250"}, Progress{Baseline: 1, Sets: 6}},
		"parallel":     {Progress{Baseline: 0.5}, Progress{Baseline: 1, Sets: 5}},
	} {
		t.Run(format, func(t *testing.T) {
			seen, log := follow(recording(t, "whole.simc"), recording(t, "progress-"+format+".txt"), 7)
			requireMonotonic(t, seen)
			assert.Contains(t, seen, want.midway)
			assert.Equal(t, want.last, seen[len(seen)-1])
			assert.Contains(t, log, "Simulating...")
			assert.NotRegexp(t, "Baseline|Profileset", log)
		})
	}
}

func TestActorsAndScaleFactorsShareTheBaseline(t *testing.T) {
	seen, _ := follow([]byte("profileset.a=\n"), []byte(
		"Baseline\tHero\t1\t5\t50\t100\t98.110\t0.504\n"+
			"Baseline\tOther\t2\t5\t100\t100\t1199\t0\t0s\n"+
			"Crit\tOther\t4\t5\t50\t100\t98.110\t0.504\t1m, 3s\n"), 100)
	assert.Equal(t, []Progress{{Baseline: 0.125}, {Baseline: 0.5}, {Baseline: 0.875}}, seen)
}

func TestASetMayHaveAnyName(t *testing.T) {
	for _, name := range []string{"7", "a\t1\t2\t3\t4", "a\rb", "Profilesets (2*1): 9/9 ", "5s", "Generating reports...", "Ünï 名"} {
		for _, rest := range []string{"1.5\t0.1", "1500\t0\t2s", "1.5\t0\t0\t6.4", "1500\t0\t0\t6.4\t1m, 0s"} {
			seen, log := follow(nil, []byte("Profileset\t"+name+"\t2\t7\t5\t20\t"+rest+"\n"), 3)
			assert.Equal(t, []Progress{{Baseline: 1, Sets: 0.25, Current: name}}, seen, rest)
			assert.Empty(t, log)
		}
	}
}

func TestTheTextReportIsNeverTakenForProgress(t *testing.T) {
	const text = "Generating reports...\n  2677.000 : x\t1\t1\t5\t20\t1.5\t0.1\n"
	seen, log := follow(nil, []byte(text), 100)
	assert.Empty(t, seen)
	assert.Equal(t, text, log)
}

func TestAnEndlessLineTakesBoundedMemoryAndStillCounts(t *testing.T) {
	o := newOutput(Spec{}, time.Now)
	_, _ = o.stdout.Write([]byte("Profileset\t"))
	for range 1000 {
		_, _ = o.stdout.Write(bytes.Repeat([]byte("x"), 10_000))
	}
	assert.Less(t, cap(o.stdout.line.head)+cap(o.stdout.line.tail), 4*maxLine)
	_, _ = o.stdout.Write([]byte("\t2\t2\t10\t20\t1.5\t0.1\n"))
	assert.InDelta(t, 0.5, o.tracker.Sets, 0)
}

func TestAFloodKeepsItsHeadAndTail(t *testing.T) {
	o := newOutput(Spec{LogLimit: 1000}, time.Now)
	for i := range 5000 {
		_, _ = fmt.Fprintf(&o.stderr, "Warning: %d\nError: %d %s\n", i, i, strings.Repeat("x", i))
	}
	_, _ = o.stderr.Write([]byte("the end"))
	r := o.result(exit{code: 1}, "")
	assert.Len(t, r.Log, 1000)
	assert.Regexp(t, `(?s)^Warning: 0\n.*is left out.*the end\n$`, string(r.Log))
	assert.Len(t, r.Warnings, maxWarnings+1)
	assert.Equal(t, moreWarnings, r.Warnings[maxWarnings])
	assert.LessOrEqual(t, len(r.Message), maxMessage)
}

func TestParallelModeEarnsPatienceFromWhatItHasSeen(t *testing.T) {
	now := time.Unix(0, 0)
	o := newOutput(Spec{Stall: time.Minute, Threads: 4, WorkThreads: 1}, func() time.Time { return now })
	after := func(d time.Duration, line string) time.Duration {
		now = now.Add(d)
		_, _ = o.stdout.Write([]byte(line))
		return o.timeUntilStall()
	}
	assert.Equal(t, time.Minute, after(10*time.Second, "Baseline\t1\t7\t20\t20\t1.5\t10\n"))
	assert.Equal(t, 400*time.Second, after(0, "Profilesets (4*1): 1/6 [>] \r"), "ten times a set on one thread")
	assert.Equal(t, 300*time.Second, after(100*time.Second, "Profilesets (4*1): 1/6 [>] \r"), "the same count is no progress")
	assert.Equal(t, 1000*time.Second, after(0, "Profilesets (4*1): 2/6 [>] \r"), "ten times the longest gap")
}

func FuzzOutput(f *testing.F) {
	for _, format := range formats {
		f.Add(recording(f, "progress-"+format+".txt"), uint8(16))
	}
	for _, seed := range []string{
		"Profileset\t\t0\t0\t0\t0\t0\t0\n", "\t9\t1\t9\t1\t\t\ts\r\n", "Profilesets (0*0): 0/0 \rProfilesets (1*1): 999999999/1 \r",
		"Profileset\t\xff\t2\t2\t99999999999999999999\t1\tnan\tinf", "ERROR! Profileset '' Setup failure: \n ProfileSet=", "Error: Profileset '",
	} {
		f.Add([]byte(seed), uint8(0))
	}
	f.Fuzz(func(t *testing.T, text []byte, size uint8) {
		seen, log := follow(nil, text, int(size)+1)
		requireMonotonic(t, seen)
		require.LessOrEqual(t, len(log), 4096)
		atOnce, sameLog := follow(nil, text, len(text))
		require.Equal(t, atOnce, seen, "where the writes end makes no difference")
		require.Equal(t, sameLog, log)

		o := newOutput(Spec{}, time.Now)
		_, _ = o.stderr.Write(text)
		require.LessOrEqual(t, len(o.result(exit{code: 1}, "").Message), maxMessage)
	})
}
