package tools

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// site is a release of Nomad on a local server, laid out like HashiCorp's.
type site struct {
	store Store
	files map[string][]byte
	// path is all of PATH, and empty at first.
	path string
}

func newSite(t *testing.T) *site {
	s := &site{path: t.TempDir()}
	t.Setenv("PATH", s.path)
	key, public := newKey(t)
	archive := zipped(t, "from the release")
	sums := fmt.Sprintf("%x  nomad.zip\n", sha256.Sum256(archive))
	var signature bytes.Buffer
	require.NoError(t, openpgp.DetachSign(&signature, key, strings.NewReader(sums), nil))
	s.files = map[string][]byte{
		"nomad.zip":            archive,
		"nomad_SHA256SUMS":     []byte(sums),
		"nomad_SHA256SUMS.sig": signature.Bytes(),
		"index.json": fmt.Appendf(nil, `{"name": "nomad", "version": %[1]q,
			"shasums": "nomad_SHA256SUMS", "shasums_signature": "nomad_SHA256SUMS.sig",
			"builds": [{"os": %[2]q, "arch": %[3]q, "filename": "nomad.zip", "url": "/nomad/%[1]s/nomad.zip"}]}`,
			Nomad.release, runtime.GOOS, runtime.GOARCH),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimPrefix(r.URL.Path, "/nomad/"+Nomad.release+"/")
		if s.files[name] == nil {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/"+strings.TrimPrefix(filepath.Ext(name), "."))
		_, _ = w.Write(s.files[name])
	}))
	t.Cleanup(server.Close)
	s.store = Store{Dir: t.TempDir(), Log: hclog.NewNullLogger(), releasesURL: server.URL, publicKey: public}
	return s
}

func (s *site) putOnPath(t *testing.T, name, script string) {
	require.NoError(t, os.WriteFile(filepath.Join(s.path, name), []byte("#!/bin/sh\nPATH=/bin:/usr/bin\n"+script), 0o755))
}

// provide returns what the tool prints once the store has it.
func (s *site) provide(t *testing.T, tool Tool) string {
	t.Helper()
	require.NoError(t, s.store.Provide(t.Context(), tool))
	out, err := exec.Command(filepath.Join(s.store.Dir, tool.Name)).Output()
	require.NoError(t, err)
	return strings.TrimSpace(string(out))
}

func TestAToolOnPathIsLinkedAndALostOneReplaced(t *testing.T) {
	s := newSite(t)
	s.putOnPath(t, "nomad", "echo from PATH")
	assert.Equal(t, "from PATH", s.provide(t, Nomad))

	require.NoError(t, os.Remove(filepath.Join(s.path, "nomad")))
	assert.Equal(t, "from the release", s.provide(t, Nomad))
}

func TestMicromambaComesBeforeTheReleasesAndUsesCondaForgeOnly(t *testing.T) {
	s := newSite(t)
	s.putOnPath(t, "micromamba", `while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/bin"; tool="$2/bin/nomad"; shift 2
printf '#!/bin/sh\necho %s\n' "$*" >"$tool"`)
	assert.Equal(t, "--override-channels --channel conda-forge nomad=1.11.3", s.provide(t, Nomad))
}

func TestAProgramWithDependenciesStaysBesideThem(t *testing.T) {
	s := newSite(t)
	s.putOnPath(t, "micromamba", `all="$*"; while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/bin"; echo "$all" >"$2/library"
printf '#!/bin/sh\n/bin/cat %s\n' "$2/library" >"$2/bin/moto_server"`)
	installed := s.provide(t, Tool{Name: "moto_server", Conda: "moto=5", Needs: []string{"flask", "flask-cors"}})
	assert.Contains(t, installed, "--channel conda-forge moto=5 flask flask-cors")
	assert.NotContains(t, installed, "--no-deps")
}

func TestAPythonProgramGetsALauncherForItsOwnPython(t *testing.T) {
	s := newSite(t)
	s.putOnPath(t, "micromamba", `while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/bin"; ln -s "$(command -v cat)" "$2/bin/python"`)
	// With cat for its Python, the launcher prints itself.
	assert.Contains(t, s.provide(t, Tool{Name: "cfn-lint", Conda: "cfn-lint", Needs: []string{"python"}, PythonMain: "cfnlint.runner"}), "from cfnlint.runner import main")
}

func TestASignedReleaseIsFetchedOnceWhenMicromambaFails(t *testing.T) {
	s := newSite(t)
	s.putOnPath(t, "micromamba", "exit 1")
	assert.Equal(t, "from the release", s.provide(t, Nomad))

	clear(s.files)
	path, err := s.store.Get(t.Context(), Nomad)
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(s.store.Dir, "nomad"), path)
}

func TestAReleaseThatDoesNotVerifyLeavesNothing(t *testing.T) {
	for want, spoil := range map[string]func(*site){
		"does not match its signed checksum":   func(s *site) { s.files["nomad.zip"] = zipped(t, "altered") },
		"unable to verify checksums signature": func(s *site) { _, s.store.publicKey = newKey(t) },
	} {
		s := newSite(t)
		spoil(s)
		_, err := s.store.Get(t.Context(), Nomad)
		assert.ErrorContains(t, err, want)
		left, err := os.ReadDir(s.store.Dir)
		require.NoError(t, err)
		assert.Empty(t, left)
	}
}

func TestTheLinterIsBuiltWithoutMicromamba(t *testing.T) {
	s := newSite(t)
	s.putOnPath(t, "go", `printf '#!/bin/sh\necho %s\n' "$*" >"$GOBIN/golangci-lint"`)
	linter := Tool{Name: "golangci-lint", Conda: "golangci-lint", Module: "example.com/golangci-lint@v2.0.0"}
	assert.Equal(t, "install "+linter.Module, s.provide(t, linter))
}

func TestAToolWithNoSourceSaysWhatToInstall(t *testing.T) {
	_, err := newSite(t).store.Get(t.Context(), Tool{Name: "weed", Conda: "seaweedfs"})
	assert.ErrorContains(t, err, "weed is not on PATH and could not be fetched; install it, or micromamba")
}

func newKey(t *testing.T) (*openpgp.Entity, string) {
	key, err := openpgp.NewEntity("test", "", "test@example.com", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	require.NoError(t, err)
	var public strings.Builder
	armored, err := armor.Encode(&public, openpgp.PublicKeyType, nil)
	require.NoError(t, err)
	require.NoError(t, key.Serialize(armored))
	require.NoError(t, armored.Close())
	return key, public.String()
}

// zipped returns an archive with a "nomad" that prints text.
func zipped(t *testing.T, text string) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	file, err := w.Create("nomad")
	require.NoError(t, err)
	fmt.Fprintf(file, "#!/bin/sh\necho %s\n", text)
	require.NoError(t, w.Close())
	return archive.Bytes()
}
