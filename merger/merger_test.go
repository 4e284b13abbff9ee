package merger_test

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/merger"
)

func mergeRecordedChunks(t *testing.T) *merger.Result {
	return merge(t, merger.Sim{ID: "x", Names: hasteNames, Deterministic: true, Elapsed: 1500 * time.Millisecond},
		chunk(t, 2, recording(t, "chunk-2.json"), hasteNames...),
		chunk(t, 1, recording(t, "chunk-1.json"), hasteNames...))
}

func TestTwoChunksGiveTheSetsOfTheWholeRunByteForByte(t *testing.T) {
	result := mergeRecordedChunks(t)
	text := written(t, result.WriteJSON)
	got := entries(t, text)
	assert.ElementsMatch(t, entries(t, string(recording(t, "whole.json"))), got)
	for i, raw := range got {
		assert.Equal(t, hasteNames[5-i], decode[entry](t, raw).Name, "more haste ranks higher")
	}
	assert.Contains(t, text, `"seed":5210182846663413923,`)
	assert.JSONEq(t, `{"version":1,"id":"x","chunks":2,"wall_time_seconds":1.5,"warnings":[],"failed_sets":[],
		"builds":["1120-01 built Dec 25 2026 16:04:33, game data 11.2.0.63003, hotfix 2025-09-04 98cce6716c36"]}`,
		string(decode[dataJSON](t, text).Simfleet))
}

func TestRunStatisticsAddUp(t *testing.T) {
	got := decode[dataJSON](t, written(t, mergeRecordedChunks(t).WriteJSON)).Sim.Statistics
	a := decode[dataJSON](t, string(recording(t, "chunk-1.json"))).Sim.Statistics
	b := decode[dataJSON](t, string(recording(t, "chunk-2.json"))).Sim.Statistics
	assert.Equal(t, []float64{a.CPU + b.CPU, a.Elapsed + b.Elapsed, a.Init + b.Init, a.Analyze + b.Analyze},
		[]float64{got.CPU, got.Elapsed, got.Init, got.Analyze})
	assert.Equal(t, a.Events+b.Events, got.Events)
}

// assertRoundTrip merges a report alone. Only the order of its sets may change, and our key be added.
func assertRoundTrip(t *testing.T, data []byte) {
	var names []string
	for _, s := range parse(t, data).Sets {
		names = append(names, s.Name)
	}
	got := written(t, merge(t, merger.Sim{Names: names}, chunk(t, 1, data, names...)).WriteJSON)
	before, after := entries(t, string(data)), entries(t, got)
	require.ElementsMatch(t, before, after)
	got = strings.Replace(got, strings.Join(after, ","), strings.Join(before, ","), 1)
	got = strings.Replace(got, `,"simfleet":`+string(decode[dataJSON](t, got).Simfleet), "", 1)
	assert.Equal(t, strings.TrimSpace(string(data)), got)
}

func TestAReportKeepsEveryByteThatTheMergeDoesNotConcern(t *testing.T) {
	assertRoundTrip(t, recording(t, "whole.json"))
}

func TestFurtherMetricsAndOverridesAreKept(t *testing.T) {
	data := recording(t, "two-metrics.json")
	text := written(t, merge(t, merger.Sim{Names: hasteNames}, chunk(t, 1, data, hasteNames...)).WriteJSON)
	assert.ElementsMatch(t, entries(t, string(data)), entries(t, text))
	assert.Contains(t, text, `"report_version":"2.0.0"`)
}

func TestARaidbotsReportKeepsItsUnknownFields(t *testing.T) {
	data, err := os.ReadFile("../../shared/simc/reports/raidbots-smart-sim.json")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("../shared/simc/reports/raidbots-smart-sim.json is absent")
	}
	require.NoError(t, err)
	assertRoundTrip(t, data)
}

func TestBloodytoolsFindsItsFields(t *testing.T) {
	base := replaced(recording(t, "chunk-1.json"), `"sim":`, `"git_revision":"8c5116c48e","sim":`)
	text := written(t, merge(t, merger.Sim{Names: hasteNames[:3]}, chunk(t, 1, base, hasteNames[:3]...)).WriteJSON)
	got := decode[struct {
		Revision string `json:"git_revision"`
		Sim      struct {
			Players    []struct{ Name string }
			Statistics struct {
				RaidDPS struct{ Mean float64 } `json:"raid_dps"`
			}
			Profilesets struct{ Results []entry }
		}
	}](t, text)
	assert.Equal(t, "8c5116c48e", got.Revision)
	assert.Equal(t, "Hero", got.Sim.Players[0].Name)
	assert.InDelta(t, 2677, got.Sim.Statistics.RaidDPS.Mean, 0.1)
	assert.Equal(t, "Haste 150", got.Sim.Profilesets.Results[0].Name)
	assert.InDelta(t, 3299.1166, got.Sim.Profilesets.Results[0].Mean, 1e-4)
}

func TestAnInterruptedChunkContributesItsFinishedSets(t *testing.T) {
	m := merger.New(merger.Sim{Names: hasteNames})
	require.NoError(t, m.Add(chunk(t, 1, recording(t, "interrupted.json"), hasteNames...)))
	_, err := m.Finish()
	require.EqualError(t, err, `5 of 6 sets have neither a result nor a failure; the first is "Haste 50"`)

	rest := chunk(t, 2, recording(t, "whole.json"), hasteNames...)
	delete(rest.Sets, "Haste 250")
	require.NoError(t, m.Add(rest))
	result, err := m.Finish()
	require.NoError(t, err)
	text := written(t, result.WriteJSON)
	assert.Len(t, entries(t, text), 6)
	assert.Contains(t, entries(t, text), entries(t, string(recording(t, "interrupted.json")))[0])
	assert.NotContains(t, text, "has been canceled")
}

func TestADeterministicSimUsesItsLastBaseline(t *testing.T) {
	later := chunk(t, 7, replaced(synthetic(t), "1000.0", "1001.0"))
	later.Baseline = true
	result := merge(t, merger.Sim{Deterministic: true}, later, chunk(t, 1, synthetic(t)), chunk(t, 9, synthetic(t)))
	assert.InDelta(t, 1001, result.Summary(0).Baseline.Mean, 0)
	assert.NotContains(t, written(t, result.WriteJSON), "profilesets")
}

func TestPlayerChoosesTheBaselineActor(t *testing.T) {
	data := replaced(synthetic(t), `"players":[`, `"players":[{"name":"Other"},`)
	assert.Equal(t, "Hero", merge(t, merger.Sim{Player: 1}, chunk(t, 1, data)).Summary(0).Baseline.Name)
}

func TestLogsAndCancelledSetsAreUnited(t *testing.T) {
	with := func(label, logs string) []byte {
		return replaced(synthetic(t), `"sim":{`, `"logs":[`+logs+`],"sim":{"profileset_controller":{"cancelled_profilesets":[{"profileset_name":"`+label+`"}]},`)
	}
	first, second := chunk(t, 1, with("s0", `{"message":"b"},{"message":"a"}`), "s0", "s1"), chunk(t, 2, with("s1", `{"message":"c"},{"message":"b"}`), "s0", "s1")
	sim, failed := merger.Sim{Names: []string{"x", "y"}}, []merger.FailedSet{{Name: "x"}, {Name: "y"}}
	text := written(t, mergeFailed(t, sim, failed, second, first).WriteJSON)
	assert.JSONEq(t, `[{"message":"b"},{"message":"a"},{"message":"c"}]`, string(decode[dataJSON](t, text).Logs))
	cancelled := parse(t, []byte(text)).Cancelled
	require.Len(t, cancelled, 2)
	assert.Equal(t, []string{"x", "y"}, []string{cancelled[0].Name, cancelled[1].Name})
}

func TestAFailedSetIsListedAndNotRanked(t *testing.T) {
	sim, failed := merger.Sim{Names: []string{"a", "b"}}, []merger.FailedSet{{Name: "b", Error: "bad item"}}
	text := written(t, mergeFailed(t, sim, failed, chunk(t, 1, synthetic(t, set("a", 1, 1), set("b", 2, 1)), "a", "b")).WriteJSON)
	require.Len(t, entries(t, text), 1)
	assert.Equal(t, "a", decode[entry](t, entries(t, text)[0]).Name)
	assert.Contains(t, text, `"failed_sets":[{"name":"b","error":"bad item"}]`)
}

func TestMixedBuildsAreNeverSilent(t *testing.T) {
	other := replaced(synthetic(t, set("b", 2, 1), set("c", 1, 1)), `"aaa"`, `"bbb"`)
	names := []string{"a", "b", "c"}
	result := merge(t, merger.Sim{Names: names, Warnings: []string{"another"}},
		chunk(t, 1, synthetic(t, set("a", 3, 1), set("c", 1, 1)), names...), chunk(t, 2, other, names...))
	text := written(t, result.WriteJSON)
	assert.Contains(t, text, `"builds":["1120-01 git aaa","1120-01 git bbb"]`)
	for i, build := range []string{"1120-01 git aaa", "1120-01 git bbb", "1120-01 git aaa + 1120-01 git bbb"} {
		assert.Contains(t, entries(t, text)[i], `"simfleet":{"build":"`+build+`"}`)
	}
	assert.Contains(t, result.Summary(0).Warnings[0], "2 different SimC builds")
}

func TestInconsistentChunksAreRefused(t *testing.T) {
	data := synthetic(t, set("a", 1, 1))
	m := merger.New(merger.Sim{Names: []string{"a"}})
	require.ErrorContains(t, m.Add(merger.Chunk{}), "no report")
	require.ErrorContains(t, m.Add(chunk(t, 2, data, "a", "b")), "the sim has 1 sets")
	require.NoError(t, m.Add(chunk(t, 2, data, "a")))
	require.ErrorContains(t, m.Add(chunk(t, 2, data, "a")), "count twice")
	_, err := m.Finish()
	require.EqualError(t, err, "no chunk holds the baseline")
}
