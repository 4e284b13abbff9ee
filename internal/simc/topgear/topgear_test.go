package topgear_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/topgear"
)

func example(t *testing.T) string {
	text, err := os.ReadFile("../../../examples/export.simc")
	require.NoError(t, err)
	return string(text)
}

func choices(t *testing.T, export string, o topgear.Options) string {
	t.Helper()
	lines, err := topgear.Choices(strings.NewReader(export), o)
	require.NoError(t, err)
	return lines
}

func TestAnExportBecomesChoices(t *testing.T) {
	assert.Equal(t, `
choice.head."Iron Crown (276)"+=head=,id=102,bonus_id=3,enchant_id=11
choice.head."Star Circlet (285) [weekly]"+=head=,id=103,enchant_id=11
choice_cost.head."Star Circlet (285) [weekly]"+=weekly_reward:1
choice.finger."Copper Band (280) + Tin Loop (265)"+=finger1=,id=201,enchant_id=22,bonus_id=4
choice.finger."Copper Band (280) + Tin Loop (265)"+=finger2=,id=202,enchant_id=21
choice.finger."Copper Band (270) + Opal Seal (285) [weekly]"+=finger1=,id=201,enchant_id=21
choice.finger."Copper Band (270) + Opal Seal (285) [weekly]"+=finger2=,id=203,enchant_id=21
choice_cost.finger."Copper Band (270) + Opal Seal (285) [weekly]"+=weekly_reward:1
choice.finger."Opal Seal (285) [weekly] + Tin Loop (265)"+=finger1=,id=203,enchant_id=21
choice_cost.finger."Opal Seal (285) [weekly] + Tin Loop (265)"+=weekly_reward:1
choice.finger."Opal Seal (285) [weekly] + Tin Loop (265)"+=finger2=,id=202,enchant_id=21
choice.finger."Copper Band (280) + Opal Seal (285) [weekly]"+=finger1=,id=201,enchant_id=22,bonus_id=4
choice.finger."Copper Band (280) + Opal Seal (285) [weekly]"+=finger2=,id=203,enchant_id=21
choice_cost.finger."Copper Band (280) + Opal Seal (285) [weekly]"+=weekly_reward:1
choice.main_hand."Oak Staff (280)"+=main_hand=,id=302,enchant_id=31
choice.off_hand."Empty off hand"+=off_hand=
choice.talents."M+"+=talents=CAEBBBBB
choice_limit.weekly_reward=1
`, choices(t, example(t), topgear.Options{}))
}

func TestOptionsNarrowTheChoices(t *testing.T) {
	assert.Equal(t, `
choice.finger."Copper Band (270) + Opal Seal (285) [weekly]"+=finger1=,id=201,enchant_id=21
choice.finger."Copper Band (270) + Opal Seal (285) [weekly]"+=finger2=,id=203,enchant_id=21
choice_cost.finger."Copper Band (270) + Opal Seal (285) [weekly]"+=weekly_reward:1
choice_limit.weekly_reward=1
`, choices(t, example(t), topgear.Options{Lock: []string{"Head", "finger1", "main_hand", "talents"}}))

	assert.Equal(t, `
choice.head."Felt Hood (270) #2"+=head=,id=101,bonus_id=2/1
choice.head."Iron Crown (276)"+=head=,id=102,bonus_id=3
choice.main_hand."Oak Staff (280)"+=main_hand=,id=302
`, choices(t, example(t), topgear.Options{
		Lock: []string{"rings", "off_hand"}, LeaveOut: []string{"Star Circlet (285) [weekly]", "M+"}, NoEnchantCopy: true,
	}))
}

func TestOnlyTheAddonsSectionsOfferItems(t *testing.T) {
	const export = `mage=A
# head=,id=1
# talents=SWITCHEDOFF
### Offspec Loadouts: Fire
# Offspec Loadout: Burn
# offspec_talents=FIRE
### Gear from Bags
# shirt=,id=2
# Cap (200)
# upgrade_levels=1:2::
# head=,id=3
#
# trinket1=,id=4
### Weekly Reward Choices
# Charm (210)
# trinket1=,id=5
# Idol (210)
# trinket1=,id=6
# Cape (210)
# back=,id=7
### End of Weekly Reward Choices
# head=,id=8
### Merchant items
# Belt
# waist=,id=9
### Linked gear
# Cape
# back=,id=7
### Additional Character Info
# head=,id=10
`
	lines := choices(t, export, topgear.Options{})
	for _, want := range []string{
		`choice.head."Cap (200)"+=head=,id=3`, `choice.waist."Belt [merchant]"+=waist=,id=9`, `choice.trinket."Item 4"+=trinket2=,id=4`,
		`choice.trinket."Item 4 + Idol (210) [weekly]"+=trinket1=,id=4`, `[linked]"+=back=,id=7`,
	} {
		assert.Contains(t, lines, want+"\n")
	}
	for _, unwanted := range []string{"id=1\n", "id=2", "id=8", "id=10", "talents", "[weekly] + ", "choice_cost.back"} {
		assert.NotContains(t, lines, unwanted)
	}
}

func TestAnExportReadsTheSameHoweverItWasSaved(t *testing.T) {
	plain := example(t)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(plain, "\n", "\r\n"))
	require.NoError(t, err)
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err = w.Write([]byte(plain))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	for name, saved := range map[string]string{
		"BOM": "\ufeff" + plain, "UTF-16 with CRLF": utf16, "gzip": zipped.String(), "code block": "```simc\n" + plain + "```",
		"indented": strings.ReplaceAll(plain, "\n", " \n\t"), "no-break spaces": strings.ReplaceAll(plain, "# ", "#\u00a0"),
		"doubled line ends": strings.ReplaceAll(plain, "\n", "\n\n"), "invisible characters": strings.ReplaceAll(plain, "\n", "\u200b\n"),
	} {
		assert.Equal(t, choices(t, plain, topgear.Options{}), choices(t, saved, topgear.Options{}), name)
	}
	assert.Contains(t, choices(t, strings.ReplaceAll(plain, "Iron", "F\xe9e"), topgear.Options{}), "Fée Crown", "Latin-1")
}

func TestCommentsRestoreAnExportThatLostItsOwn(t *testing.T) {
	export, err := topgear.Read(strings.NewReader(example(t)))
	require.NoError(t, err)
	var bare string
	for line := range strings.Lines(example(t)) {
		if !strings.HasPrefix(line, "#") {
			bare += line
		}
	}
	o := topgear.Options{NoEnchantCopy: true}
	assert.Equal(t, choices(t, example(t), o), choices(t, bare+export.Comments(), o))
}

func TestRefusals(t *testing.T) {
	const bags = "mage=A\n### Gear from Bags\n"
	items := func(slot string, n int) (text string) {
		for id := range n {
			text += fmt.Sprintf("# %s=,id=%d\n", slot, id)
		}
		return text
	}
	for _, c := range []struct {
		export string
		o      topgear.Options
		want   string
	}{
		{export: "mage=A\nhead=,id=1\n### Gear from Bags\n# head=,id=1\n", want: "finds no other items"},
		{bags + items("head", 1), topgear.Options{Lock: []string{"head"}}, "nothing left to choose"},
		{bags + items("head", 1), topgear.Options{Lock: []string{"head1"}}, `no slot "head1" to lock; name some of head, neck`},
		{bags + items("head", 1), topgear.Options{LeaveOut: []string{"Hat"}}, `no item "Hat" to leave out`},
		{bags + items("head", 9), topgear.Options{MaxBytes: 100}, "larger than the limit of 100 B"},
		{export: bags + items("trinket1", 45), want: "trinket make more than the limit of 1,000 pairs"},
		{export: bags + items("trinket1", 44) + items("finger1", 44) + items("head", 21), want: "limit of 2,000 choices"},
		{export: bags + items("head", 1501), want: "line 1503: the export lists more than"},
		{export: bags + "# head=,id=1 html=x\n", want: `line 3: "head=,id=1 html=x" is not as the addon writes it`},
		{export: example(t) + example(t), want: "a second export begins here"},
		{export: strings.Repeat("#\n", 1<<20), want: "larger than the limit of 1.0 MiB"},
	} {
		_, err := topgear.Choices(strings.NewReader(c.export), c.o)
		var refusal *input.Error
		require.ErrorAs(t, err, &refusal, c.want)
		assert.ErrorContains(t, err, c.want)
	}
}
