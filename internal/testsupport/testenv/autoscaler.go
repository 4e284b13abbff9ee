package testenv

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

var plugin = sync.OnceValues(func() (string, error) { return build("simfleet-autoscaler", "./autoscaler-plugin") })

// Autoscaler puts the Nomad Autoscaler, and the plugin built from the present
// source, beside the programs of Binary, where a local cluster finds them.
func Autoscaler(t testing.TB) {
	t.Helper()
	agent := Tool(t, "nomad-autoscaler")
	path, err := plugin()
	require.NoError(t, err)
	if err := os.Symlink(agent, filepath.Join(filepath.Dir(path), "nomad-autoscaler")); !errors.Is(err, fs.ErrExist) {
		require.NoError(t, err)
	}
}
