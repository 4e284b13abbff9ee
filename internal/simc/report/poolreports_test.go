package report_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/simc/report"
)

// pieceOf is a report of some players, each given as JSON, with one iteration more than its samples.
func pieceOf(samples int, players ...string) report.Piece {
	text := fmt.Sprintf(`{"sim":{"options":{"iterations":%d},"players":[%s]}}`, samples+1, strings.Join(players, " , "))
	return report.Piece{Source: io.NewSectionReader(strings.NewReader(text), 0, int64(len(text))), Iterations: samples + 1}
}

// playerOf has fights of up to longest seconds. collected and members each start with a comma, or are empty.
func playerOf(name string, samples, longest int, collected, members string) string {
	return fmt.Sprintf(`{"name":%q,"collected_data":{"fight_length":{"count":%d,"mean":2,"max":%d}%s}%s}`, name, samples, longest, collected, members)
}

type pooledSim struct {
	Options struct{ Iterations int }
	Players []map[string]json.RawMessage
}

func poolPieces(t *testing.T, order []string, pieces ...report.Piece) pooledSim {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, report.PoolReports(&out, pieces, order))
	var doc struct{ Sim pooledSim }
	require.NoError(t, json.Unmarshal(out.Bytes(), &doc))
	return doc.Sim
}

func TestAPlayersFiguresArePooledByWhatTheyMean(t *testing.T) {
	// The large piece has 30 samples and the small one 10.
	for _, c := range []struct{ name, key, large, small, want string }{
		{
			"a buff of one piece is zero in the other, but its timing is not", "buffs",
			`[]`, `[{"name":"b","start_count":4,"uptime":40,"duration":6,"benefit":80,"default_value":3}]`,
			`[{"name":"b","start_count":1,"uptime":10,"duration":6,"benefit":80,"default_value":3}]`,
		},
		{
			"durations count by starts, and debuffs by source", "buffs",
			`[{"name":"b","start_count":1,"duration":2},{"name":"b","source":"x","start_count":4}]`, `[{"name":"b","start_count":3,"duration":4}]`,
			`[{"name":"b","start_count":1.5,"duration":3},{"name":"b","source":"x","start_count":3}]`,
		},
		{
			"procs", "procs",
			`[{"name":"p","interval":0,"count":1}]`, `[{"name":"p","interval":7,"count":5}]`, `[{"name":"p","interval":7,"count":2}]`,
		},
		{
			"gains", "gains",
			`[{"name":"g","mana":{"actual":8}}]`, `[{"name":"g","mana":{"actual":4},"rage":{"actual":4}}]`,
			`[{"name":"g","mana":{"actual":7},"rage":{"actual":1}}]`,
		},
		{
			"a pet of one piece, with its portion of all damage", "stats_pets",
			`{}`, `{"wolf":[{"name":"bite","type":"damage","compound_amount":8,"portion_amount":0.5,
				"actual_amount":{"sum":80,"count":10,"mean":8,"min":6,"max":9},"total_intervals":{"sum":9,"count":3,"mean":3}}]}`,
			`{"wolf":[{"name":"bite","type":"damage","compound_amount":2,"portion_amount":0.25,
				"actual_amount":{"sum":80,"count":40,"mean":2,"min":0,"max":9},"total_intervals":{"sum":9,"count":3,"mean":3}}]}`,
		},
		{
			"a result of one piece, in a child", "stats",
			`[{"name":"a","children":[{"name":"c","num_tick_results":{"sum":30,"count":30,"mean":1},"tick_results":{"hit":{"pct":100}}}]}]`,
			`[{"name":"a","children":[{"name":"c","num_tick_results":{"sum":30,"count":10,"mean":3},"tick_results":{
				"crit":{"actual_amount":{"count":30,"mean":5},"count":{"count":10,"mean":3},"pct":100}}}]}]`,
			`[{"name":"a","children":[{"name":"c","num_tick_results":{"sum":60,"count":40,"mean":1.5},"tick_results":{"hit":{"pct":50},
				"crit":{"actual_amount":{"count":30,"mean":5},"count":{"count":40,"mean":0.75},"pct":50}}}]}]`,
		},
		{"what is unknown is the largest piece's", "custom", `{"x":1}`, `{"x":2}`, `{"x":1}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			const damage = `,"compound_dmg":{"sum":160}`
			sim := poolPieces(t, nil,
				pieceOf(10, playerOf("A", 10, 2, damage, fmt.Sprintf(",%q:%s", c.key, c.small))),
				pieceOf(30, playerOf("A", 30, 2, damage, fmt.Sprintf(",%q:%s", c.key, c.large))))
			assert.JSONEq(t, c.want, string(sim.Players[0][c.key]))
			assert.Equal(t, 42, sim.Options.Iterations)
		})
	}
}

func TestATimelineCountsOnlyThePiecesWhoseFightsLastedSoLong(t *testing.T) {
	sim := poolPieces(t, nil,
		pieceOf(30, playerOf("A", 30, 1, `,"timeline_dmg":{"mean":4,"data":[4]}`, "")),
		pieceOf(10, playerOf("A", 10, 2, `,"timeline_dmg":{"mean":8,"data":[8,8,8]}`, "")))
	var collected struct {
		Timeline struct {
			Mean, Min, Max float64
			Data           []float64
		} `json:"timeline_dmg"`
	}
	require.NoError(t, json.Unmarshal(sim.Players[0]["collected_data"], &collected))
	line := collected.Timeline
	assert.Equal(t, []float64{5, 2, 8}, line.Data)
	assert.Equal(t, []float64{5, 2, 8}, []float64{line.Mean, line.Min, line.Max})
}

func TestABuffIsConstantOnlyIfItIsInEveryPiece(t *testing.T) {
	sim := poolPieces(t, nil,
		pieceOf(30, playerOf("A", 30, 2, "", `,"buffs":[],"buffs_constant":[{"name":"b","uptime":100}]`)),
		pieceOf(10, playerOf("A", 10, 2, "", `,"buffs":[{"name":"b","uptime":96}],"buffs_constant":[]`)))
	assert.JSONEq(t, `[{"name":"b","uptime":99}]`, string(sim.Players[0]["buffs"]))
	assert.JSONEq(t, `[]`, string(sim.Players[0]["buffs_constant"]))
}

func TestPiecesMayHoldOnlySomePlayers(t *testing.T) {
	alone := playerOf("C", 10, 2, "", `,"x":1.50`)
	sim := poolPieces(t, []string{"C", "B", "A"},
		pieceOf(30, playerOf("A", 30, 2, "", ""), `{"name":"B","collected_data":{}}`),
		pieceOf(10, alone), pieceOf(10, playerOf("B", 10, 2, "", ""), playerOf("A", 10, 2, "", "")))
	require.Len(t, sim.Players, 3)
	for i, want := range []struct{ name, count string }{{`"C"`, "10"}, {`"B"`, "10"}, {`"A"`, "40"}} {
		assert.Equal(t, want.name, string(sim.Players[i]["name"]))
		assert.Contains(t, string(sim.Players[i]["collected_data"]), `"count":`+want.count+",")
	}
	assert.Equal(t, "1.50", string(sim.Players[0]["x"]))
}

func TestPoolingRefusesAnActorWithoutBounds(t *testing.T) {
	for want, buffs := range map[string]string{
		"over 65536 entries": strings.Repeat("{},", 70_000) + "{}",
		"over 16 MiB":        strings.Repeat(" ", 17<<20),
	} {
		piece := pieceOf(10, playerOf("A", 10, 2, "", `,"buffs":[`+buffs+"]"))
		assert.ErrorContains(t, report.PoolReports(io.Discard, []report.Piece{piece, piece}, nil), want)
	}
}

func TestDetailsThatOnlySomePiecesHaveAreLeftOut(t *testing.T) {
	full := playerOf("A", 30, 2, `,"resource_lost":{"mana":{"count":30,"mean":5}}`, `,"buffs":[{"name":"b","uptime":50}],"stats":[]`)
	sim := poolPieces(t, nil, pieceOf(30, full), pieceOf(10, playerOf("A", 10, 2, "", "")), pieceOf(30, full))
	assert.NotContains(t, sim.Players[0], "buffs")
	assert.NotContains(t, string(sim.Players[0]["collected_data"]), "resource_lost")
	assert.Contains(t, string(sim.Players[0]["collected_data"]), `"count":70`)
}
