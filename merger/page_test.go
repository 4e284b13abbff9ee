package merger_test

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/testsupport/browser"
	"github.com/simfleet/simfleet/merger"
)

// page is a report in a browser.
type page struct {
	testing.TB
	ctx context.Context
}

// save writes the report to a file, and returns its URL.
func save(t testing.TB, html string) string {
	path := filepath.Join(t.TempDir(), "index.html")
	require.NoError(t, os.WriteFile(path, []byte(html), 0o644))
	return "file://" + path
}

// serve gives the report as the dispatcher does, and fails the test if the page asks for anything more.
func (p page) serve(result *merger.Result) {
	html := written(p, result.WriteHTML)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			p.Errorf("the page asked for %s", r.URL)
		}
		w.Header().Set("Content-Security-Policy", "sandbox allow-scripts")
		fmt.Fprint(w, html)
	}))
	p.Cleanup(server.Close)
	p.open(server.URL)
}

func (p page) open(url string) {
	p.Helper()
	p.do(chromedp.Navigate(url))
	require.NotEmpty(p, p.texts("main"), "the page's script did not run")
}

func (p page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	require.NoError(p, chromedp.Do(p.ctx, steps...))
}

func (p page) click(selector string) {
	p.Helper()
	p.do(chromedp.Click(chromedp.CSS(selector)))
}

func (p page) press(keys ...string) {
	p.Helper()
	p.do(chromedp.KeyEvent(strings.Join(keys, "")))
}

// settled resolves once a search has ended, and a frame has been drawn after that.
const settled = `new Promise(function wait(done) {
	const idle = !document.querySelector("#count").textContent.startsWith("Searching");
	requestAnimationFrame(() => idle ? setTimeout(done) : wait(done));
})`

func evaluate[T any](p page, format string, args ...any) T {
	p.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](settled+".then(() => "+fmt.Sprintf(format, args...)+")", chromedp.EvalAwaitPromise))
	require.NoError(p, err)
	return value
}

// texts has the text of each element that fits the selector and is not hidden.
func (p page) texts(selector string) []string {
	p.Helper()
	return evaluate[[]string](p, `[...document.querySelectorAll(%q)].filter(e => e.checkVisibility({visibilityProperty: true})).map(e => e.innerText)`, selector)
}

func (p page) text(selector string) string {
	p.Helper()
	return strings.Join(p.texts(selector), "|")
}

func (p page) search(query string) {
	p.Helper()
	evaluate[bool](p, `Object.assign(document.querySelector("#search"), {value: %q}).dispatchEvent(new Event("input"))`, query)
}

func (p page) filter(value string) {
	p.Helper()
	p.do(chromedp.SetValue(chromedp.CSS("#filter"), value))
}

// box is where an element is on the screen.
type box struct {
	Left   float64 `json:"left"`
	Right  float64 `json:"right"`
	Top    float64 `json:"top"`
	Bottom float64 `json:"bottom"`
}

func (p page) box(selector string) box {
	p.Helper()
	return evaluate[box](p, `(({left, right, top, bottom}) => ({left, right, top, bottom}))(document.querySelector(%q).getBoundingClientRect())`, selector)
}

func (p page) scheme(value string) {
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: value}},
	})
	require.NoError(p, err)
}

// look checks that the page fits a desktop and a phone, and takes its pictures.
func (p page) look(name string) {
	p.Helper()
	for _, screen := range []struct {
		name, scheme  string
		width, height int64
	}{{"phone", "dark", 360, 740}, {"desktop", "light", 1280, 900}} {
		p.scheme(screen.scheme)
		p.do(chromedp.EmulateViewport(screen.width, screen.height))
		require.Zero(p, evaluate[int](p, "document.documentElement.scrollWidth - document.documentElement.clientWidth"), "too wide for a %s", screen.name)
		browser.Screenshot(p, p.ctx, "report-"+name+"-"+screen.name)
	}
}

// optionsOf is a Sim's Options.
func optionsOf(lines func(set int) []string) func(int) iter.Seq[[]byte] {
	return func(set int) iter.Seq[[]byte] {
		return func(yield func([]byte) bool) {
			for _, line := range lines(set) {
				if !yield([]byte(line)) {
					return
				}
			}
		}
	}
}

// manySets ranks "Combo 1" to "Combo N" in that order. Each has a ring that every hundredth shares, and talents
// of its own.
func manySets(t testing.TB, total int, failed ...merger.FailedSet) *merger.Result {
	const perChunk = 1000
	names := make([]string, total)
	for i := range names {
		names[i] = fmt.Sprint("Combo ", i+1)
	}
	m := merger.New(merger.Sim{ID: "many", Names: names, Options: optionsOf(func(set int) []string {
		return []string{fmt.Sprintf("finger1=ring_%02d,id=1", (set+1)%100), fmt.Sprintf("talents=%0170d", set+1)}
	})})
	m.Note(failed, nil)
	for start := 0; start < total; start += perChunk {
		c := merger.Chunk{Number: start, Baseline: start == 0, Sets: map[string]int{}}
		var sets []entry
		for i := start; i < min(start+perChunk, total); i++ {
			c.Sets[names[i]] = i
			sets = append(sets, set(names[i], 1100-200*float64(i)/float64(total), 20))
		}
		c.Report = parse(t, synthetic(t, sets...))
		require.NoError(t, m.Add(c))
	}
	result, err := m.Finish()
	require.NoError(t, err)
	return result
}
