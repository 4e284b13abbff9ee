package standin_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type recordedCase struct {
	Name          string              `json:"name"`
	Encoding      string              `json:"encoding"`
	Input         string              `json:"input"`
	Files         map[string]string   `json:"files"`
	Exit          int                 `json:"exit"`
	Stderr        []string            `json:"stderr"`
	ReportWritten bool                `json:"report_written"`
	Baseline      *float64            `json:"baseline_dps"`
	Sets          map[string]setEntry `json:"sets"`
}

func (c recordedCase) file() string {
	if c.Encoding != "latin-1" {
		return c.Input
	}
	var text []byte
	for _, r := range c.Input {
		text = append(text, byte(r))
	}
	return string(text)
}

// withoutTiming drops the one number on stderr that depends on a race between threads.
func withoutTiming(lines []string) string {
	return regexp.MustCompile(`after \d+ iterations`).ReplaceAllString(strings.Join(lines, "\n"), "after N iterations")
}

func TestEveryRecordedCaseComesOutAsOnTheRealEngine(t *testing.T) {
	var cases []recordedCase
	require.NoError(t, json.Unmarshal([]byte(recording(t, "cases.json")), &cases))
	require.Len(t, cases, 32)

	// Over all cases, the means must fall into the same groups as the recorded ones.
	ours, theirs := map[float64]float64{}, map[float64]float64{}
	pair := func(t *testing.T, recorded, got float64) {
		if _, seen := ours[recorded]; !seen {
			assert.NotContains(t, theirs, got, "the recording tells these apart")
			ours[recorded], theirs[got] = got, recorded
		}
		assert.InDelta(t, ours[recorded], got, 0, "the recording has equal means")
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			r := prepare(t, standinBinary, c.file())
			for name, text := range c.Files {
				r.write(t, name, text)
			}
			require.NoError(t, r.cmd.Start())
			r.wait()

			assert.Equal(t, c.Exit, r.exit())
			assert.Equal(t, withoutTiming(c.Stderr), withoutTiming(r.complaints()))
			require.Equal(t, c.ReportWritten, r.json != nil)
			if !c.ReportWritten {
				return
			}
			sets := r.sets(t)
			require.Equal(t, slices.Sorted(maps.Keys(c.Sets)), slices.Sorted(maps.Keys(sets)))
			for name, want := range c.Sets {
				assert.Equal(t, want.Iterations, sets[name].Iterations, name)
			}
			if strings.HasPrefix(c.Name, "two-actors") {
				return // A second real actor draws from the first one's random numbers.
			}
			for name, want := range c.Sets {
				pair(t, want.Mean, sets[name].Mean)
			}
			if c.Baseline != nil {
				pair(t, *c.Baseline, r.report(t).Sim.Players[0].Data.DPS.Mean)
			}
			assert.Equal(t, c.Name == "no-sets", r.report(t).Sim.Sets == nil)
		})
	}
}

// keyPaths lists the keys of a JSON value, with the indexes of arrays left out.
func keyPaths(raw json.RawMessage, prefix string, into map[string]bool) map[string]bool {
	var object map[string]json.RawMessage
	var array []json.RawMessage
	if json.Unmarshal(raw, &object) == nil {
		for key, value := range object {
			into[prefix+"."+key] = true
			keyPaths(value, prefix+"."+key, into)
		}
	} else if json.Unmarshal(raw, &array) == nil {
		for _, value := range array {
			keyPaths(value, prefix, into)
		}
	}
	return into
}

func TestTheSetsOfAReportHaveTheRecordedKeys(t *testing.T) {
	r := simulate(t, standinBinary, recording(t, "reports/whole.simc"), "profileset_metric=dps,time")
	got := keyPaths(r.json, "", map[string]bool{})
	want := keyPaths([]byte(recording(t, "reports/two-metrics.json")), "", map[string]bool{})
	delete(want, ".sim.profilesets.results.overrides")

	for _, prefix := range []string{".sim.profilesets", ".sim.statistics.raid_dps", ".sim.players.collected_data.dps."} {
		under := func(paths map[string]bool) []string {
			return slices.DeleteFunc(slices.Sorted(maps.Keys(paths)), func(p string) bool { return !strings.HasPrefix(p, prefix) })
		}
		require.NotEmpty(t, under(want))
		assert.Equal(t, under(want), under(got))
	}
}

// shapes reduces progress output to the distinct forms of its lines.
func shapes(output string) []string {
	output, _, _ = strings.Cut(output[strings.Index(output, "Baseline"):], "Generating reports")
	for _, rule := range [][2]string{
		{`\t\d+s\n`, "\n"}, {`Haste \d+`, "set"}, {`\[[=>.]{20}\]`, "bar"}, {`[\d.]+m?s\b`, "time"}, {`[\d.]+`, "n"},
	} {
		output = regexp.MustCompile(rule[0]).ReplaceAllString(output, rule[1])
	}
	lines := strings.SplitAfter(strings.ReplaceAll(output, "\r", "\r\n"), "\n")
	slices.Sort(lines)
	return slices.Compact(lines)
}

func TestProgressLinesHaveTheRecordedForms(t *testing.T) {
	for name, args := range map[string]string{
		"sequential":   "iterations=20",
		"parallel":     "iterations=20 threads=2 profileset_work_threads=1",
		"target-error": "iterations=0 deterministic=0 target_error=0.3",
	} {
		t.Run(name, func(t *testing.T) {
			r := simulate(t, standinBinary, recording(t, "reports/whole.simc"), strings.Fields(args+" progressbar_type=1")...)
			assert.Equal(t, shapes(recording(t, "reports/progress-"+name+".txt")), shapes(r.stdout.String()))
		})
	}
}

func TestChunksGiveTheSetsOfTheWholeRun(t *testing.T) {
	sets := func(name string) map[string]setEntry {
		return simulate(t, standinBinary, recording(t, "reports/"+name+".simc")).sets(t)
	}
	chunked := sets("chunk-1")
	maps.Copy(chunked, sets("chunk-2"))
	require.Len(t, chunked, 6)
	assert.Equal(t, sets("whole"), chunked)
}

func TestInputsThatPeopleWroteRunWithoutWarnings(t *testing.T) {
	paths, err := filepath.Glob("../../../../shared/simc/inputs/*.simc")
	require.NoError(t, err)
	if len(paths) == 0 {
		t.Skip("../shared/simc/inputs is absent")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			input, err := os.ReadFile(path)
			require.NoError(t, err)
			if regexp.MustCompile(`(?m)^choice\.`).Match(input) {
				t.Skip("a search's options are for simfleet, and never reach an engine")
			}
			names := map[string]bool{}
			for _, m := range regexp.MustCompile(`(?m)^profileset\.(?:"([^"]+)"|([^"+=]+))`).FindAllSubmatch(input, -1) {
				names[string(m[1])+string(m[2])] = true // one of the two is empty
			}
			r := simulate(t, standinBinary, string(input), "iterations=5", "item_db_source=local")
			assert.Zero(t, r.exit())
			assert.Empty(t, r.complaints())
			assert.Equal(t, slices.Sorted(maps.Keys(names)), slices.Sorted(maps.Keys(r.sets(t))))
		})
	}
}

func TestTheDemoInputHasDistinctSets(t *testing.T) {
	input, err := os.ReadFile("../../../examples/gear.simc")
	require.NoError(t, err)
	r := simulate(t, standinBinary, string(input), "deterministic=1")
	means := map[float64]bool{}
	for _, s := range r.sets(t) {
		means[s.Mean] = true
	}
	assert.Len(t, means, 24)
	assert.Empty(t, r.complaints())
}
