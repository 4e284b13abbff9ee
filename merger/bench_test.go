package merger_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/testsupport/browser"
	"github.com/simfleet/simfleet/merger"
)

// BenchmarkMerge parses chunks of 1,000 sets, merges them and writes all four files.
func BenchmarkMerge(b *testing.B) {
	template, err := os.ReadFile("../testdata/simc/reports/chunk-1.json")
	require.NoError(b, err)
	const perChunk = 1000
	sets := map[string]int{}
	var list []string
	for i := range perChunk {
		e := entry{Name: "s" + strconv.Itoa(i), figures: measure([]float64{rand.Float64(), rand.Float64(), rand.Float64()}), Iterations: 4}
		raw, err := json.Marshal(e)
		require.NoError(b, err)
		list = append(list, string(raw))
		sets[e.Name] = i
	}
	data := replaced(template, strings.Join(entries(b, string(template)), ","), strings.Join(list, ","))

	for _, total := range []int{100_000, 1_000_000} {
		b.Run(strconv.Itoa(total), func(b *testing.B) {
			names := make([]string, total)
			for i := range names {
				names[i] = fmt.Sprintf("Combo %d", i)
			}
			for b.Loop() {
				m := merger.New(merger.Sim{Names: names})
				for n := range total / perChunk {
					c := merger.Chunk{Number: n, Report: parse(b, data), Baseline: n == 0, Sets: map[string]int{}}
					for label, i := range sets {
						c.Sets[label] = n*perChunk + i
					}
					require.NoError(b, m.Add(c))
				}
				result, err := m.Finish()
				require.NoError(b, err)
				require.NoError(b, errors.Join(result.WriteJSON(io.Discard), result.WriteCSV(io.Discard), result.WriteText(io.Discard), result.WriteHTML(io.Discard)))
			}
		})
	}
}

// BenchmarkPage opens index.html from a file in Chromium. Each time runs until the next frame is drawn.
func BenchmarkPage(b *testing.B) {
	const jumps = 50
	for _, total := range []int{100_000, 1_000_000} {
		b.Run(strconv.Itoa(total), func(b *testing.B) {
			base, err := input.Read(strings.NewReader(topGear), input.Policy{Limits: input.DefaultLimits()})
			require.NoError(b, err)
			extras := merger.Page{Input: base, Captions: []input.Caption{{Value: ",id=1", Name: "Band", Level: "280"}}}
			html := written(b, func(w io.Writer) error { return manySets(b, total).WritePage(w, extras) })
			url, size := save(b, html), len(html)
			p := page{b, browser.Chromium(b)}
			spent := map[string]time.Duration{}
			timed := func(unit string, step func()) {
				began := time.Now()
				step()
				spent[unit] += time.Since(began)
			}
			search := func(query string, want int) {
				p.search(query)
				require.Equal(b, want, evaluate[int](p, `Number(document.querySelector("#row-0").ariaSetSize)`))
			}
			for b.Loop() {
				require.NoError(b, p.tab.Navigate("about:blank"))
				timed("open-ms", func() { p.open(url) })
				timed("jump-ms", func() {
					for i := range jumps {
						evaluate[float64](p, "list.scrollTop = list.scrollHeight * %d / %d", i+1, jumps)
					}
				})
				require.Contains(b, p.texts(listedNames), fmt.Sprint("Combo ", total))
				timed("first-search-ms", func() { search("ring_07", total/100) })
				timed("next-search-ms", func() { search("ring_08", total/100) })
			}
			spent["jump-ms"] /= jumps
			for unit, sum := range spent {
				b.ReportMetric(float64(sum.Milliseconds())/float64(b.N), unit)
			}
			b.ReportMetric(float64(size)/1e6, "file-MB")
		})
	}
}
