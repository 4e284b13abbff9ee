package browser

import (
	"cmp"
	"context"
	_ "embed" // for go:embed
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const firefoxVariable = "SIMFLEET_TEST_FIREFOX"

//go:embed firefox.js
var firefoxPreferences string

// Firefox starts a headless Firefox with an empty profile. It reaches no host but loopback, and
// ends with the test. An error that a page does not catch fails the test.
func Firefox(t testing.TB) Tab {
	t.Helper()
	socket, response, err := new(websocket.Dialer).Dial(startFirefox(t), nil)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	f := &firefox{socket: socket}
	t.Cleanup(func() {
		assert.Empty(t, f.uncaught, "uncaught errors in the page")
		_ = socket.Close() // The browser is killed next.
	})
	require.NoError(t, f.startSession())
	return f
}

// startFirefox returns the address at which the browser takes commands.
func startFirefox(t testing.TB) string {
	t.Helper()
	program, err := exec.LookPath(cmp.Or(os.Getenv(firefoxVariable), "firefox-esr"))
	require.NoError(t, err, "this test needs Firefox: install firefox-esr, or set %s", firefoxVariable)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Logf("refused Firefox's request for %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(proxy.Close)
	profile := t.TempDir()
	preferences := fmt.Sprintf("%suser_pref(\"network.proxy.http_port\", %d);\nuser_pref(\"network.proxy.ssl_port\", %[2]d);\n",
		firefoxPreferences, proxy.Listener.Addr().(*net.TCPAddr).Port)
	require.NoError(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(preferences), 0o644))

	ctx, stop := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0", "about:blank")
	// With MOZ_DISABLE_NONLOCAL_CONNECTIONS, Firefox aborts rather than connect to another host.
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + profile, "MOZ_DISABLE_NONLOCAL_CONNECTIONS=1", "MOZ_CRASHREPORTER_DISABLE=1",
		"DBUS_SESSION_BUS_ADDRESS=disabled:", "DBUS_SYSTEM_BUS_ADDRESS=disabled:",
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	t.Cleanup(stop)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		stop()
		_ = cmd.Wait() // It was killed.
	})

	var server struct {
		Port int `json:"ws_port"`
	}
	require.Eventually(t, func() bool {
		text, err := os.ReadFile(filepath.Join(profile, "WebDriverBiDiServer.json"))
		return err == nil && json.Unmarshal(text, &server) == nil
	}, patience, 50*time.Millisecond, "Firefox did not start")
	return fmt.Sprintf("ws://127.0.0.1:%d/session", server.Port)
}
