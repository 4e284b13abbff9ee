// Package browser gives tests a headless Chromium, which they drive with chromedp, or a [Tab] of Chromium or Firefox.
package browser

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	programVariable     = "SIMFLEET_TEST_CHROMIUM"
	screenshotsVariable = "SIMFLEET_TEST_SCREENSHOTS"

	// patience ends a wait for something that never appears, so that the test fails at that line.
	patience = 5 * time.Minute
)

// Open starts a browser with an empty profile and returns the context of its tab. The browser reaches no host but
// loopback, and ends with the test. An error that a page in this tab does not catch fails the test.
func Open(t testing.TB) context.Context {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program(t)),
		chromedp.DisableGPU,
		chromedp.WindowSize(1280, 900),
		chromedp.StartTimeout(patience),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1, EXCLUDE ::1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium's sandbox refuses root.
	)
	var mu sync.Mutex
	var uncaught []string
	// Not t.Context, which ends before the cleanups that may still want a screenshot.
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	tab, closeTab := chromedp.NewContext(allocator, chromedp.WithListener(func(event any) {
		if thrown, ok := event.(*runtime.EventExceptionThrown); ok {
			mu.Lock()
			defer mu.Unlock()
			uncaught = append(uncaught, (&chromedp.ExceptionError{ExceptionDetails: thrown.ExceptionDetails}).Error())
		}
	}))
	ctx, cancel := context.WithTimeout(tab, patience)
	t.Cleanup(func() {
		cancel()
		closeTab()
		stop()
		mu.Lock()
		defer mu.Unlock()
		assert.Empty(t, uncaught, "uncaught errors in the page")
	})
	require.NoError(t, chromedp.Do(tab), "starting Chromium")
	return ctx
}

func program(t testing.TB) string {
	t.Helper()
	path, err := exec.LookPath(cmp.Or(os.Getenv(programVariable), "chromium"))
	require.NoError(t, err, "this test needs Chromium: install it, or set %s to it or to Chrome", programVariable)
	return path
}

// Screenshot saves the whole page as NAME.png, if SIMFLEET_TEST_SCREENSHOTS names a directory.
func Screenshot(t testing.TB, ctx context.Context, name string) {
	t.Helper()
	SavePicture(t, chromium{ctx}, name)
}
