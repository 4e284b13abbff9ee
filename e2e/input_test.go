package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	consul "github.com/hashicorp/consul/api"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/standin"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// recordedCase is an input with what the real engine made of it.
type recordedCase struct {
	Name, Encoding, Input string
	Files                 map[string]string
	Exit                  int
	Stderr                []string
	Sets                  map[string]struct{ Iterations int }
}

// write saves the case as its user did, and returns the input's path.
func (rc recordedCase) write(t *testing.T) string {
	text := rc.Input
	if rc.Encoding == "latin-1" {
		var err error
		text, err = charmap.ISO8859_1.NewEncoder().String(text)
		require.NoError(t, err)
	}
	path := harness.File(t, text)
	for name, content := range rc.Files {
		require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(path), name), []byte(content), 0o644))
	}
	return path
}

func failedNames(r harness.Report) (names []string) {
	for _, failed := range r.Simfleet.FailedSets {
		names = append(names, failed.Name)
	}
	return names
}

// runFile runs an input to its end, and returns its report if it has one.
func runFile(t *testing.T, c *harness.Cluster, path string, flags ...string) (harness.Output, harness.Report) {
	t.Helper()
	dir := t.TempDir()
	out := c.Exec(t, "simfleet", append([]string{"run", path, "--out", dir}, flags...)...)
	if out.Code == 1 || out.Code == 2 {
		return out, harness.Report{}
	}
	return out, harness.ReadReport(t, filepath.Join(dir, api.DataJSON))
}

func processes(t *testing.T, trace string) (n int) {
	t.Helper()
	events, err := standin.ReadTrace(trace)
	require.NoError(t, err)
	for _, e := range events {
		if e.Kind == standin.ProcessStart {
			n++
		}
	}
	return n
}

// configure writes settings straight into Consul, and waits until the leader has found them.
func configure(t *testing.T, c *harness.Cluster, text string) {
	t.Helper()
	want, err := settings.Parse([]byte(text), "settings")
	require.NoError(t, err)
	_, err = c.KV.Put(&consul.KVPair{Key: "simfleet/settings", Value: []byte(text)}, nil)
	require.NoError(t, err)
	harness.Until(t, "the settings are in force", func() bool {
		got, err := c.API.Settings(t.Context())
		return err == nil && got.HCL == string(want.Text())
	})
}

var unknownOption = regexp.MustCompile(`^Warning.*Unknown option '([^']+)'`)

func TestInputs(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, devcluster.Config{Nodes: 3})

	t.Run("recorded cases", func(t *testing.T) {
		var cases []recordedCase
		require.NoError(t, json.Unmarshal([]byte(read(t, testenv.Root(t), "testdata/simc/cases.json")), &cases))
		// Where the engine loses sets, simfleet does better.
		better := map[string]struct{ sets, failed []string }{
			"dotted-name":     {sets: []string{"b", "ilvl 6.5"}},
			"bad-set-named":   {sets: []string{"a", "c"}, failed: []string{"bad"}},
			"bad-set-unnamed": {sets: []string{"a", "c"}, failed: []string{"bad"}},
			"zero-mean":       {sets: []string{"idle", "b"}},
		}
		for _, rc := range cases {
			t.Run(rc.Name, func(t *testing.T) {
				out, report := runFile(t, c, rc.write(t), "--chunk-size", "2")
				sets := report.Sets(t)
				if want, ok := better[rc.Name]; ok {
					require.ElementsMatch(t, want.sets, slices.Collect(maps.Keys(sets)), out.Stderr)
					require.Equal(t, want.failed, failedNames(report))
					require.Equal(t, min(len(want.failed), 1)*3, out.Code)
					return
				}
				require.Equal(t, rc.Exit != 0, out.Code != 0, out.Stderr)
				require.Len(t, sets, len(rc.Sets))
				for name, want := range rc.Sets {
					require.Equal(t, want.Iterations, sets[name].Iterations, name)
				}
				for _, line := range rc.Stderr {
					if !strings.HasPrefix(line, "Warning") {
						continue
					}
					// SimC's warning of an unknown option names no set. If a set has the option, simfleet words it anew.
					shown := strings.Count(out.Stdout, line)
					if unknown := unknownOption.FindStringSubmatch(line); unknown != nil {
						shown += strings.Count(out.Stdout, fmt.Sprintf("ran without the option %q", unknown[1]))
					}
					require.Equal(t, 1, shown, out.Stdout)
				}
			})
		}
	})

	t.Run("files as people save them", func(t *testing.T) {
		clean := exact(2, `profileset."Café"=gear_intellect=1100`)
		crlf := strings.ReplaceAll(clean, "\n", "\r\n")
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
		require.NoError(t, err)
		for _, text := range []string{"\ufeff" + crlf, utf16, strings.TrimSpace(clean)} {
			_, report := runFile(t, c, harness.File(t, text))
			harness.RequireEqual(t, harness.Whole(t, clean), report)
		}
		harness.RequireEqual(t, harness.Whole(t, clean), c.Fetch(t, c.Dispatch(t, harness.File(t, utf16))))
	})

	t.Run("a set that SimC rejects is listed with its line", func(t *testing.T) {
		out, _ := runFile(t, c, harness.File(t, exact(1, "profileset.Bad=actions=no_such_spell")))
		require.Contains(t, out.Stdout, `no_such_spell (line 8: "profileset.Bad=actions=no_such_spell")`)
	})

	t.Run("a mistyped option marks its set or actor", func(t *testing.T) {
		const typo = "hast_rating=300\n"
		for text, warning := range map[string]string{
			exact(1, "profileset.Typo="+typo):                             `The set "Typo" ran without the option "hast_rating"`,
			copies + "profileset.Typo=" + typo:                            `The set "Typo" ran without`,
			"single_actor_batch=1\n" + copies + "copy=Typo,Hero\n" + typo: `The actor "Typo" ran without`,
		} {
			out, _ := runFile(t, c, harness.File(t, text))
			require.Contains(t, out.Stdout, warning, out.Stderr)
			require.Contains(t, out.Stdout, "Typo  (option ignored)")
			require.Equal(t, 1, strings.Count(out.Stdout, "(option ignored)"), out.Stdout)
		}
	})

	t.Run("the server guards its nodes", func(t *testing.T) {
		secret := harness.File(t, "profileset.secret=gear_intellect=1\n")
		for _, option := range []string{
			`input="` + secret + `"`, `profileset.x="` + secret + `"`, "$(a)=sa\n$(b)=ve\nprofileset.x=$(a)$(b)=out.simc", "armory=us,realm,name",
		} {
			_, err := c.API.Submit(t.Context(), api.Submission{}, []byte(exact(1, option)))
			require.True(t, api.HasCode(err, http.StatusUnprocessableEntity), "%s: %v", option, err)
		}
		// A dispatch's task runs on a node too, and must not inline what it names.
		status, output := dispatchEnd(t, c, c.Dispatch(t, harness.File(t, exact(1, `input="`+secret+`"`))))
		require.Equal(t, "failed", status, output)

		stray := filepath.Join(t.TempDir(), "stray.html")
		out, report := runFile(t, c, harness.File(t, exact(1, "html="+stray, "threads=64")))
		harness.RequireEqual(t, harness.Whole(t, exact(1)), report)
		require.Equal(t, 1, strings.Count(out.Stdout+out.Stderr, "html"), "the notice is given once")
		require.NoFileExists(t, stray)
	})

	t.Run("a set that crashes, runs out of memory, hangs or gives NaN fails alone", func(t *testing.T) {
		configure(t, c, `stall_timeout = "1s"`)
		defer configure(t, c, `stall_timeout = "2m"`)
		var faults []string
		for _, fault := range []string{"segv", "oom", "hang", "nan"} {
			faults = append(faults, fmt.Sprintf("profileset.%s=standin_fault=%[1]s", fault))
		}
		once := `profileset."Set 3"+=standin_fault=segv profileset."Set 3"+=standin_fault_once=` + filepath.Join(t.TempDir(), "once")
		out, report := runFile(t, c, harness.File(t, exact(6, append(faults, once)...)))
		require.Equal(t, 3, out.Code, out.Stderr)
		require.Equal(t, []string{"segv", "oom", "hang", "nan"}, failedNames(report))
		harness.RequireEqual(t, harness.Whole(t, exact(6)), report)
	})

	t.Run("a bad base actor fails at once", func(t *testing.T) {
		trace := filepath.Join(t.TempDir(), "trace")
		out, _ := runFile(t, c, harness.File(t, exact(500, "standin_trace="+trace, "actions=no_such_spell")))
		require.Equal(t, 1, out.Code)
		require.Regexp(t, `base actor.*no_such_spell \(line 508: "actions=no_such_spell"\)`, out.Stderr)
		require.NotContains(t, out.Stderr, "retry")
		// A worker that holds its slot repeats its chunk every second, so the count grows on a slow machine.
		require.Less(t, processes(t, trace), 50)
	})

	t.Run("a sim of bad sets only fails without trying them all", func(t *testing.T) {
		trace := filepath.Join(t.TempDir(), "trace")
		input := exact(0, "standin_trace="+trace)
		for i := range 500 {
			input += fmt.Sprintf("profileset.s%d=actions=no_such_spell\n", i)
		}
		out, _ := runFile(t, c, harness.File(t, input))
		require.Equal(t, 1, out.Code)
		require.Regexp(t, "every set.*no_such_spell", out.Stderr)
		// Each of about 40 tries fails on two nodes, and the first of them repeats it while it waits for the second.
		require.Less(t, processes(t, trace), 150)
	})

	t.Run("a retry continues from what the sim has", func(t *testing.T) {
		trace := filepath.Join(t.TempDir(), "trace")
		input := exact(18, "standin_iteration_time=5ms")
		id := c.Must(t, "simfleet", "submit", harness.File(t, input+"standin_trace="+trace), "--chunk-size", "2")
		c.Await(t, id, "has finished chunks", func(s api.Status) bool { return s.ChunksDone >= 3 })
		c.Must(t, "simfleet", "cancel", id)
		cancelled := c.Status(t, id)
		require.Equal(t, sim.Cancelled, cancelled.State)
		c.AwaitClean(t)
		before := processes(t, trace)
		c.Must(t, "simfleet", "retry", id)
		harness.RequireEqual(t, harness.Whole(t, input), c.Fetch(t, id))
		require.Equal(t, 9-cancelled.ChunksDone, processes(t, trace)-before)
		require.Equal(t, 2, c.Exec(t, "simfleet", "retry", id).Code)
	})

	t.Run("limits and retention are settings", func(t *testing.T) {
		configure(t, c, "max_sets = 3\nretention = \"1s\"")
		harness.Until(t, "the limit applies", func() bool {
			out := c.Exec(t, "simfleet", "upload", harness.File(t, exact(4)))
			return out.Code == 2 && strings.Contains(out.Stderr, "3 sets")
		})
		s3 := c.S3.S3Access
		store, err := s3store.Open(s3store.Config{Endpoint: s3.Endpoint, Region: "us-east-1", Bucket: devcluster.Bucket, AccessKey: s3.AccessKey, SecretKey: s3.SecretKey})
		require.NoError(t, err)
		harness.Until(t, "all artifacts have expired", func() bool {
			for key, err := range store.Keys(t.Context(), "") {
				stays := key == s3store.BackfillKey || key == s3store.ChunkJobKey || strings.HasPrefix(key, "usage/") || strings.HasPrefix(key, "consul/")
				if err != nil || !stays {
					return false
				}
			}
			return true
		})
	})
}

func TestChunksFromDifferentBuildsAreNotMergedSilently(t *testing.T) {
	t.Parallel()
	// The worker runs the engine below its node's directory, so each node has its own build.
	engine := filepath.Join(t.TempDir(), "simc")
	script := fmt.Sprintf("#!/bin/sh\nbuild=new\ncase $(pwd) in */spot-1/*) build=old;; esac\nexec %q \"$@\" standin_build=$build\n", testenv.Binary(t, "simc-standin"))
	require.NoError(t, os.WriteFile(engine, []byte(script), 0o755))
	c := harness.Start(t, devcluster.Config{Nodes: 2, Simc: engine})
	out, report := runFile(t, c, harness.File(t, exact(6, "standin_iteration_time=5ms")), "--chunk-size", "1")
	require.Contains(t, report.Simfleet.Warnings[0], "builds")
	require.Contains(t, out.Stdout, "old")
	require.Contains(t, out.Stdout, "new")
}
