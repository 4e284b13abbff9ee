package diff_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/internal/diff"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

func TestAnActionListIsComparedActionByAction(t *testing.T) {
	d := compare(t,
		made{text: "actions=a/b/c/d/e/f/g/h/i\n"},
		made{text: "# a remark\nactions=a\nactions+=/b,if=x>1\nactions+=/c/d/e/f/g/h\nactions+=/new/i\n"})
	require.Equal(t, []string{
		" level=80", " actions=a", "-actions+=/b", "+actions+=/b,if=x>1", " actions+=/c", " actions+=/d",
		"...", " actions+=/g", " actions+=/h", "+actions+=/new", " actions+=/i",
	}, lines(d.Input.Base))
	require.Equal(t, []int{2, 1}, []int{d.Input.Base.Added, d.Input.Base.Removed})
	require.False(t, d.Input.Same)

	require.True(t, compare(t, made{text: "actions=a/b\nprofileset.x=actions=c/d\n"}, made{text: "actions=a actions+=/b\nprofileset.x=actions=c\nprofileset.x+=actions+=/d\n"}).Input.Same)
}

func TestChoicesAndScenariosAreLinesOfTheBase(t *testing.T) {
	const search = "choice.head.Crown=head=crown\nscenario.boss=desired_targets=1\n"
	d := compare(t, made{text: search}, made{text: search + "choice.head.Hood=head=hood\nscenario.plain=\n"})
	require.Equal(t, []string{
		" level=80", ` choice."head.Crown"+=head=crown`, `+choice."head.Hood"+=head=hood`, ` scenario."boss"+=desired_targets=1`, `+scenario."plain"+=`,
	}, lines(d.Input.Base))
}

func TestManyScatteredEditsStayApart(t *testing.T) {
	before := numbered(2000, "actions+=/spell_%d")
	d := compare(t, made{text: before}, made{text: strings.ReplaceAll(before, "7\n", "7,if=1\n")})
	require.Equal(t, []int{200, 200}, []int{d.Input.Base.Added, d.Input.Base.Removed})
	require.True(t, d.Input.Base.Cut, "with their context, they are more lines than are listed")
}

func TestSetsArePairedByNameAndThenByOptions(t *testing.T) {
	d := compare(t,
		made{text: "profileset.kept=head=a\nprofileset.edited=head=b\nprofileset.edited+=neck=b\nprofileset.old=head=c\nprofileset.gone=head=d\nprofileset.bad=head=e\n",
			rows: []ranking.Row{row("kept", 1100, 3), row("edited", 1000, 3), row("old", 1000, 3), row("gone", 1000, 3), row("bad", 1000, 3)}},
		made{text: "profileset.fresh=head=f\nprofileset.new=head=c\nprofileset.edited=head=b\nprofileset.edited+=neck=x\nprofileset.kept=head=a\nprofileset.bad=head=e\n",
			rows: []ranking.Row{row("kept", 1101, 3), row("edited", 1050, 3), row("new", 900, 3), row("fresh", 1, 3), {Name: "bad"}}})
	in := d.Input
	require.Equal(t, []int{1, 1, 1, 1}, []int{in.Added.Total, in.Removed.Total, in.Changed.Total, in.Renamed.Total})
	require.Equal(t, []string{"+head=f"}, lines(in.Added.Sets[0].Options))
	require.Equal(t, "gone", in.Removed.Sets[0].Name)
	require.Equal(t, []string{" head=b", "-neck=b", "+neck=x"}, lines(in.Changed.Sets[0].Options))
	require.Equal(t, []string{"old", "new"}, []string{in.Renamed.Sets[0].Was, in.Renamed.Sets[0].Name})

	require.Equal(t, []string{"new worse", "edited better", "kept within_error"}, outcomes(d.Sets))
	require.Equal(t, "old", d.Sets.Rows[0].Was)
	require.True(t, d.Sets.Rows[1].OptionsChanged)
	require.InDelta(t, 10, *d.Sets.Rows[2].A.Gain, 1e-9)
	require.Equal(t, []int{3, 1, 1, 1}, []int{d.Sets.Compared, d.Sets.Failed, d.Sets.OnlyA, d.Sets.OnlyB})
	require.Contains(t, d.Verdict, "Of 4 common sets, 1 is clearly better, 1 is clearly worse and 1 lacks a result")
}

func TestOptionsAndTheEngineAreCompared(t *testing.T) {
	d := compare(t, made{}, made{edit: func(s *diff.Sim) {
		s.Record.Options = sim.Options{Iterations: 50, Label: "no matter", Tier: "premium"}
		s.Record.Engine = sim.Engine{Name: "nightly", Hash: strings.Repeat("ab", 16)}
	}})
	require.Equal(t, []api.OptionChange{{Name: "engine", B: "nightly (abababababab)"}, {Name: "iterations", B: "50"}}, d.Input.Options)
}

func TestListsAreBoundedAndCounted(t *testing.T) {
	d, err := tryCompare(t, made{text: numbered(50, "profileset.s%d=head=a")}, made{text: numbered(300, "profileset.s%d=head=b")}, api.DiffOptions{Limit: 3})
	require.NoError(t, err)
	require.Equal(t, []int{50, 250}, []int{d.Input.Changed.Total, d.Input.Added.Total})
	require.Len(t, d.Input.Added.Sets, 3)
	require.Equal(t, "s52", d.Input.Added.Sets[2].Name)
}

func TestAChangeAtTheEndOfAVeryLongLineIsNoticed(t *testing.T) {
	text := func(end string) string {
		long := strings.Repeat("x", 200<<10) + end
		return "talents=" + long + "\nprofileset.s=talents=" + long + "\n"
	}
	d := compare(t, made{text: text("1")}, made{text: text("2")})
	require.Equal(t, 1, d.Input.Base.Added)
	require.Less(t, len(strings.Join(lines(d.Input.Base), "")), 5000)
	require.True(t, d.Input.Changed.Sets[0].Options.Cut)
	require.True(t, compare(t, made{text: text("1")}, made{text: text("1")}).Input.Same)

	_, err := tryCompare(t, made{}, made{text: "profileset." + strings.Repeat("n", 70<<10) + "=head=a\n"}, api.DiffOptions{Limit: 1})
	require.True(t, api.HasCode(err, http.StatusUnprocessableEntity), err)
}
