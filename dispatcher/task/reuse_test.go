package task

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/internal/reuse"
	"github.com/simfleet/simfleet/dispatcher/internal/strategy"
	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/report"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// soloFamily runs sims of one base, one after another, as soloSim does. Each leaves its samples for the later ones.
type soloFamily struct {
	testing.TB
	engine engineRun
	// files are newest first. baselines has the runs that they name, by Entry.Bundle.
	files     [][]byte
	baselines []result
}

// soloOutcome is a sim's result, and the iterations of sets and baseline that it ran for that.
type soloOutcome struct {
	ranking.Summary
	ran int
}

func (o soloOutcome) row(name string) ranking.Row {
	return o.Top[slices.IndexFunc(o.Top, func(row ranking.Row) bool { return row.Name == name })]
}

func (f *soloFamily) run(text string, options sim.Options) soloOutcome {
	in, err := input.Read(strings.NewReader(text), input.Policy{})
	require.NoError(f, err)
	record := &sim.Record{ID: fmt.Sprintf("%p.%d", f, len(f.files)), Options: options.WithDefaults()}
	record.Input.Strategy = strategy.Choose(strategy.SpecOf(record, in))
	spec := strategy.SpecOf(record, strategy.WithSets(in, &strategy.Plan{}))
	s := &soloSim{TB: f, engine: f.engine, in: spec.Input}
	var plan *strategy.Plan
	var earlier strategy.Earlier
	if options.Reuse {
		require.Empty(f, spec.ReuseObstacle())
		earlier = f.gather(record, s)
		step, err := strategy.Resume(spec, earlier)
		require.NoError(f, err)
		step.Round.Plan, step.Round.Reuse.Samples = "stored", "stored"
		plan = s.runFrom(spec, step.Round, workOf(step), step.Plan)
	} else {
		start := strategy.For(spec).Start()
		plan = s.runFrom(spec, start.Round, start.Work, &strategy.Plan{})
	}
	about := s.strategy.Report(plan)
	about.Reused = earlier.Collection
	merged := s.merge(about)

	var outcome soloOutcome
	outcome.Summary, err = merged.Ranking(s.in.Len())
	require.NoError(f, err)
	own := reuse.Own{WholeBaseline: earlier.Baselines == nil}
	for _, res := range s.results {
		if res.Baseline && !res.reused() {
			own.AddBaseline(reuse.Baseline{Entry: sim.Entry{Bundle: strconv.Itoa(len(f.baselines))}})
			f.baselines, outcome.ran = append(f.baselines, res), outcome.ran+res.report.Iterations
		}
		for _, set := range res.report.Sets {
			outcome.ran += set.Iterations
		}
	}
	own.Sets, err = s.merger.OwnSamples(merged)
	require.NoError(f, err)
	var file bytes.Buffer
	require.NoError(f, own.Write(&file, record, s.in))
	if outcome.ran > 0 {
		f.files = slices.Insert(f.files, 0, file.Bytes())
	}
	return outcome
}

// gather is reuse.Pin without S3. It adds the reused runs of the baseline to the sim's results.
func (f *soloFamily) gather(record *sim.Record, s *soloSim) (earlier strategy.Earlier) {
	var lines bytes.Buffer
	g := reuse.NewGatherer(record, s.in, &lines)
	for _, file := range f.files {
		baselines, err := g.Add(bytes.NewReader(file))
		require.NoError(f, err)
		for _, b := range baselines {
			at, _ := strconv.Atoi(b.Entry.Bundle)
			res := f.baselines[at]
			res.Entry, res.report = sim.Entry{Chunk: -len(s.results) - 1, Baseline: true}, new(*res.report)
			s.results = append(s.results, res.onlyBaseline())
			earlier.Baselines = func(visit func(strategy.Results)) error {
				for _, res := range s.results {
					visit(res.measurements(s.in))
				}
				return nil
			}
		}
	}
	earlier.Collection = g.Taken.Samples(func() io.Reader { return bytes.NewReader(lines.Bytes()) })
	return earlier
}

const reuseHero = "rime=Hero\nlevel=80\ngear_intellect=1000\nactions=frost_bolt\n"

// ladder returns the sets from one number to another, each a little better than the one before.
func ladder(name string, from, to int) (text string) {
	for i := from; i <= to; i++ {
		text += fmt.Sprintf("profileset.%s%d=gear_haste_rating=%d\n", name, i, 10*i)
	}
	return text
}

// statChoices returns a space of 4^groups combinations.
func statChoices(groups int) (text string) {
	for i, stat := range []string{"gear_haste_rating", "gear_crit_rating", "gear_mastery_rating", "gear_versatility_rating", "gear_intellect", "gear_stamina"}[:groups] {
		for j := 1; j <= 3; j++ {
			text += fmt.Sprintf("choice.g%d.c%d=%s=%d\n", i, j, stat, 1000+300*j)
		}
	}
	return text
}

func TestReuseRunsOnlyWhatIsMissing(t *testing.T) {
	t.Parallel()
	engine := engineAt(t, testenv.Binary(t, "simc-standin"))
	family := func(t *testing.T) *soloFamily { return &soloFamily{TB: t, engine: engine} }
	fixed := func(iterations int) sim.Options { return sim.Options{Iterations: iterations, Reuse: true} }

	t.Run("a chain of sims counts each sample once", func(t *testing.T) {
		f := family(t)
		first := f.run(reuseHero+ladder("a", 1, 3), sim.Options{Iterations: 100})
		assert.Nil(t, first.Reuse)
		for _, step := range []struct{ iterations, ran int }{{100, 0}, {300, 4 * 200}, {300, 0}, {1000, 4 * 700}, {1000, 0}} {
			got := f.run(reuseHero+ladder("renamed", 1, 3), fixed(step.iterations))
			assert.Equal(t, step.ran, got.ran)
			for _, row := range append(got.Top, *got.Baseline) {
				assert.Equal(t, step.iterations, row.Iterations, row.Name)
			}
			reused := 4*step.iterations - step.ran
			assert.Equal(t, &ranking.Reuse{Iterations: int64(reused), Share: float64(reused) / float64(4*step.iterations)}, got.Reuse)
		}
	})

	t.Run("a sim that is wholly covered has the figures of the first", func(t *testing.T) {
		for _, options := range []sim.Options{{Iterations: 500}, {TargetError: 0.3}, {Smart: true, TargetError: 0.2}} {
			for _, sets := range []string{"", ladder("a", 1, 8)} {
				f := family(t)
				first := f.run(reuseHero+sets, options)
				again := options
				again.Reuse = true
				second := f.run(reuseHero+sets, again)
				// An offset that chance has shown may be judged a little differently, and cost a top-up.
				if second.ran > 0 {
					assert.Less(t, second.ran, first.ran/2, "%+v", options)
					continue
				}
				assert.InEpsilon(t, first.Baseline.Mean, second.Baseline.Mean, 1e-9)
				for _, row := range first.Top {
					assert.InEpsilon(t, row.Mean, second.row(row.Name).Mean, 1e-9)
					assert.Equal(t, row.Iterations, second.row(row.Name).Iterations)
				}
				assert.InDelta(t, 1, second.Reuse.Share, 0)
			}
		}
	})

	t.Run("a tighter target error adds what is missing", func(t *testing.T) {
		f, text := family(t), reuseHero+ladder("a", 1, 2)
		f.run(text, sim.Options{TargetError: 0.2})
		got := f.run(text, sim.Options{TargetError: 0.1, Reuse: true})
		assert.InDelta(t, 0.4, got.Reuse.Share, 0.3)
		for _, row := range append(got.Top, *got.Baseline) {
			assert.InDelta(t, 2000, row.Iterations, 1100, "about 1,540 reach the error")
		}
	})

	t.Run("twins never share a sample", func(t *testing.T) {
		f := family(t)
		first := f.run(reuseHero+ladder("a", 1, 1), fixed(100))
		twins := reuseHero + ladder("a", 1, 1) + ladder("b", 1, 1) + ladder("c", 1, 1)
		second := f.run(twins, fixed(100))
		assert.Equal(t, 200, second.ran)
		third := f.run(twins, fixed(100))
		assert.Zero(t, third.ran)
		var means []float64
		for _, row := range third.Top {
			assert.Equal(t, 100, row.Iterations)
			means = append(means, row.Mean)
		}
		assert.Len(t, slices.Compact(means), 3)
		assert.Contains(t, means, first.Top[0].Mean)
	})

	t.Run("a set keeps the offset that other sets have shown", func(t *testing.T) {
		f, base := family(t), reuseHero+"standin_run_offset=2\n"
		f.run(base+ladder("a", 1, 70), sim.Options{Iterations: 200})
		got := f.run(base+ladder("a", 70, 70), fixed(200)) // Only the first 64 ran in parts.
		assert.Zero(t, got.ran)
		assert.Greater(t, percentError(got.Top[0]), 1.5, "SimC claims 0.5%")
	})

	t.Run("a race goes on with new sets, and a new best one wins", func(t *testing.T) {
		f, smart := family(t), sim.Options{Smart: true, TargetError: 0.2, Reuse: true}
		f.run(reuseHero+ladder("a", 1, 20), smart)
		got := f.run(reuseHero+ladder("a", 1, 20)+ladder("a", 300, 300), smart)
		assert.Equal(t, "a300", got.Top[0].Name)
		assert.Greater(t, got.Top[0].Iterations, 250, "about 380 reach the final error")
		assert.Positive(t, got.Reuse.Iterations)
	})

	t.Run("a search's winner has none of the samples that could choose it", func(t *testing.T) {
		f, text := family(t), reuseHero+statChoices(6)
		options := sim.Options{Smart: true, TargetError: 0.3, Reuse: true}
		first := f.run(text, options)
		second := f.run(text, options)
		assert.Equal(t, first.Search.Best, second.Search.Best)
		assert.Less(t, second.ran, first.ran/4)

		// The winner gets many samples as a set of a plain sim. They may guide a search, but are not in its figure.
		var asSet string
		for _, label := range first.Search.Best {
			_, rest, _ := strings.Cut(text, "choice."+label+"=")
			option, _, _ := strings.Cut(rest, "\n")
			asSet += "profileset.best+=" + option + "\n"
		}
		plain := f.run(reuseHero+asSet, fixed(50_000))
		assert.Greater(t, int(plain.Reuse.Iterations), first.Baseline.Iterations+first.Top[0].Iterations/2, "the set is the search's winner")
		assert.Less(t, f.run(text, options).Top[0].Iterations, 10_000)
	})

	t.Run("a search with a new choice starts from the earlier combinations, and finds it", func(t *testing.T) {
		f, text := family(t), reuseHero+statChoices(6)
		options := sim.Options{Smart: true, TargetError: 0.3, Reuse: true}
		first := f.run(text, options)
		second := f.run(text+"choice.g4.new=gear_intellect=9000\n", options)
		assert.Contains(t, second.Search.Best, "g4.new")
		assert.Greater(t, second.Search.Simulated, first.Search.Simulated)
	})
}

func TestReuseRefusesSimsWhoseSamplesCannotCountAgain(t *testing.T) {
	sets := ladder("a", 1, 2)
	for text, why := range map[string]string{
		sets:                                 "",
		"seed=0\n" + sets:                    "",
		"deterministic=1\n":                  "deterministic",
		"seed=7\n":                           "seed",
		sets + "profileset.b=seed=7\n":       "seed",
		"choice.a.b=seed=7\n":                "seed",
		sets + "scenario.a=max_time=9\n":     "scenarios",
		"calculate_scale_factors=1\n":        "stat weights",
		sets + "profileset_metric=deaths\n":  "deaths",
		sets + "profileset_metric=dtps\n":    "DPS only",
		sets + "profileset.b=iterations=9\n": "their own iterations",
	} {
		in, err := input.Read(strings.NewReader(reuseHero+text), input.Policy{})
		require.NoError(t, err)
		spec := strategy.Spec{Input: in}
		spec.Name = strategy.Choose(spec)
		assert.Contains(t, spec.ReuseObstacle(), why, text)
		assert.Equal(t, why == "", spec.ReuseObstacle() == "", text)
	}
}

// BenchmarkReuseCoverage counts how often the 95% intervals hold the truth at the end of chains of sims that reuse each
// other's samples, beside those of the last sim run afresh. All sets equal the baseline, which is where the luck that picks
// a winner matters most. It uses the stand-in, and also FellowSimc if SIMC names it. Run it with -benchtime=1x.
func BenchmarkReuseCoverage(b *testing.B) {
	type link struct {
		sets    int
		options sim.Options
	}
	measure := func(b *testing.B, engine engineRun, base string, repeats int, target float64) {
		truth := meansOf(equalRuns(engine, base)).Mean
		fixed := func(iterations int) sim.Options { return sim.Options{Iterations: iterations} }
		smart := func(factor float64) sim.Options { return sim.Options{Smart: true, TargetError: factor * target} }
		for _, chain := range []struct {
			name  string
			links []link
		}{
			{"plain", []link{{2, fixed(100)}, {3, fixed(200)}, {4, fixed(400)}, {4, fixed(1000)}}},
			{"races", []link{{2, smart(2)}, {4, smart(1.5)}, {6, smart(1)}, {8, smart(1)}}},
			{"race then plain", []link{{8, smart(1)}, {8, fixed(1000)}}},
		} {
			b.Run(chain.name, func(b *testing.B) {
				var counts [2]struct{ set, best, baseline coverage }
				for range repeats {
					for i, links := range [][]link{chain.links, chain.links[len(chain.links)-1:]} {
						f := &soloFamily{TB: b, engine: engine}
						var last soloOutcome
						for _, l := range links {
							text := base
							for set := range l.sets {
								// Sets that differ in their text are no twins.
								text += strings.Repeat(fmt.Sprintf("profileset.s%d+=level=80\n", set), set+1)
							}
							l.options.Reuse = i == 0
							last = f.run(text, l.options)
						}
						counts[i].set.add(last.row("s0"), truth)
						counts[i].best.add(last.Top[0], truth)
						counts[i].baseline.add(*last.Baseline, truth)
					}
				}
				for i, name := range []string{"reused", "afresh"} {
					c := &counts[i]
					fmt.Printf("%s, %s\n  the oldest set: %v\n  the best set: %v\n  the baseline: %v\n", b.Name(), name, &c.set, &c.best, &c.baseline)
				}
				assert.GreaterOrEqual(b, counts[0].baseline.covered, repeats*85/100)
				assert.GreaterOrEqual(b, counts[0].set.covered, repeats*85/100)
			})
		}
	}
	standIn := engineAt(b, testenv.Binary(b, "simc-standin"))
	b.Run("stand-in", func(b *testing.B) { measure(b, standIn, reuseHero, 300, 0.2) })
	b.Run("precise", func(b *testing.B) { measure(b, standIn, reuseHero, 150, 0.05) })
	b.Run("offset", func(b *testing.B) { measure(b, standIn, reuseHero+"standin_run_offset=0.5\n", 100, 0.3) })
	b.Run("real", func(b *testing.B) { measure(b, realEngine(b), offsetBase, 40, 1) })
}

// equalRuns runs a base so often, and so briefly, that the mean of the runs has no offset.
func equalRuns(engine engineRun, base string) []report.Set {
	text := []byte("iterations=1\n" + base)
	for i := range 2000 {
		text = fmt.Appendf(text, "profileset.run%d=iterations=100\n", i)
	}
	return engine(text).Sets
}

// BenchmarkReuseSearch repeats a search of combinations that all equal the base, with an ever smaller error, and counts how often the
// last winner's interval holds the truth. A figure that had any of the samples which chose the winner would be too high.
func BenchmarkReuseSearch(b *testing.B) {
	engine := engineAt(b, testenv.Binary(b, "simc-standin"))
	truth, text := meansOf(equalRuns(engine, reuseHero)).Mean, reuseHero
	for group := range 11 {
		text += fmt.Sprintf("choice.g%d.on=gear_stamina=0.0000%d1\n", group, group)
	}
	var winners coverage
	for range 60 {
		f := &soloFamily{TB: b, engine: engine}
		var last soloOutcome
		for _, target := range []float64{0.4, 0.3, 0.3} {
			last = f.run(text, sim.Options{Smart: true, TargetError: target, Reuse: true})
		}
		winners.add(last.Top[0], truth)
	}
	fmt.Printf("truth %.2f; the winner: %v\n", truth, &winners)
}
