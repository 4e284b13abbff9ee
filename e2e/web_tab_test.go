package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	chrome "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/testsupport/browser"
)

// tab uses the page as a person does: it sees only what is visible.
type tab struct {
	*testing.T
	ctx context.Context
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	require.NoError(b, chromedp.Do(b.ctx, steps...))
}

func (b tab) click(selector string) {
	b.Helper()
	b.sees(selector, "")
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b tab) set(selector, value string) {
	b.Helper()
	b.do(chromedp.SetValue(chromedp.CSS(selector), value))
}

func (b tab) eval(expression string) string {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	require.NoError(b, err)
	return value
}

// selection is the text that is selected in the form's input.
func (b tab) selection() string {
	b.Helper()
	return b.eval("input.value.slice(input.selectionStart, input.selectionEnd)")
}

// sees waits until the page has loaded, and a visible element that fits the selector has the text.
func (b tab) sees(selector, text string) {
	b.Helper()
	visible := fmt.Sprintf("[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.innerText)", selector)
	visible = "document.readyState === 'complete' ? " + visible + " : []"
	harness.Until(b, fmt.Sprintf("%s shows %q", selector, text), func() bool {
		texts, _ := chromedp.Run(b.ctx, chromedp.Evaluate[[]string](visible)) // fails while a page is loading
		return slices.ContainsFunc(texts, func(shown string) bool { return strings.Contains(shown, text) })
	})
}

func (b tab) upload(content string) {
	b.Helper()
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#file"), []string{harness.File(b, content)}))
	b.sees("#chosen", "my gear.simc")
}

// saves clicks, and returns the file that the browser then saves.
func (b tab) saves(selector, name string) string {
	b.Helper()
	dir := b.TempDir()
	_, err := chromedp.Call(b.ctx, chrome.SetDownloadBehavior, chrome.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: dir})
	require.NoError(b, err)
	b.click(selector)
	harness.Until(b, name+" is saved", func() bool { info, err := os.Stat(filepath.Join(dir, name)); return err == nil && info.Size() > 0 })
	return read(b.T, dir, name)
}

// openReport follows a sim's link until the report shows a set, and returns its address.
func (b tab) openReport(set string) (location string) {
	b.Helper()
	b.click("#report")
	harness.Until(b, "the report is open", func() bool {
		location, _ = chromedp.Run(b.ctx, chromedp.Location()) // fails while a page is loading
		return strings.HasSuffix(location, "/index.html")
	})
	b.sees("body", set)
	return location
}

// look checks that the view fits a phone and a desktop, and takes its pictures.
func (b tab) look(name string) {
	b.Helper()
	scheme := func(value string) {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: value}},
		})
		require.NoError(b, err)
	}
	for _, screen := range []struct {
		name  string
		width int64
	}{{"phone", 375}, {"desktop", 1100}} {
		b.do(chromedp.EmulateViewport(screen.width, 700))
		for _, colours := range []string{"dark", "light"} {
			scheme(colours)
			browser.Screenshot(b, b.ctx, "page-"+name+"-"+screen.name+"-"+colours)
		}
		require.Equal(b, "0", b.eval("document.documentElement.scrollWidth - document.documentElement.clientWidth"), "the view %s is too wide", name)
	}
}
