package install_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/commands/install"
)

func TestCredentialsComeFromTheStandardVariables(t *testing.T) {
	authorities, token := t.TempDir(), filepath.Join(t.TempDir(), "token")
	for path, content := range map[string]string{filepath.Join(authorities, "a.pem"): "A", filepath.Join(authorities, "b.pem"): "B", token: "secret\n"} {
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
	env := map[string]string{"NOMAD_TOKEN": "the installer's", "NOMAD_CAPATH": authorities, "CONSUL_HTTP_TOKEN_FILE": token, "CONSUL_HTTP_SSL": "true"}
	getenv := func(name string) string { return env[name] }
	credentials, err := install.ReadCredentials(getenv)
	require.NoError(t, err)
	assert.Equal(t, install.Credentials{"NOMAD_CACERT": "A\nB", "CONSUL_HTTP_TOKEN": "secret", "CONSUL_HTTP_SSL": "true"}, credentials)

	env["CONSUL_CLIENT_KEY"] = filepath.Join(authorities, "absent")
	_, err = install.ReadCredentials(getenv)
	assert.ErrorContains(t, err, "CONSUL_CLIENT_KEY")
}
