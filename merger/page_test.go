package merger_test

import (
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/testsupport/browser"
	"github.com/simfleet/simfleet/merger"
)

// page is a report in a browser.
type page struct {
	testing.TB
	tab browser.Tab
}

// save writes the report to a file, and returns its URL.
func save(t testing.TB, html string) string {
	path := filepath.Join(t.TempDir(), "index.html")
	require.NoError(t, os.WriteFile(path, []byte(html), 0o644))
	return "file://" + path
}

// serve gives the report as the dispatcher does, and fails the test if the page asks for anything more.
func (p page) serve(result *merger.Result) { p.serveWith(result, merger.Page{}) }

func (p page) serveWith(result *merger.Result, extras merger.Page) {
	html := written(p, func(w io.Writer) error { return result.WritePage(w, extras) })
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
	require.NoError(p, p.tab.Navigate(url))
	require.NotEmpty(p, p.texts("main"), "the page's script did not run")
}

func (p page) resize(width, height int) {
	p.Helper()
	require.NoError(p, p.tab.Resize(width, height))
}

func (p page) click(selector string) {
	p.Helper()
	evaluate[bool](p, `!document.querySelector(%q).scrollIntoView({block: "nearest"})`, selector)
	p.clickInPlace(selector)
}

// clickInPlace clicks without scrolling first.
func (p page) clickInPlace(selector string) {
	p.Helper()
	at := p.box(selector)
	require.NoError(p, p.tab.Click((at.Left+at.Right)/2, (at.Top+at.Bottom)/2))
}

// copied clicks a button, and returns what the browser then copies.
func (p page) copied(button string) string {
	p.Helper()
	evaluate[bool](p, `!addEventListener("copy", ({target: box}) => window.copied = box.value.slice(box.selectionStart, box.selectionEnd), {once: true})`)
	p.click(button)
	require.Equal(p, "Copied", p.text(button))
	return evaluate[string](p, "window.copied")
}

func (p page) press(keys ...string) {
	p.Helper()
	require.NoError(p, p.tab.Press(keys...))
}

// settled resolves once a search has ended, and a frame has been drawn after that.
const settled = `new Promise(function wait(done) {
	const idle = !document.querySelector("#count").textContent.startsWith("Searching");
	requestAnimationFrame(() => idle ? setTimeout(done) : wait(done));
})`

func evaluate[T any](p page, format string, args ...any) T {
	p.Helper()
	text, err := p.tab.Evaluate(settled + ".then(() => " + fmt.Sprintf(format, args...) + ")")
	require.NoError(p, err)
	var value T
	require.NoError(p, json.Unmarshal(text, &value))
	return value
}

// texts has the text of each element that fits the selector and is not hidden. A row's name counts as one line, though it has two boxes.
func (p page) texts(selector string) []string {
	p.Helper()
	return evaluate[[]string](p, `[...document.querySelectorAll(%q)].filter(e => e.checkVisibility({visibilityProperty: true}))
		.map(e => e.matches(".name") ? e.textContent : e.innerText)`, selector)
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
	evaluate[bool](p, `Object.assign(document.querySelector("#filter"), {value: %q}).dispatchEvent(new Event("change"))`, value)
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

// look checks that the page fits a desktop and a phone, and takes its pictures.
func (p page) look(name string) {
	p.Helper()
	for _, screen := range []struct {
		name          string
		dark          bool
		width, height int
	}{{"phone", true, 360, 740}, {"desktop", false, 1280, 900}} {
		require.NoError(p, p.tab.Darken(screen.dark))
		p.resize(screen.width, screen.height)
		require.Zero(p, evaluate[int](p, "document.documentElement.scrollWidth - document.documentElement.clientWidth"), "too wide for a %s", screen.name)
		browser.SavePicture(p, p.tab, "report-"+name+"-"+screen.name)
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
