package input_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/simfleet/simfleet/internal/simc/input"
)

func pastedFile(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join("../../../testdata/simc/pasted", name))
	require.NoError(t, err)
	return string(text)
}

func TestPastedTextReadsLikeTheCleanText(t *testing.T) {
	const (
		top   = "iterations=20\nmax_time=60\nrime=Example\nlevel=80\ngear_intellect=1000\n"
		rest  = "actions=frost_bolt\nprofileset.Haste=gear_haste_rating=300\n"
		curly = "read curly quotes as straight ones, first on line "
	)
	for _, c := range []struct{ pasted, clean, notice string }{
		{pastedFile(t, "window-header.simc"), "default_region=us\n" + top + rest, `dropped the option "item_db_source": its sources other than local need a network`},
		{pastedFile(t, "code-fence.simc"), top + rest, "ignored the marks of a code block, first on line 1"},
		{pastedFile(t, "curly-quotes.simc"), top + strings.Replace(rest, "Haste", `"More haste"`, 1), curly + "7"},
		{pastedFile(t, "no-break-space.simc"), top + "gear_crit_rating=300\n" + rest, "U+00A0 as a plain space, first on line 5"},
		{"```simc\r\n" + hero + "```\r\n", hero, "code block"},
		{"~~~\n" + hero + "~~~", hero, "code block"},
		{"```rime=Hero\nlevel=80```", hero, "code block"},
		{"```# My hero\n" + hero, hero, "code block"},
		{"rime=„My Hero“\n", `rime="My Hero"`, curly + "1"},
		{"rime=\"My Hero”\n", `rime="My Hero"`, curly + "1"},
		{"rime=Hero\n\u00a0\u00a0# a remark\nlevel=80\u00a0\n\u00a0\n", hero, "U+00A0 as a plain space, first on line 2"},
		{"rime=Hero\xa0level=80", hero, "U+00A0"},
		{"rime=Hero\u3000level=80", hero, "U+3000"},
		{"rime=Hero\n\ufefflevel=80", hero, "invisible character U+FEFF, first on line 2"},
		{"\x1b[32m# a remark\x1b[0m\nrime=\x1b[1;33mHero\x1b[m\nlevel=80", hero, "colour codes, first on line 1"},
		{"rime=He\u200bro\nlevel=80", hero, "invisible character U+200B"},
	} {
		in := read(t, c.pasted)
		assert.Equal(t, contentOf(read(t, c.clean)), contentOf(in), c.pasted)
		if assert.Len(t, in.Notices(), 1, c.pasted) {
			assert.Contains(t, in.Notices()[0], c.notice)
		}
		requireStoredFormIsFaithful(t, in)
	}
}

func TestTextThatOnlyLooksPastedStays(t *testing.T) {
	for _, name := range []string{`"The “best” one"`, "\"a\u00a0b=\u200b\"", "12”", "\"```\"", "Big\u00a0Boss"} {
		text := "rime=" + name + "\n"
		want := []string{"rime=" + strings.Trim(name, `"`)}
		in := read(t, text)
		assert.Equal(t, want, pairs(in.Base()))
		requireStoredFormIsFaithful(t, in)
		inlined := inline(t, "me.simc", writeFiles(t, map[string]string{"me.simc": text}))
		assert.Equal(t, want, pairs(read(t, inlined).Base()))
	}
}

func TestARefusalNamesHowTheTextWasSaved(t *testing.T) {
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		for _, text := range []string{hero, "# remark\n" + hero, "# remark\r\n" + hero} {
			utf16, err := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().String(text)
			require.NoError(t, err)
			assert.Contains(t, refusal(t, utf16, input.Policy{}).Cause, "UTF-16")
		}
	}
	for _, text := range []string{"rime=\"Hero\"\rlevel=80\r", "rime=Hero\r# remark\r", "# remark\rrime=Hero"} {
		assert.Contains(t, refusal(t, text, input.Policy{}).Cause, "bare CR")
	}
}

func TestSetsReachThePlayerBelowAnEnemy(t *testing.T) {
	const set, option = "profileset.a=level=70\n", "profileset_main_actor_index="
	for text, want := range map[string]string{
		pastedFile(t, "enemy-first.simc"):                                     "1",
		"pvp=1\ntank_dummy=Dummy\ntank_dummy_type=heroic\n" + hero + set:      "1",
		"enemy=A\nenemy_tank=Hero\ncopy=B\nenemy=C\n" + hero + set:            "3",
		"enemy=A\nsome_setting=on\nenemy=B\n" + hero + "spec=frost\n" + set:   "2",
		"enemy=Boss\n" + hero + option + "0\n" + set:                          "0",
		"enemy=Boss\n" + hero:                                                 "",
		hero + "enemy=Boss\n" + set:                                           "",
		hero + "spec=frost\nenemy=Boss\nrime=Other\ngear_intellect=1\n" + set: "",
	} {
		in := read(t, text)
		var got string
		for _, pair := range pairs(in.Base()) {
			if value, found := strings.CutPrefix(pair, option); found {
				got += value
			}
		}
		assert.Equal(t, want, got, text)
		assert.Equal(t, want != "" && want != "0", len(in.Notices()) == 1, text)
		requireStoredFormIsFaithful(t, in)
	}
}

func TestANamedControllerNeedsOneChunk(t *testing.T) {
	in := read(t, hero+"profileset.a=level=70\nprofileset_controller.min_player_stat=stat=haste,amount=1\n")
	assert.False(t, in.Splittable())
	assert.True(t, in.Controlled())
	assert.Empty(t, in.Notices())
}

func TestInlinedFilesKeepTheirLinesAndNotices(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"me.simc": "# me\nrime=“My Hero”\n\nlevel=80 spec=frost\nactions=frost_blot\n", "bad.simc": "\n\nlevel=1\nsave=x\n",
	})
	missing := refusal(t, inline(t, "# sets\ninput=me.simc\n\na=1 b=2\ninput=gone.simc\n", dir), input.Policy{})
	assert.ErrorContains(t, missing, `line 5: input= names the file "gone.simc"`)
	assert.Empty(t, missing.File)
	assert.ErrorContains(t, refusal(t, inline(t, "me.simc\nprofileset.a=bad.simc", dir), input.Policy{}), `"bad.simc", line 4: `)

	flat := inline(t, "me.simc", dir)
	assert.Equal(t, []string{`read curly quotes as straight ones, first on line 2 of "me.simc"`}, read(t, flat).Notices())
	assert.NotContains(t, flat, dir)
	at, err := input.Locate(strings.NewReader(flat), "Error: unable to create action: frost_blot", false)
	require.NoError(t, err)
	assert.Equal(t, `line 5 of "me.simc": "actions=frost_blot"`, at.Description)
	assert.Equal(t, "actions=frost_blot", strings.Split(flat, "\n")[at.Line-1])
}

func TestLocateFindsTheLineOfAnError(t *testing.T) {
	text := "# blot\n" + hero + "profileset.a=actions=blot\nactions=blotter\n" + strings.Repeat("x", 200<<10) +
		"\nactions+=/Blot\nprofileset.b=actions=blot\ndeterministic=1\nspec=fire"
	const failure = "Actor 'Hero': Player 'Hero' unable to create action: "
	for _, c := range []struct {
		message string
		inSets  bool
		line    int
	}{
		{"Error: " + failure + "blot", false, 7},
		{"ERROR! Profileset 'b' Setup failure: " + failure + "blot", true, 8},
		{"Error: deterministic=1 cannot be used with non-zero target_error values!", false, 9},
		{"Error: Option 'spec' with value 'fire': Invalid specialization 'fire'.", false, 10},
		{"Error: " + failure + "absent", false, 0},
		{"Error: No active players in sim!", false, 0},
	} {
		at, err := input.Locate(strings.NewReader(text), c.message, c.inSets)
		require.NoError(t, err)
		assert.Equal(t, c.line, at.Line, c.message)
	}
}
