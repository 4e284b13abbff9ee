package input_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/charmap"

	"github.com/simfleet/simfleet/internal/simc/input"
)

// engineCase is a run recorded from a real engine.
type engineCase struct {
	Name, Encoding, Input string
	Files                 map[string]string
	Sets                  map[string]struct{ Iterations int }
}

func engineCases(t require.TestingT) []engineCase {
	data, err := os.ReadFile("../../../testdata/simc/cases.json")
	require.NoError(t, err)
	var cases []engineCase
	require.NoError(t, json.Unmarshal(data, &cases))
	for i, c := range cases {
		if c.Encoding == "latin-1" {
			cases[i].Input, err = charmap.ISO8859_1.NewEncoder().String(c.Input)
			require.NoError(t, err)
		}
	}
	return cases
}

func (c engineCase) policy() input.Policy {
	files := fstest.MapFS{}
	for name, text := range c.Files {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return input.Policy{Limits: input.DefaultLimits(), Profiles: files}
}

func TestRecordedCasesGiveTheEnginesSets(t *testing.T) {
	refused := map[string]string{
		"trailing-comment": `line 8: "#" is not of the form name=value; put a comment on a line of its own`,
		"missing-template": `line 8: the template "n" is not defined; define it above its first use, as $(name)=value`,
	}
	// Sets that the input holds and the engine's report does not.
	unreported := map[string][]string{
		"dotted-name":                     {"ilvl 6.5"},
		"bad-set-named":                   {"a", "bad", "c"},
		"bad-set-unnamed":                 {"a", "bad", "c"},
		"bad-base":                        {"a"},
		"zero-mean":                       {"idle", "b"},
		"deterministic-with-target-error": {"a"},
	}
	notices := map[string][]string{
		"equals-in-name": {`the name "a=b" ends at its first "=", even inside quotes; rename it`},
		"capital-prefix": {`"Profileset.a" is not a set and is not simulated: a set starts with exactly "profileset."`},
	}
	options := map[string][]string{ // of the first set
		"append":          {"gear_haste_rating=100", "gear_intellect=2000"},
		"redefine":        {"gear_haste_rating=300"},
		"empty-set":       nil,
		"one-line":        {"gear_haste_rating=100"},
		"templates":       {"gear_haste_rating=100"},
		"includes":        {"gear_haste_rating=100"},
		"include-in-set":  {"gear_haste_rating=100", "gear_intellect=2000"},
		"equals-in-name":  {"b=gear_haste_rating=100"},
		"bad-set-unnamed": {"gear_haste_rating=100"},
	}
	for _, c := range engineCases(t) {
		t.Run(c.Name, func(t *testing.T) {
			if message, ok := refused[c.Name]; ok {
				assert.EqualError(t, refusal(t, c.Input, c.policy()), message)
				return
			}
			in := readWith(t, c.Input, c.policy())
			names := unreported[c.Name]
			for name := range c.Sets {
				names = append(names, name)
			}
			assert.ElementsMatch(t, names, contentOf(in).Names)
			assert.Equal(t, notices[c.Name], in.Notices())
			if want, ok := options[c.Name]; ok {
				assert.Equal(t, want, pairs(in.Options(0)))
			}
			for set, expect := range in.Expect(input.Chunk{Pieces: everySet(in)}) {
				if result, ok := c.Sets[in.Name(set)]; ok && c.Name != "two-actors-late-option" {
					assert.Equal(t, input.Precision{Iterations: result.Iterations}, expect.Precision)
				}
			}
			requireStoredFormIsFaithful(t, in)
			requireChunksAreFaithful(t, in, 1)
		})
	}
}

func TestRealInputsSplitWithNothingLost(t *testing.T) {
	paths, err := filepath.Glob("../../../../shared/simc/inputs/*.simc")
	require.NoError(t, err)
	if len(paths) == 0 {
		t.Skip("../shared/simc/inputs is absent")
	}
	// These files hold one option a line, so they can be read without SimC's grammar.
	setLine := regexp.MustCompile(`^profileset\.(.*?)(\+?)=(.*)$`)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			want := content{Sets: map[string][]string{}}
			for line := range strings.Lines(string(data)) {
				line = strings.ReplaceAll(strings.TrimSpace(line), `"`, "")
				if m := setLine.FindStringSubmatch(line); m != nil {
					if _, known := want.Sets[m[1]]; !known {
						want.Names = append(want.Names, m[1])
					}
					if m[2] == "" {
						want.Sets[m[1]] = nil
					}
					want.Sets[m[1]] = append(want.Sets[m[1]], m[3])
				} else if line != "" && line[0] != '#' && !strings.HasPrefix(line, "choice") { // A search's options are not the base's.
					want.Base = append(want.Base, line)
				}
			}
			in := read(t, string(data))
			require.Equal(t, want, contentOf(in))
			assert.Empty(t, in.Notices())
			requireStoredFormIsFaithful(t, in)
			requireChunksAreFaithful(t, in, 37)
		})
	}
}
