package diff_test

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/fstest"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/internal/diff"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

func ofActors(rows ...ranking.Row) made {
	return made{rows: rows, edit: func(s *diff.Sim) {
		s.Summary.OfActors, s.Summary.Baseline, s.Summary.TotalSets = true, &rows[0], len(rows)
	}}
}

func TestTheCheck(t *testing.T) {
	// The reference has 1000 ± 3, so against an error of 4 that of the change is 5, or 0.5%.
	mean := func(mean float64) made { return made{edit: baseline(row("Hero", mean, 4))} }
	edited := func(edit func(*diff.Sim)) made { return made{edit: edit} }
	taken := func(mean float64) made {
		return edited(func(s *diff.Sim) {
			s.Summary.Metric, s.Summary.LowerIsBetter, s.Summary.Baseline.Mean = "dtps", true, mean
		})
	}
	deaths := edited(func(s *diff.Sim) { s.Summary.Metric = "deaths" })
	party := ofActors(row("Hero", 1000, 3), row("Mage", 500, 3))
	for name, c := range map[string]struct {
		a, b      made
		tolerance float64
		want      api.CheckResult
		reason    string
	}{
		"a loss within its error":     {b: mean(995.1), want: api.CheckPassed},
		"a loss beyond it":            {b: mean(994.9), want: api.CheckWorse, reason: "-0.51% ± 0.50%"},
		"a loss that is tolerated":    {b: mean(985.1), tolerance: 1, want: api.CheckPassed},
		"a loss that is not":          {b: mean(984.9), tolerance: 1, want: api.CheckWorse},
		"a gain":                      {b: mean(2000), want: api.CheckPassed},
		"no damage at all":            {b: made{edit: baseline(row("Hero", 0, 0))}, want: api.CheckWorse, reason: "-100.00%"},
		"less damage taken":           {a: taken(1000), b: taken(900), want: api.CheckPassed},
		"more damage taken":           {a: taken(1000), b: taken(1100), want: api.CheckWorse, reason: "-10.00%"},
		"damage taken where none was": {a: taken(0), b: taken(100), tolerance: 50, want: api.CheckWorse, reason: "where A has 0"},
		"none in either":              {a: taken(0), b: taken(0), want: api.CheckUnknown},
		"another metric":              {b: taken(1000), want: api.CheckUnknown, reason: "A measures dps, and B dtps"},
		"deaths":                      {a: deaths, b: deaths, want: api.CheckUnknown, reason: "time of death"},
		"an unknown error":            {b: edited(func(s *diff.Sim) { s.Summary.Baseline.ErrorUnknown = true }), want: api.CheckUnknown, reason: "unknown"},
		"a 0 from the first release":  {b: edited(func(s *diff.Sim) { s.Summary.Baseline.Error, s.Record.Input.Strategy = 0, "" }), want: api.CheckUnknown, reason: "unknown"},
		"no baseline":                 {b: edited(func(s *diff.Sim) { s.Summary.Baseline = nil }), want: api.CheckUnknown, reason: "no dps"},
		"a sim that runs":             {b: edited(func(s *diff.Sim) { s.Summary, s.Record.State = nil, sim.Running }), want: api.CheckUnknown, reason: "it is running"},
		"scenarios in only one":       {b: edited(func(s *diff.Sim) { s.Summary.Scenarios = []ranking.Scenario{{Name: "boss"}} }), want: api.CheckUnknown, reason: "scenarios"},
		"a second actor is worse":     {a: party, b: ofActors(row("Hero", 1200, 3), row("Mage", 480, 3)), want: api.CheckWorse, reason: `"Mage"`},
		"another actor is first":      {a: party, b: ofActors(row("Mage", 500, 3), row("Hero", 1000, 3)), want: api.CheckPassed},
		"one actor has been joined":   {b: party, want: api.CheckPassed},
		"an actor has failed":         {a: party, b: ofActors(row("Hero", 1000, 3), ranking.Row{Name: "Mage"}), want: api.CheckUnknown, reason: "failed"},
		"two actors have one name":    {a: party, b: ofActors(row("Hero", 1000, 3), row("Hero", 10, 3)), want: api.CheckUnknown, reason: "shares its name"},
		"no actor in common":          {a: party, b: ofActors(row("Ann", 1, 3), row("Ben", 1, 3)), want: api.CheckUnknown, reason: "in common"},
	} {
		t.Run(name, func(t *testing.T) {
			d, err := tryCompare(t, c.a, c.b, api.DiffOptions{Limit: 1, Tolerance: c.tolerance})
			require.NoError(t, err)
			require.Equal(t, c.want, d.Check.Result, d.Check.Reason)
			require.Contains(t, d.Check.Reason, c.reason)
			require.NotEmpty(t, d.Verdict)
			_, err = json.Marshal(d)
			require.NoError(t, err, "no figure is infinite")
		})
	}
}

func TestARoughResultMustChangeMoreToBeClear(t *testing.T) {
	const text = "profileset.long=head=a\nprofileset.short=head=b\nprofileset.once=head=c\nprofileset.\"@sum\"=head=d\n"
	rows := func(mean float64) []ranking.Row {
		return []ranking.Row{
			row("long", mean, 10), {Name: "short", Mean: 2*mean - 1000, Error: 20, Iterations: 4, Eliminated: true},
			{Name: "once", Mean: 3*mean - 2000, ErrorUnknown: true, Iterations: 1}, row("'@sum", 1000, 10),
		}
	}
	d := compare(t, made{text: text, rows: rows(1000)}, made{text: text, rows: rows(1030)})
	require.Equal(t, []string{"long better", "once unknown", "short maybe_luck", "@sum within_error"}, outcomes(d.Sets))
	require.Nil(t, d.Sets.Rows[1].PercentError)
	require.True(t, d.Sets.Rows[2].B.Eliminated)
}

func TestTheLargestChangesAreTheOnesListed(t *testing.T) {
	const sets = 200
	a, b := made{text: numbered(sets, "profileset.s%d=head=a")}, made{text: numbered(sets, "profileset.s%d=head=a")}
	for i := range sets {
		name := fmt.Sprint("s", i)
		a.rows, b.rows = append(a.rows, row(name, 1000, 1)), append(b.rows, row(name, float64(1000+i*(1-i%2*2)), 1))
	}
	d, err := tryCompare(t, a, b, api.DiffOptions{Limit: 3})
	require.NoError(t, err)
	require.Equal(t, []string{"s199 worse", "s198 better", "s197 worse"}, outcomes(d.Sets))
	require.Equal(t, sets, d.Sets.Compared)
}

func TestScenariosAreComparedOneByOne(t *testing.T) {
	// The blend that a sim stores is scaled by a noisy figure of its own, so it must not count.
	fights := func(blend, bossWeight float64, each ...ranking.InScenario) made {
		return made{edit: func(s *diff.Sim) {
			s.Summary.Baseline = &ranking.Row{Name: "Hero", Mean: blend, Error: 1, Iterations: 200, Scenarios: &each}
			for _, in := range each {
				s.Summary.Scenarios = append(s.Summary.Scenarios, ranking.Scenario{Name: in.Scenario, Weight: map[string]float64{"boss": bossWeight, "pack": 1 - bossWeight}[in.Scenario]})
			}
		}}
	}
	in := func(name string, mean float64) ranking.InScenario {
		return ranking.InScenario{Scenario: name, Mean: mean, Error: 1, Iterations: 100}
	}
	d := compare(t, fights(1000, 0.75, in("boss", 1000), in("pack", 5000)), fights(700, 0.5, in("pack", 4500), in("boss", 1080)))
	require.InDelta(t, 0.75*8-0.25*10, *d.Baseline.Percent, 1e-6)
	require.Nil(t, d.Baseline.A.Mean)
	require.Equal(t, []string{"boss better", "pack worse"}, outcomes(&api.Changes{Rows: d.Scenarios}))
	require.Contains(t, d.Notes[0], "weights differ")
}

func TestSharedSamplesAndTheStandInAreNamed(t *testing.T) {
	deterministic := made{edit: func(s *diff.Sim) { s.Record.Input.Deterministic = true }}
	on := func(engine string, reuse bool) made {
		return made{edit: func(s *diff.Sim) { s.Record.Engine.Hash, s.Record.Options.Reuse = engine, reuse }}
	}
	require.Contains(t, compare(t, deterministic, deterministic).Notes[0], "not independent")
	require.False(t, compare(t, deterministic, made{}).Dependent)
	require.True(t, compare(t, on("x", false), on("x", true)).Dependent)
	require.False(t, compare(t, on("x", true), on("y", true)).Dependent)

	d := compare(t, made{}, made{edit: func(s *diff.Sim) { s.Summary.StandIn = true }})
	require.True(t, d.StandIn)
	require.Contains(t, d.Notes[0], "B ran on the stand-in")
}

func TestASimOfTheFirstReleaseIsCompared(t *testing.T) {
	recording, err := zip.OpenReader("../../../testdata/formats/1.zip")
	require.NoError(t, err)
	defer recording.Close()
	bucket, err := fs.Sub(recording, "s3")
	require.NoError(t, err)
	data, err := fs.ReadFile(bucket, "sims/done/records/000000.json")
	require.NoError(t, err)
	record, err := sim.DecodeRecord(data)
	require.NoError(t, err)
	data, err = fs.ReadFile(bucket, s3store.Sim("done").Result(record.Result, "summary.json"))
	require.NoError(t, err)
	var summary struct{ Data ranking.Summary }
	require.NoError(t, json.Unmarshal(data, &summary))

	old := diff.Sim{Record: record, Summary: &summary.Data}
	d, err := diff.New(files{bucket}, nil).Compare(t.Context(), old, old, api.DiffOptions{Limit: 10})
	require.NoError(t, err)
	require.True(t, d.StandIn && d.Input.Same)
	require.Len(t, d.Sets.Rows, len(summary.Data.Top))
	for _, stored := range summary.Data.Top {
		for _, r := range d.Sets.Rows {
			if r.Name == stored.Name {
				require.InEpsilon(t, stored.Mean, *r.A.Mean, 1e-9)
				require.InEpsilon(t, stored.Error, *r.A.Error, 0.05)
			}
		}
	}
}

// breaking is a store whose ranking breaks off in the middle of a line.
type breaking struct{ files }

var errBroken = errors.New("the connection broke")

func (b breaking) Read(ctx context.Context, key string) (io.ReadCloser, int64, error) {
	if strings.HasSuffix(key, api.RankingCSV) {
		return io.NopCloser(io.MultiReader(strings.NewReader(rankingHeader+"1,s,fin"), iotest.ErrReader(errBroken))), 0, nil
	}
	return b.files.Read(ctx, key)
}

func TestHalfAFileIsNoResult(t *testing.T) {
	bucket := fstest.MapFS{}
	s := made{text: "profileset.s=head=a\n"}.store(t, "a", bucket)
	_, err := diff.New(breaking{files{bucket}}, nil).Compare(t.Context(), s, s, api.DiffOptions{Limit: 1})
	require.ErrorIs(t, err, errBroken)
	require.False(t, s3store.Lost(err), "trying again may help")
}

// equalSims compares pairs of sims whose samples all come from one distribution. It returns how often, in percent,
// the baseline is called different, any set is, either is, and the check fails.
func equalSims(t testing.TB, pairs, sets int, samplesOf func(set int) int) (baselines, anySet, either, failed float64) {
	random, bucket := rand.New(rand.NewPCG(1, uint64(sets))), fstest.MapFS{}
	draw := func(name string, samples int) ranking.Row {
		var sum stats.Sample
		for range samples {
			sum = sum.Add(stats.Sample{N: 1, Mean: 1000 + 20*random.NormFloat64()})
		}
		return ranking.Row{Name: name, Mean: sum.Mean, Error: sum.StudentError(), Iterations: samples + 1}
	}
	text := made{text: numbered(sets, "profileset.s%d=head=a")}
	sims, comparer := []diff.Sim{text.store(t, "a", bucket), text.store(t, "b", bucket)}, diff.New(files{bucket}, nil)
	count := func(rate *float64, happened bool) {
		if happened {
			*rate += 100 / float64(pairs)
		}
	}
	for range pairs {
		for _, s := range sims {
			rows := make([]ranking.Row, sets)
			for i := range rows {
				rows[i] = draw(fmt.Sprint("s", i), samplesOf(i))
			}
			s.Summary.Baseline, bucket[rankingKey(s.Record.ID)].Data = new(draw("Hero", 200)), rankingCSV(rows)
		}
		d, err := comparer.Compare(t.Context(), sims[0], sims[1], api.DiffOptions{Limit: 1})
		require.NoError(t, err)
		require.Equal(t, sets, d.Sets.Compared)
		count(&baselines, d.Baseline.Outcome.Clear())
		count(&anySet, d.Sets.Better+d.Sets.Worse > 0)
		count(&either, d.Baseline.Outcome.Clear() || d.Sets.Better+d.Sets.Worse > 0)
		count(&failed, d.Check.Result == api.CheckWorse)
	}
	return baselines, anySet, either, failed
}

// asInARace gives most sets very few samples.
func asInARace(set int) int { return []int{2, 3, 8, 30, 200}[set%5] }

func TestEqualSimsAreSeldomCalledDifferent(t *testing.T) {
	baselines, anySet, _, failed := equalSims(t, 500, 20, asInARace)
	require.InDelta(t, 5, baselines, 2.5)
	require.Less(t, anySet, 1.5)
	require.InDelta(t, 2.5, failed, 2)
}
