package diff_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/internal/diff"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/input"
)

const (
	hero          = "rime=Hero\nlevel=80\n"
	rankingHeader = "rank,name,state,mark,metric,mean,error,gain_percent,gain_error_percent,iterations,last_round,note\n"
)

// files is a bucket whose keys are paths. The tests in e2e compare what a real cluster has stored.
type files struct{ fs.FS }

func (f files) Read(_ context.Context, key string) (io.ReadCloser, int64, error) {
	file, err := f.Open(key)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	return file, info.Size(), err
}

// made is a sim with made-up results. A row with no iterations has failed.
type made struct {
	text string
	rows []ranking.Row
	// edit, if set, changes the sim before it is compared.
	edit func(*diff.Sim)
}

func row(name string, mean, meanError float64) ranking.Row {
	return ranking.Row{Name: name, Mean: mean, Error: meanError, Iterations: 1000}
}

func baseline(r ranking.Row) func(*diff.Sim) { return func(s *diff.Sim) { s.Summary.Baseline = &r } }

func doneSim(id string, sets int) diff.Sim {
	return diff.Sim{
		Record:  &sim.Record{ID: id, State: sim.Done, Result: "r", Input: sim.Input{Hash: "h", Strategy: "plain", Sets: sets}},
		Summary: &ranking.Summary{Metric: "dps", Baseline: new(row("Hero", 1000, 3)), TotalSets: sets, Files: []string{api.RankingCSV}},
	}
}

func inputKey(id string) string   { return s3store.Sim(id).Flat("h") }
func rankingKey(id string) string { return s3store.Sim(id).Result("r", api.RankingCSV) }

func rankingCSV(rows []ranking.Row) []byte {
	text := []byte(rankingHeader)
	for _, r := range rows {
		state, meanError := "finished", fmt.Sprint(r.Error)
		if r.Iterations == 0 {
			state = "failed"
		} else if r.Eliminated {
			state = "eliminated"
		}
		if r.ErrorUnknown {
			meanError = ""
		}
		text = fmt.Appendf(text, "1,\"%s\",%s,,dps,%v,%s,,,%d,,\n", r.Name, state, r.Mean, meanError, r.Iterations)
	}
	return text
}

func (m made) store(t testing.TB, id string, bucket fstest.MapFS) diff.Sim {
	t.Helper()
	in, err := input.Read(strings.NewReader(hero+m.text), input.Policy{})
	require.NoError(t, err)
	defer in.Close()
	var flat bytes.Buffer
	_, err = in.WriteTo(&flat)
	require.NoError(t, err)
	bucket[inputKey(id)], bucket[rankingKey(id)] = &fstest.MapFile{Data: flat.Bytes()}, &fstest.MapFile{Data: rankingCSV(m.rows)}
	s := doneSim(id, in.Len())
	if m.edit != nil {
		m.edit(&s)
	}
	return s
}

func tryCompare(t *testing.T, a, b made, options api.DiffOptions) (api.Diff, error) {
	t.Helper()
	bucket := fstest.MapFS{}
	return diff.New(files{bucket}, nil).Compare(t.Context(), a.store(t, "a", bucket), b.store(t, "b", bucket), options)
}

func compare(t *testing.T, a, b made) api.Diff {
	t.Helper()
	d, err := tryCompare(t, a, b, api.DiffOptions{Limit: api.DefaultDiffRows})
	require.NoError(t, err)
	return d
}

// lines has a line diff as the terminal shows it.
func lines(d api.LineDiff) (all []string) {
	for i, hunk := range d.Hunks {
		if i > 0 {
			all = append(all, "...")
		}
		for _, line := range hunk {
			all = append(all, line.Mark+line.Text)
		}
	}
	return all
}

func outcomes(c *api.Changes) (all []string) {
	for _, r := range c.Rows {
		all = append(all, r.Name+" "+string(r.Outcome))
	}
	return all
}

// numbered repeats a line for the numbers from 0 to n-1.
func numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format+"\n", i)
	}
	return text.String()
}
