package input_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/simfleet/simfleet/internal/simc/input"
)

func TestRenderPutsPrecisionWhereItTakesEffect(t *testing.T) {
	type precision = input.Precision
	first := []input.Piece{{Set: 0}}
	const late = "rime=A copy=B profileset.a=iterations=50 profileset.b= iterations=10"
	for name, c := range map[string]struct {
		text   string
		chunk  input.Chunk
		want   string // lines, with a: for profileset."a"+=
		expect []precision
	}{
		"cheap baseline": {
			"rime=A copy=B profileset.a=x=1 iterations=20", input.Chunk{Pieces: first},
			"iterations=1 target_error=0 rime=A copy=B a:x=1 a:iterations=20 a:target_error=0", []precision{{Iterations: 20}},
		},
		"cheap baseline drops extra baselines and keeps their default error": {
			"rime=A calculate_scale_factors=1 dps_plot_stat=crit reforge_plot_stat=crit scale_to_itemlevel=9 profileset.a=", input.Chunk{Pieces: first},
			"iterations=1 target_error=0 rime=A scale_to_itemlevel=9 a:iterations=1000000 a:target_error=0.05", []precision{{Iterations: 1e6, TargetError: 0.05}},
		},
		"own iterations switch the default error off": {
			"rime=A profileset.a=iterations=50", input.Chunk{Pieces: first},
			"iterations=1 target_error=0 rime=A a:iterations=50 a:target_error=0", []precision{{Iterations: 50}},
		},
		"own iterations join the base's error": {
			"rime=A target_error=1 profileset.a=iterations=50", input.Chunk{Pieces: first},
			"iterations=1 target_error=0 rime=A a:iterations=50 a:target_error=1", []precision{{Iterations: 50, TargetError: 1}},
		},
		"a clash with one actor is won by the set": {
			"rime=A iterations=10 profileset.a=iterations=50", input.Chunk{Pieces: first},
			"rime=A iterations=10 a:iterations=50", []precision{{Iterations: 50}},
		},
		"a clash after a second actor is left to the engine": {
			late, input.Chunk{Pieces: []input.Piece{{Set: 0}, {Set: 1}}},
			"rime=A copy=B iterations=10 a:iterations=50 b:", []precision{{}, {Iterations: 10}},
		},
		"a set's own beats the chunk's": {
			late, input.Chunk{Precision: precision{TargetError: 0.5}, Pieces: first},
			"iterations=1 target_error=0 rime=A copy=B a:iterations=50 a:target_error=0.5", []precision{{Iterations: 50, TargetError: 0.5}},
		},
		"a piece's beats the set's own, under a full baseline too": {
			late, input.Chunk{Baseline: true, Pieces: []input.Piece{{Precision: precision{Iterations: 8}}}},
			"iterations=10 rime=A copy=B a:iterations=8 a:target_error=0", []precision{{Iterations: 8}},
		},
		"full baseline stays as it is": {
			"rime=A calculate_scale_factors=1 profileset.a=x=1 iterations=20", input.Chunk{Baseline: true, Pieces: first},
			"rime=A calculate_scale_factors=1 iterations=20 a:x=1", []precision{{Iterations: 20}},
		},
		"full baseline at the chunk's precision": {
			"rime=A iterations=20 profileset.a=", input.Chunk{Baseline: true, Precision: precision{TargetError: 1}, Pieces: first},
			"target_error=1 rime=A a:iterations=1000000 a:target_error=1", []precision{{Iterations: 1e6, TargetError: 1}},
		},
		"a set's bad value is left for SimC to reject": {
			"rime=A profileset.a=iterations=many", input.Chunk{Pieces: first},
			"iterations=1 target_error=0 rime=A a:iterations=many", []precision{{}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			in := read(t, c.text)
			lines := strings.NewReplacer(" ", "\n", "a:", `profileset."a"+=`, "b:", `profileset."b"+=`).Replace(c.want)
			assert.Equal(t, "item_db_source=local\n"+lines+"\n", string(in.Render(c.chunk)))
			var expect []precision
			for _, e := range in.Expect(c.chunk) {
				expect = append(expect, e.Precision)
			}
			assert.Equal(t, c.expect, expect)
		})
	}
}

func TestNamesThatSimCCannotCarryGetAnAlias(t *testing.T) {
	in := read(t, hero+"profileset.\"a b\"=x=1\nprofileset.v1.5=x=2\nprofileset.\"t\tab\"=x=3\nprofileset.simfleet#2=x=4\nprofileset.c++=x=5\n")
	chunk := input.Chunk{Baseline: true, Pieces: append(everySet(in), input.Piece{Set: 0})}
	labels := []string{"a b", "simfleet#2", "simfleet#3", "simfleet#4", "c+", "simfleet#6"}
	for i, expect := range in.Expect(chunk) {
		assert.Equal(t, labels[i], expect.Label)
	}
	rendered := contentOf(read(t, string(in.Render(chunk))))
	assert.Equal(t, labels, rendered.Names)
	assert.Equal(t, []string{"x=2"}, rendered.Sets["simfleet#2"])
	assert.Equal(t, []string{"x=1"}, rendered.Sets["simfleet#6"])
}

func TestLinesAreASetsOptionsAsAUserWritesThem(t *testing.T) {
	in := read(t, "mage=Hero\nprofileset.a=head=hat,id=1\nprofileset.a+=actions+=\"/cast,if=x > 1\"\n")
	var lines []string
	for line := range in.Lines(0) {
		lines = append(lines, string(line))
	}
	assert.Equal(t, []string{"head=hat,id=1", `actions+="/cast,if=x > 1"`}, lines)
}

func TestRenderRaisesTheStatisticsLevelOnlyAsFarAsTheMetricsNeed(t *testing.T) {
	for text, want := range map[string]string{
		"rime=A":                                           "item_db_source=local rime=A",
		"rime=A statistics_level=3":                        "item_db_source=local rime=A statistics_level=3",
		"statistics_level=0 rime=A":                        "statistics_level=1 item_db_source=local rime=A",
		"rime=A profileset_metric=dps,HTPS":                "statistics_level=2 item_db_source=local rime=A profileset_metric=dps,HTPS",
		"rime=A statistics_level=3 profileset_metric=time": "statistics_level=3 item_db_source=local rime=A profileset_metric=time",
	} {
		assert.Equal(t, strings.Fields(want), strings.Fields(string(read(t, text).Render(input.Chunk{Baseline: true}))))
	}
}
