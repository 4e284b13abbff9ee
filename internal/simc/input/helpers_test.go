package input_test

import (
	"bytes"
	"compress/gzip"
	"regexp"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/report"
)

const hero = "rime=Hero\nlevel=80\n"

// stored is the policy under which a chunk is read back.
var stored = input.Policy{AllowArmory: true}

func read(t require.TestingT, text string) *input.Input {
	return readWith(t, text, input.Policy{Limits: input.DefaultLimits()})
}

func readWith(t require.TestingT, text string, p input.Policy) *input.Input {
	in, err := input.Read(strings.NewReader(text), p)
	require.NoError(t, err)
	return in
}

func refusal(t require.TestingT, text string, p input.Policy) *input.Error {
	_, err := input.Read(strings.NewReader(text), p)
	var refused *input.Error
	require.ErrorAs(t, err, &refused)
	require.NotEmpty(t, refused.Try)
	return refused
}

func gzipped(t require.TestingT, text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.String()
}

// pairs writes options as name=value, which is easier to compare and to read.
func pairs(options []input.Option) []string {
	var out []string
	for _, o := range options {
		out = append(out, o.Name+"="+o.Value)
	}
	return out
}

// content is everything that an input says, in a form that can be compared.
type content struct {
	Base  []string
	Names []string
	Sets  map[string][]string
}

func contentOf(in *input.Input) content {
	c := content{Base: pairs(in.Base()), Sets: map[string][]string{}}
	for set := range in.Len() {
		c.Names = append(c.Names, in.Name(set))
		c.Sets[in.Name(set)] = pairs(in.Options(set))
	}
	return c
}

func everySet(in *input.Input) []input.Piece {
	pieces := make([]input.Piece, in.Len())
	for set := range pieces {
		pieces[set].Set = set
	}
	return pieces
}

// withoutPlanning leaves out the options that Render adds, moves or takes out.
func withoutPlanning(options []input.Option) []string {
	var kept []input.Option
	for _, o := range options {
		switch o.Name {
		case "iterations", "target_error", "item_db_source", "calculate_scale_factors", "dps_plot_stat", "reforge_plot_stat", "statistics_level":
		case "profileset_metric":
			if !strings.HasPrefix(o.Value, report.LeadingMetrics) {
				kept = append(kept, o)
			}
		default:
			kept = append(kept, o)
		}
	}
	return pairs(kept)
}

// requireStoredFormIsFaithful checks that writing and reading changes nothing.
func requireStoredFormIsFaithful(t require.TestingT, in *input.Input) {
	var out strings.Builder
	n, err := in.WriteTo(&out)
	require.NoError(t, err)
	require.EqualValues(t, out.Len(), n)
	again, err := input.ReadStored(strings.NewReader(out.String()))
	require.NoError(t, err)
	require.Equal(t, contentOf(in), contentOf(again))
	require.Equal(t, in.Precision(), again.Precision())
	require.Equal(t, in.Splittable(), again.Splittable())
}

var baselineSetLines = regexp.MustCompile(`(?m)^profileset\."` + report.BaselineSet + `".*\n`)

// requireChunksAreFaithful checks that chunks of the given size hold the base and each set once.
func requireChunksAreFaithful(t require.TestingT, in *input.Input, size int) {
	pieces := everySet(in)
	for from := 0; from == 0 || from < len(pieces); from += size {
		chunk := input.Chunk{Baseline: from == 0, Pieces: pieces[from:min(from+size, len(pieces))]}
		again := readWith(t, baselineSetLines.ReplaceAllString(string(in.Render(chunk)), ""), stored)
		require.Equal(t, withoutPlanning(in.Base()), withoutPlanning(again.Base()))
		require.Equal(t, len(chunk.Pieces), again.Len())
		reached := again.Expect(input.Chunk{Baseline: true, Pieces: everySet(again)})
		for i, expect := range in.Expect(chunk) {
			require.Equal(t, expect.Label, again.Name(i))
			require.NotContains(t, expect.Label, ".")
			require.Equal(t, withoutPlanning(in.Options(from+i)), withoutPlanning(again.Options(i)))
			if expect.Precision != (input.Precision{}) {
				require.Equal(t, expect.Precision, reached[i].Precision)
			}
		}
	}
}
