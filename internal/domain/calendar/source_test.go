package calendar

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

const (
	raidAtNoon = `[{"name": "Raid", "kind": "raid", "start": "2027-01-05T12:00:00Z"}]`
	fromFile   = `master_data "game" { file = "master.json" }`
)

// watched is a calendar in a directory of its own, and its log.
type watched struct {
	*Source
	t      *testing.T
	logged bytes.Buffer
}

func watch(t *testing.T) *watched {
	w := &watched{t: t}
	w.Source = Watch(filepath.Join(t.TempDir(), "events.hcl"), hclog.New(&hclog.LoggerOptions{Output: &w.logged}))
	return w
}

func (w *watched) save(name, text string) {
	require.NoError(w.t, os.WriteFile(filepath.Join(filepath.Dir(w.path), name), []byte(text), 0o600))
}

// atNoon is -1 without a good calendar.
func (w *watched) atNoon() int {
	calendar, err := w.Calendar(w.t.Context())
	if err != nil {
		return -1
	}
	return calendar.Nodes(utc("2027-01-05 12:00"))
}

func (w *watched) until(condition func() bool) {
	w.t.Helper()
	require.Eventually(w.t, condition, time.Minute, 10*time.Millisecond)
}

func noon(nodes int) string {
	return inBlock("event", `start = "2027-01-05 13:00"`, fmt.Sprintf("nodes = %d", nodes))
}

func fromURL(url string) string {
	return fmt.Sprintf("master_data \"game\" {\n  url = %q\n  refresh = \"1s\"\n}\n", url)
}

func TestEditsApplyAndABrokenOneKeepsTheLastGood(t *testing.T) {
	w := watch(t)
	require.Equal(t, -1, w.atNoon(), "there is no file yet")
	w.save("events.hcl", kinds+noon(7))
	require.Equal(t, 7, w.atNoon())
	w.save("events.hcl", kinds+noon(8))
	require.Equal(t, 8, w.atNoon())

	w.save("events.hcl", kinds+noon(-9))
	require.Equal(t, 8, w.atNoon())
	require.Equal(t, 8, w.atNoon())
	require.Equal(t, 1, strings.Count(w.logged.String(), "events.hcl:10,"), w.logged.String())
	w.save("events.hcl", "")
	require.Equal(t, 8, w.atNoon())
	require.NoError(t, os.Remove(w.path))
	require.Equal(t, 8, w.atNoon())

	w.save("events.hcl", "# no events\n")
	require.Equal(t, 0, w.atNoon())
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	for _, e := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		for _, newline := range []string{"\n", "\r\n", "\r"} {
			w := watch(t)
			for name, text := range map[string]string{"events.hcl": "# Überfall\n" + kinds + fromFile, "master.json": raidAtNoon + "\n"} {
				saved, err := e.NewEncoder().String(strings.ReplaceAll(text, "\n", newline))
				require.NoError(t, err)
				w.save(name, saved)
			}
			require.Equal(t, 30, w.atNoon(), "%v %q: %s", e, newline, &w.logged)
		}
	}
}

func TestMasterDataInAFile(t *testing.T) {
	w := watch(t)
	w.save("events.hcl", kinds+noon(7)+fromFile)
	require.Equal(t, -1, w.atNoon(), "a part of the calendar could ask for too few nodes")
	w.save("master.json", raidAtNoon)
	require.Equal(t, 30, w.atNoon())

	w.save("master.json", "[\n{")
	w.save("events.hcl", strings.Replace(kinds, "30", "31", 1)+fromFile)
	require.Equal(t, 31, w.atNoon(), "an edit applies to the last good master data")
	require.Contains(t, w.logged.String(), "master.json:2: this is not JSON")

	w.save("events.hcl", kinds+`master_data "game" { file = "typo.json" }`)
	require.Equal(t, 31, w.atNoon())
	w.save("master.json", "[]")
	require.Equal(t, 0, w.atNoon(), "master data applies to the last good edit")
}

func TestMasterDataFormat(t *testing.T) {
	w := watch(t)
	w.save("events.hcl", kinds+fromFile)
	w.save("master.json", `[
		{"id": 1, "kind": "raid", "start": "2027-01-05 13:00", "end": null},
		{"name": "Long", "kind": "raid", "start": "2027-01-06T12:00:00Z", "end": "2027-01-06T16:00:00+0100"},
		{"kind": "sale", "start": 5}, {"kind": "sale"}
	]`)
	calendar, skipped, err := Load(t.Context(), w.path)
	require.NoError(t, err)
	require.Equal(t, []string{"sale"}, skipped)
	for range 2 {
		require.Equal(t, 30, w.atNoon())
	}
	require.Equal(t, 1, strings.Count(w.logged.String(), "sale"))
	require.Equal(t, []Step{
		{utc("2027-01-05 00:00"), 0},
		{utc("2027-01-05 11:50"), 30}, {utc("2027-01-05 13:00"), 0},
		{utc("2027-01-06 11:50"), 30}, {utc("2027-01-06 15:00"), 0},
	}, calendar.Steps(utc("2027-01-05 00:00"), utc("2027-01-07 00:00")))

	const good = "[\n{\"kind\": \"raid\", \"start\": \"2027-01-05\"},\n"
	for _, c := range []struct{ text, want string }{
		{"", ":1: this is not JSON"},
		{"null", ":1: master data must be a list"},
		{`{"error": "maintenance"}`, ":1: master data must be a list"},
		{good + `{"type": "raid", "start": "2027-01-05"}]`, ":3: an event needs kind and start"},
		{good + `{"kind": "raid", "start": 1799150400}]`, ":3: an event needs kind and start"},
		{good + `{"kind": "raid", "start": "soon"}]`, `:3: "soon" is not a time`},
		{good + `{"kind": "raid", "start": "2027-01-05", "end": "2027-01-04"}]`, ":3: the end must come after"},
		{strings.Repeat(" ", maxBytes) + "[]", " is larger than 8.0 MiB"},
	} {
		w.save("master.json", c.text)
		_, _, err := Load(t.Context(), w.path)
		require.ErrorContains(t, err, "events.hcl:7: master data")
		require.ErrorContains(t, err, "master.json"+c.want)
	}
}

func TestMasterDataAtAURLIsRefreshedAndOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	var body atomic.Value
	body.Store(raidAtNoon)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if body.Load() == "" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, body.Load())
	}))
	defer server.Close()
	w := watch(t)
	w.save("events.hcl", kinds+fromURL(server.URL+"/events.json?key=secret"))
	w.until(func() bool { return w.atNoon() == 30 })

	body.Store("")
	w.until(func() bool { return w.atNoon() == 30 && strings.Contains(w.logged.String(), "answered 503") })
	body.Store("[]")
	w.until(func() bool { return w.atNoon() == 0 })

	server.Close()
	w.until(func() bool { return w.atNoon() == 0 && strings.Contains(w.logged.String(), "dial tcp") })
	require.NotContains(t, w.logged.String(), "secret")
}

func TestASlowURLIsAskedOnceAndHoldsNobodyUp(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	slow, release := context.WithCancel(t.Context())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		<-slow.Done()
		fmt.Fprint(w, raidAtNoon)
	}))
	defer server.Close()
	defer release()
	w := watch(t)
	w.save("events.hcl", kinds+strings.Replace(fromURL(server.URL), "1s", "1h", 1))
	_, err := w.Calendar(t.Context())
	require.ErrorContains(t, err, "has not answered yet")

	release()
	w.until(func() bool { return w.atNoon() == 30 })
	require.Equal(t, 30, w.atNoon())
	require.EqualValues(t, 1, requests.Load())
}
