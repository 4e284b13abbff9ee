package input_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/fstest"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/simfleet/simfleet/internal/simc/input"
)

func TestGrammarIsSimCs(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"quotes anywhere":           {`n"am"e=a" "b c=d`, []string{"name=a b", "c=d"}},
		"open quote ends with line": {"a=\"x y\nb=1", []string{"a=x y", "b=1"}},
		"space after quote joins":   {`a="x" b=1`, []string{"a=xb=1"}},
		"no escapes":                {`a=x\" y`, []string{`a=x\ y`}},
		"hash inside a line":        {"a=1 #b=2", []string{"a=1", "#b=2"}},
		"lone CR separates":         {"a=1\rb=2", []string{"a=1", "b=2"}},
		"nested templates":          {"$(i)=2\n$(v2)=x\na=$(v$(i))", []string{"a=x"}},
		"template in a definition":  {"$(i)=2\n$(v$(i))=$(i)$(i)\na$(i)=$(v2)", []string{"a2=22"}},
		"template is one token":     {"$(o)=\"a=1 b=2\"\n$(o)", []string{"a=1 b=2"}},
		"empty template":            {"$(o)=\n$(o) a=1", []string{"a=1"}},
		"ten templates":             {"$(x)=1\na=" + strings.Repeat("$(x)", 10), []string{"a=1111111111"}},
		"Latin-1 line by line":      {"a=\xe9\nb=é", []string{"a=é", "b=é"}},
	} {
		t.Run(name, func(t *testing.T) {
			in := read(t, hero+c.text)
			assert.Equal(t, c.want, pairs(in.Base())[2:])
			requireStoredFormIsFaithful(t, in)
		})
	}
}

func TestSetValuesAreParsedAgainWithTheirOwnTemplates(t *testing.T) {
	const define = hero + "$(d)=$\n$(x)=base\nprofileset.a=$(d)(x)=own\n"
	in := read(t, define+"profileset.b=v=$(x)\nprofileset.a+=\"v=$(d)(x) w=1\"\n")
	assert.Equal(t, []input.Option{{Name: "v", Value: "own w=1"}}, in.Options(0))
	assert.Equal(t, []input.Option{{Name: "v", Value: "base"}}, in.Options(1))

	for _, use := range []string{"profileset.b=v=$(d)(x)", "profileset.a=v=$(d)(x)"} {
		assert.Contains(t, refusal(t, define+use, input.Policy{}).Cause, `"x" is not defined`)
	}
}

func TestSyntaxErrorsNameCauseAndLine(t *testing.T) {
	for text, cause := range map[string]string{
		"max_time = 60":                        `"max_time" is neither`,
		"=1":                                   "has no name",
		"profileset.a==1":                      "has no name",
		"profileset.=a=1":                      "a set has no name",
		"profileset.+=a=1":                     "a set has no name",
		"$x=1":                                 "not a template's name",
		"a=$(x":                                "not closed",
		"a=" + strings.Repeat("$(x)", 11):      "more than the 10 templates",
		"a=\x00":                               "NUL",
		"iterations=many":                      `iterations cannot be "many"`,
		"iterations=99999999999":               "iterations cannot be",
		"target_error=nan":                     "target_error cannot be",
		"target_error=1e999":                   "target_error cannot be",
		"target_error=0x1":                     "target_error cannot be",
		"\x1b[2J" + strings.Repeat("x", 9_000): `"\x1b[2Jxx`,
	} {
		err := refusal(t, hero+"\n# note\n"+text, input.Policy{})
		assert.Contains(t, err.Cause, cause)
		assert.Equal(t, 5, err.Line)
		assert.Less(t, len(err.Error()), 500)
	}
}

func TestInputWithNothingToSimulateIsRefused(t *testing.T) {
	for _, text := range []string{"", " \n# note\n", "\uFEFF", gzipped(t, "")} {
		assert.Equal(t, "the input is empty", refusal(t, text, input.Policy{}).Cause)
	}
	for _, text := range []string{"iterations=10\nmax_time=60", "profileset.a=level=1", "threads=2", "enemy=Boss\nlevel=80\nhead=hat,id=1"} {
		assert.Contains(t, refusal(t, text, input.Policy{}).Cause, "no actor")
	}
	for _, text := range []string{"class_of_tomorrow=Ann", "mage=1"} {
		assert.Equal(t, []string{text}, pairs(read(t, text).Base()))
	}
}

func TestSavedFilesReadLikeACleanOne(t *testing.T) {
	const clean = hero + "name=\"open quote\nprofileset.\"Café 名\"=a=1\nprofileset.b=a=2\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf)
		require.NoError(t, err)
		return text
	}
	for name, c := range map[string]struct{ saved, text string }{
		"CRLF":            {crlf, crlf},
		"byte order mark": {"\uFEFF" + clean, clean},
		"UTF-16LE":        {utf16(unicode.LittleEndian), crlf},
		"UTF-16BE":        {utf16(unicode.BigEndian), crlf},
		"no last newline": {strings.TrimSpace(clean), strings.TrimSpace(clean)},
		"gzip":            {gzipped(t, clean), clean},
		"gzipped UTF-16":  {gzipped(t, utf16(unicode.LittleEndian)), crlf},
	} {
		t.Run(name, func(t *testing.T) {
			in, err := input.Read(iotest.OneByteReader(strings.NewReader(c.saved)), input.Policy{})
			require.NoError(t, err)
			assert.Equal(t, contentOf(read(t, clean)), contentOf(in))

			r, err := input.Text(strings.NewReader(c.saved))
			require.NoError(t, err)
			text, err := io.ReadAll(r)
			require.NoError(t, err)
			assert.Equal(t, c.text, string(text))
		})
	}
}

func TestDamagedGzipIsRefusedButABrokenReaderIsNot(t *testing.T) {
	zipped := gzipped(t, hero+"profileset.a=level=1\n")
	for _, text := range []string{zipped[:2], zipped[:len(zipped)/2], zipped[:len(zipped)-1], zipped + "trailing rubbish"} {
		assert.Contains(t, refusal(t, text, input.Policy{}).Cause, "damaged gzip")
	}
	for _, before := range []string{"", hero + "max_ti", zipped[:5], zipped[:len(zipped)/2]} {
		_, err := input.Read(io.MultiReader(strings.NewReader(before), iotest.ErrReader(io.ErrUnexpectedEOF)), input.Policy{})
		require.ErrorIs(t, err, io.ErrUnexpectedEOF)
		assert.NotErrorAs(t, err, new(*input.Error))
	}
}

func TestBundledProfilesAreInlined(t *testing.T) {
	p := input.Policy{Profiles: fstest.MapFS{
		"Raid.simc":       {Data: []byte("Mage.simc\n")},
		"T1/Mage.simc":    {Data: []byte("mage=Ann\n")},
		"T1/Named.v2.txt": {Data: []byte("mage=$(current_base_name)\n")},
		"T1/Outer.simc":   {Data: []byte("input=Named.v2.txt\nname=$(current_base_name)\n")},
		"T1/Saves.simc":   {Data: []byte("mage=Ann\nsave=x\n")},
	}}
	for _, text := range []string{"Mage.simc", "T1/Mage.simc", "input=./profiles/T1/Mage.simc", "../profiles/T1/Mage.simc", "Raid.simc"} {
		assert.Equal(t, []string{"mage=Ann"}, pairs(readWith(t, text, p).Base()), text)
	}
	assert.Equal(t, []string{"mage=Named", "name=Outer"}, pairs(readWith(t, "input=Outer.simc", p).Base()))

	for _, text := range []string{"/T1/Mage.simc", "../Mage.simc", "T1", "age.simc", "input=", "profileset.a=input=mine.simc"} {
		assert.Contains(t, refusal(t, hero+text, p).Try, "`simfleet run` or `simfleet submit`", text)
	}
	assert.ErrorContains(t, refusal(t, "Saves.simc", p), `"T1/Saves.simc", line 2: the option "save"`)
}

func TestFactsAboutAnInput(t *testing.T) {
	const set = "profileset.a=level=1\n"
	plain := read(t, hero+set)
	assert.True(t, plain.Splittable())
	assert.False(t, plain.Deterministic() || plain.ExtraBaselines() || plain.OwnPrecision())
	assert.Equal(t, "dps", plain.Metric())

	assert.True(t, read(t, hero).Splittable())
	assert.False(t, read(t, hero+set+"profileset_controller+=min_player_stat").Splittable())
	assert.False(t, readWith(t, "armory=us,realm,ann\n"+set, stored).Splittable())
	assert.True(t, read(t, hero+"deterministic=0 deterministic=1").Deterministic())
	assert.False(t, read(t, hero+"deterministic=1 deterministic=0").Deterministic())
	assert.True(t, read(t, hero+"profileset.b=deterministic=1\n"+set).Deterministic())
	assert.False(t, read(t, hero+"profileset.b=deterministic=0\nprofileset.a=deterministic=1\n"+set).Deterministic())
	assert.Equal(t, "dtps", read(t, hero+"profileset_metric=hps profileset_metric=DTPS/time").Metric())
	for _, extra := range []string{"calculate_scale_factors=1", "dps_plot_stat=crit", "reforge_plot_stat=crit,haste"} {
		assert.True(t, read(t, hero+extra).ExtraBaselines(), extra)
	}
	assert.False(t, read(t, hero+"calculate_scale_factors=0 scale_only=crit").ExtraBaselines())
	assert.True(t, read(t, hero+"profileset.a=target_error=1").OwnPrecision())
	assert.False(t, read(t, hero+"profileset.a=target_error=1\n"+set).OwnPrecision())
}

func TestPrecisionHasSimCsDefaults(t *testing.T) {
	for text, want := range map[string]input.Precision{
		"":                                {Iterations: 1_000_000, TargetError: 0.2},
		"iterations= target_error=0":      {Iterations: 1_000_000, TargetError: 0.2},
		"calculate_scale_factors=1":       {Iterations: 1_000_000, TargetError: 0.05},
		"iterations=-1 target_error=.5":   {Iterations: 1_000_000, TargetError: 0.5},
		"iterations=5 iterations=50":      {Iterations: 50},
		"iterations=50 target_error=1e-1": {Iterations: 50, TargetError: 0.1},
		"iterations=10,000":               {Iterations: 10},
	} {
		assert.Equal(t, want, read(t, hero+text).Precision(), text)
	}
}

func TestTrapsGetANotice(t *testing.T) {
	for text, want := range map[string]string{
		"profilesets.a=level=1":               `"profilesets.a" is not a set`,
		"profilset.a+=level=1":                `"profilset.a" is not a set`,
		"profileset_a=level=1":                `"profileset_a" is not a set`,
		`profileset"a b c"=level=1`:           `"profileseta b c" is not a set`,
		`profileset."x=1"+=level=1`:           `ends at its first "="`,
		`name="A B" level=1`:                  "joins what follows",
		"profileset.a=iterations=10,000":      `"10,000" as "10"`,
		"iterations=1e5":                      `"1e5" as "1"`,
		"profileset.a=profileset.b=save=file": "a set within a set",
	} {
		notices := read(t, hero+text).Notices()
		require.Len(t, notices, 1, text)
		assert.Contains(t, notices[0], want)
	}
	assert.Empty(t, read(t, hero+"profileset_metric=dps\n\"profileset.a=name=A B\"\nname=\"x=y\" \n").Notices())
}

func TestACommentCannotHideLinesThatEndInABareCR(t *testing.T) {
	err := refusal(t, hero+"# sets\rprofileset.a=level=1\r", input.Policy{})
	assert.Contains(t, err.Cause, "bare CR")
	assert.Equal(t, 3, err.Line)
	assert.Equal(t, 1, read(t, hero+"# sets\r \r\nprofileset.a=level=1\r").Len())
}

func TestNoticesAreBoundedAndGivenOnce(t *testing.T) {
	var text strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&text, "profileset.s%d=html=%d.html\nProfileset.s%d=level=1\n", i, i, i)
	}
	notices := read(t, hero+text.String()).Notices()
	assert.Len(t, notices, 101)
	assert.Equal(t, 1, strings.Count(strings.Join(notices, "\n"), "html"))
	assert.Contains(t, notices[100], "further notices")
}
