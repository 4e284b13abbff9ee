package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const exampleExport = "../../../examples/export.simc"

// inputFile writes an input, beside a file fight.simc that it may include.
func inputFile(t *testing.T, text string) string {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "fight.simc"), []byte("max_time=60\n"), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "input.simc"), []byte(text), 0o644))
	return filepath.Join(dir, "input.simc")
}

func exportWith(t *testing.T, more string) string {
	text, err := os.ReadFile(exampleExport)
	require.NoError(t, err)
	return inputFile(t, string(text)+more)
}

func TestPlanShowsTopGearsChoices(t *testing.T) {
	const want = `Kind          search
Metric        dps
Groups        3
Choices       6
Combinations  14

head, 1 choice:
  Star Circlet (285) [weekly], costs weekly_reward:1

finger, 4 choices:
  Copper Band (280) + Tin Loop (265)
  Copper Band (270) + Opal Seal (285) [weekly], costs weekly_reward:1
  Opal Seal (285) [weekly] + Tin Loop (265), costs weekly_reward:1
  Copper Band (280) + Opal Seal (285) [weekly], costs weekly_reward:1

talents, 1 choice:
  M+

Limits:
  weekly_reward, at most 1
`
	for _, file := range []string{exampleExport, exportWith(t, "input=fight.simc")} {
		code, stdout, stderr := run(t, "plan", file, "--top-gear", "--top", "3", "--lock", "main_hand", "--lock", "off_hand", "--leave-out", "Iron Crown (276)")
		require.Zero(t, code, stderr)
		assert.Equal(t, want, stdout)
	}
}

func TestPlanNamesTheKindAndWhatItCompares(t *testing.T) {
	sets := "mage=A\nthreads=2\n"
	for i := range maxListed + 2 {
		sets += fmt.Sprintf("profileset.S%d=level=%d\n", i, i)
	}
	for _, c := range []struct{ file, flags, want string }{
		{inputFile(t, sets), "", `(?s)^Kind +plain sim\n.*Sets +52\n.*  S49\n  and 2 more\n\nNotices:\n.*threads`},
		{inputFile(t, sets), "--smart --top 2", `^Kind +smart sim\n`},
		{inputFile(t, "single_actor_batch=1\nmage=A\nspec=frost\ncopy=B\n"), "", `(?s)^Kind +several actors.*Actors +2\n.*  A\n  B\n`},
		{inputFile(t, "mage=A\nchoice.race.Orc=race=orc\n"), "--top 2", `(?s)^Kind +search\n.*Combinations +2\n`},
		{exportWith(t, "scenario.boss=desired_targets=1\nscenario.pack=desired_targets=5\nscenario_weight.boss=3\n"), "--top-gear",
			`(?s)Combinations +96\n.*Scenarios:\n  boss, weight 3\n  pack, weight 1\n`},
		{exampleExport, "", `(?s)Sets +0\n\nNotices:\n.*add --top-gear`},
	} {
		code, stdout, stderr := run(t, append([]string{"plan", c.file}, strings.Fields(c.flags)...)...)
		require.Zero(t, code, stderr)
		assert.Regexp(t, c.want, stdout)
	}
}

func TestOptionsThatDoNotSuitTheInputAreBadUsage(t *testing.T) {
	for want, args := range map[string][]string{
		"simfleet: top only applies to a smart sim": {"submit", exampleExport, "--top", "3"},
		"only apply to Top Gear":                    {"submit", exampleExport, "--lock", "head"},
		`no slot "hat" to lock`:                     {"submit", exampleExport, "--top-gear", "--lock", "hat"},
		"finds no other items":                      {"plan", inputFile(t, "mage=A\n"), "--top-gear"},
		"simfleet: line 55: ":                       {"plan", exportWith(t, "save=x\n"), "--top-gear"},
		"simfleet: Top Gear makes a search of the input, and the input has both": {"plan", exportWith(t, "profileset.A=level=1\n"), "--top-gear"},
	} {
		code, _, stderr := run(t, args...)
		assert.Equal(t, exitUsage, code, want)
		assert.Contains(t, stderr, want)
	}
}
