package browser

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

// Tab is what a test can do alike in Chromium and in Firefox.
type Tab interface {
	// Navigate returns once the page has loaded.
	Navigate(url string) error
	// Evaluate returns the JSON of an expression's value, or of what it promises. That must not be undefined.
	Evaluate(expression string) (json.RawMessage, error)
	// Click clicks a point of the viewport.
	Click(x, y float64) error
	// Press presses each key in turn. Special keys are those of chromedp's package kb.
	Press(keys ...string) error
	Resize(width, height int) error
	// Darken switches the system's dark mode on or off. It does nothing in Firefox, which offers no way to.
	Darken(dark bool) error
	// Picture is a PNG of the whole page.
	Picture() ([]byte, error)
}

// InEach runs a test in Chromium and in Firefox.
func InEach(t *testing.T, test func(*testing.T, Tab)) {
	t.Run("chromium", func(t *testing.T) { test(t, Chromium(t)) })
	t.Run("firefox", func(t *testing.T) { test(t, Firefox(t)) })
}

// SavePicture is [Screenshot] for a Tab. Firefox's pictures have a name that says so.
func SavePicture(t testing.TB, tab Tab, name string) {
	t.Helper()
	dir := os.Getenv(screenshotsVariable)
	if dir == "" {
		return
	}
	if _, isFirefox := tab.(*firefox); isFirefox {
		name += "-firefox"
	}
	image, err := tab.Picture()
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(dir, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(dir, name+".png"), image, 0o644))
}

// asJSON makes an expression promise the JSON text of its value.
func asJSON(expression string) string {
	return "Promise.resolve(" + expression + ").then(JSON.stringify)"
}

// Chromium is [Open] as a Tab.
func Chromium(t testing.TB) Tab {
	t.Helper()
	return chromium{Open(t)}
}

type chromium struct{ ctx context.Context }

func (c chromium) Navigate(url string) error { return chromedp.Do(c.ctx, chromedp.Navigate(url)) }

func (c chromium) Evaluate(expression string) (json.RawMessage, error) {
	text, err := chromedp.Run(c.ctx, chromedp.Evaluate[string](asJSON(expression), chromedp.EvalAwaitPromise))
	return json.RawMessage(text), err
}

func (c chromium) Click(x, y float64) error { return chromedp.Do(c.ctx, chromedp.MouseClickXY(x, y)) }

func (c chromium) Press(keys ...string) error {
	return chromedp.Do(c.ctx, chromedp.KeyEvent(strings.Join(keys, "")))
}

func (c chromium) Resize(width, height int) error {
	return chromedp.Do(c.ctx, chromedp.EmulateViewport(int64(width), int64(height)))
}

func (c chromium) Darken(dark bool) error {
	scheme := emulation.MediaFeature{Name: "prefers-color-scheme", Value: "light"}
	if dark {
		scheme.Value = "dark"
	}
	_, err := chromedp.Call(c.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{&scheme}})
	return err
}

func (c chromium) Picture() ([]byte, error) {
	const lossless = 100
	return chromedp.Run(c.ctx, chromedp.FullScreenshot(lossless))
}
