package compat

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// cluster is a running `simfleet dev` with one spot node. Unlike a
// harness.Cluster it can be of any version, with that version's jobspecs.
type cluster struct {
	harness.Shell
	nomad *nomad.Client
}

// startCluster runs v's `simfleet dev` until the test ends.
func startCluster(t *testing.T, v version) cluster {
	t.Helper()
	dir := t.TempDir()
	envFile := filepath.Join(dir, "env")
	// With Nomad and Consul on its PATH, it fetches neither.
	path := []string{filepath.Dir(testenv.Tool(t, "nomad")), filepath.Dir(testenv.Tool(t, "consul")), os.Getenv("PATH")}
	dev := agents.NewProcess(agents.Program{
		Name: "simfleet dev", Dir: t.TempDir(), Binary: v.binary,
		Args: []string{"dev", "--dir", dir, "--nodes", "1", "--threads", "1", "--simc", testenv.Binary(t, "simc-standin")},
		Env:  []string{"PATH=" + strings.Join(path, string(filepath.ListSeparator))},
		Ready: func(context.Context) error {
			_, err := os.Stat(envFile)
			return err
		},
	})
	t.Cleanup(func() { assert.NoError(t, dev.Close()) })
	require.NoError(t, dev.Start(t.Context()))
	t.Cleanup(func() {
		require.NoError(t, dev.Signal(syscall.SIGTERM))
		harness.Until(t, "simfleet dev has stopped its cluster", func() bool { return !dev.Running() })
	})

	// The file is a shell script, so a shell with an empty environment reads it.
	vars := harness.Shell{}.Must(t, "env", "-i", "/bin/sh", "-c", `. "$0" && unset PWD && env`, envFile)
	shell := harness.Shell{Vars: strings.Split(vars, "\n")}
	client, err := nomad.NewClient(&nomad.Config{Address: shell.Getenv("NOMAD_ADDR")})
	require.NoError(t, err)
	return cluster{Shell: shell, nomad: client}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}
