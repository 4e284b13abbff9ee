package standin_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/simc/standin"
)

const hero = "rime=Hero\nlevel=80\ngear_intellect=1000\ngear_crit_rating=300\nactions=frost_bolt\n"

var standinBinary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "standin-")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	standinBinary = filepath.Join(dir, "simc-standin")
	if out, err := exec.Command("go", "build", "-o", standinBinary, "../../../cmd/simc-standin").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("build the stand-in: %v\n%s", err, out))
	}
	m.Run()
}

// onEveryEngine runs a test on the stand-in, and on the real engine that SIMFLEET_TEST_SIMC names, if any.
func onEveryEngine(t *testing.T, test func(t *testing.T, binary string)) {
	t.Run("stand-in", func(t *testing.T) { test(t, standinBinary) })
	if binary := os.Getenv("SIMFLEET_TEST_SIMC"); binary != "" {
		t.Run("real", func(t *testing.T) { test(t, binary) })
	}
}

type setEntry struct {
	Name       string  `json:"name"`
	Mean       float64 `json:"mean"`
	StdDev     float64 `json:"stddev"`
	MeanStdDev float64 `json:"mean_stddev"`
	MeanError  float64 `json:"mean_error"`
	Iterations int     `json:"iterations"`
}

func (s setEntry) samples() int {
	ratio := s.StdDev / s.MeanStdDev
	return int(math.Round(ratio * ratio))
}

type player struct {
	ScaleFactors map[string]float64 `json:"scale_factors"`
	Data         struct {
		DPS struct {
			Mean  float64 `json:"mean"`
			Count int     `json:"count"`
		} `json:"dps"`
	} `json:"collected_data"`
}

type report struct {
	GitRevision string `json:"git_revision"`
	Logs        []struct {
		Message string `json:"message"`
	} `json:"logs"`
	Sim struct {
		Options struct {
			Iterations int `json:"iterations"`
		} `json:"options"`
		Players []player `json:"players"`
		Sets    *struct {
			Results []setEntry `json:"results"`
		} `json:"profilesets"`
	} `json:"sim"`
}

// run is one process, and what it left behind.
type run struct {
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
	json           []byte
}

func prepare(t *testing.T, binary, input string, args ...string) *run {
	t.Helper()
	r := &run{cmd: exec.CommandContext(t.Context(), binary, append([]string{"input.simc", "threads=1", "json2=report.json"}, args...)...)}
	r.cmd.Dir = t.TempDir()
	r.cmd.Env = []string{"HOME=" + r.cmd.Dir}
	r.cmd.Stdout, r.cmd.Stderr = &r.stdout, &r.stderr
	r.write(t, "input.simc", input)
	return r
}

func simulate(t *testing.T, binary, input string, args ...string) *run {
	t.Helper()
	r := prepare(t, binary, input, args...)
	require.NoError(t, r.cmd.Start())
	return r.wait()
}

func (r *run) write(t *testing.T, name, text string) {
	t.Helper()
	require.NoError(t, os.WriteFile(filepath.Join(r.cmd.Dir, name), []byte(text), 0o600))
}

func (r *run) wait() *run {
	_ = r.cmd.Wait()
	r.json, _ = os.ReadFile(filepath.Join(r.cmd.Dir, "report.json"))
	return r
}

func (r *run) exit() int { return r.cmd.ProcessState.ExitCode() }

// complaints is stderr without the stand-in's notice.
func (r *run) complaints() []string {
	lines := []string{}
	for line := range strings.Lines(r.stderr.String()) {
		if line = strings.TrimSpace(line); line != "" && line != standin.Notice {
			lines = append(lines, line)
		}
	}
	return lines
}

func (r *run) report(t *testing.T) (parsed report) {
	t.Helper()
	require.NoError(t, json.Unmarshal(r.json, &parsed), r.stderr.String())
	return parsed
}

func (r *run) sets(t *testing.T) map[string]setEntry {
	t.Helper()
	byName := map[string]setEntry{}
	if sets := r.report(t).Sim.Sets; sets != nil {
		for _, s := range sets.Results {
			byName[s.Name] = s
		}
	}
	return byName
}

func hasteSets(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "profileset.s%d=gear_haste_rating=%d\n", i, 100*(i+1))
	}
	return b.String()
}

func recording(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../../../testdata/simc", name))
	require.NoError(t, err)
	return string(text)
}
