package bootstrap

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// newFolder writes the folder of a cluster with three servers.
func newFolder(t *testing.T, change func(*Settings)) string {
	t.Setenv("AWS_ACCESS_KEY_ID", "the-access-key")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "it's a $ecret")
	t.Setenv("AWS_SESSION_TOKEN", "")
	dir := filepath.Join(t.TempDir(), "my cluster")
	initFolder(t, dir, func(s *Settings) {
		s.Servers, s.S3Endpoint = []string{"10.0.0.5", "10.0.0.6", "10.0.0.7"}, "https://s3.example.com"
		change(s)
	})
	return dir
}

func noChange(*Settings) {}

func initFolder(t *testing.T, dir string, change func(*Settings), groups ...string) string {
	var out strings.Builder
	require.NoError(t, Init(dir, InitOptions{Change: change, Groups: groups}, &out))
	return out.String()
}

func read(t *testing.T, dir, name string) []byte {
	content, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	return content
}

func folderAt(t *testing.T, dir string) *Folder {
	f, err := readFolder(dir)
	require.NoError(t, err)
	return f
}

// hostShare returns what a host makes of its role's archive.
func hostShare(t *testing.T, dir string, r role) (*Folder, files) {
	f, share, err := readArchive(bytes.NewReader(read(t, dir, string(r)+".tar.gz")), hostConfigDir)
	require.NoError(t, err)
	return f, share
}

func TestInitAgainKeepsTheSecretsAndTheOtherSettings(t *testing.T) {
	dir := newFolder(t, noChange)
	before, archive := folderAt(t, dir), read(t, dir, "server.tar.gz")

	t.Setenv("AWS_SECRET_ACCESS_KEY", "another")
	assert.Contains(t, initFolder(t, dir, noChange), "Kept the keys for S3")
	assert.Equal(t, archive, read(t, dir, "server.tar.gz"))

	out := initFolder(t, dir, func(s *Settings) { s.PublicURL = "https://sims.example.com" })
	assert.Contains(t, out, "Replaced the certificate api")
	after := folderAt(t, dir)
	assert.Equal(t, before.settings.Servers, after.settings.Servers)
	for _, name := range []holder{apiServer, nomadServer} {
		assert.True(t, after.secrets.Certificates[name].covers([]string{"sims.example.com", "10.0.0.7"}))
		after.secrets.Certificates[name] = before.secrets.Certificates[name]
	}
	after.secrets.Generation = before.secrets.Generation
	assert.Equal(t, before.secrets, after.secrets)

	require.NoError(t, os.Remove(filepath.Join(dir, secretsFile)))
	assert.ErrorContains(t, Init(dir, InitOptions{Change: noChange}, io.Discard), "restore it")
}

func TestBadSettingsChangeNothing(t *testing.T) {
	dir := newFolder(t, noChange)
	before := read(t, dir, settingsFile)
	for want, change := range map[string]func(*Settings){
		"2 servers":        func(s *Settings) { s.Servers = s.Servers[:2] },
		"IPv4 address":     func(s *Settings) { s.Servers[0] = "db.example.com" },
		"listed twice":     func(s *Settings) { s.SpotNodes = s.Servers[:1] },
		"name or address":  func(s *Settings) { s.SpotNodes = []string{"-oProxyCommand=x"} },
		"aws or gce":       func(s *Settings) { s.Cloud = "azure" },
		"--public-url":     func(s *Settings) { s.PublicURL = "sims.example.com" },
		"with no path":     func(s *Settings) { s.PublicURL = "https://example.com/sims" },
		"--bucket":         func(s *Settings) { s.Bucket = "my bucket" },
		"--s3-region":      func(s *Settings) { s.S3Region = "${region}" },
		"names of its buc": func(s *Settings) { s.S3Endpoint = "" },
	} {
		assert.ErrorContains(t, Init(dir, InitOptions{Change: change}, io.Discard), want)
	}
	assert.Equal(t, before, read(t, dir, settingsFile))
}

func TestOnlyTheOwnerReadsTheFolder(t *testing.T) {
	dir := newFolder(t, noChange)
	require.NoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		assert.Zero(t, info.Mode().Perm()&0o077, path)
		return err
	}))
	secret, err := exec.Command("sh", "-c", `. "$0/env"; printf %s "$AWS_SECRET_ACCESS_KEY"; test -e "$NOMAD_CLIENT_KEY"`, dir).Output()
	require.NoError(t, err)
	assert.Equal(t, "it's a $ecret", string(secret))

	first, err := Open(dir)
	require.NoError(t, err)
	defer first.Close()
	_, err = Open(dir)
	assert.ErrorContains(t, err, "another simfleet command")
}

func TestAHostGetsOnlyItsShare(t *testing.T) {
	dir := newFolder(t, noChange)
	all := folderAt(t, dir).secrets

	spot, share := hostShare(t, dir, spotRole)
	assert.Equal(t, []string{settingsFile, secretsFile}, share.names())
	assert.Equal(t, secrets{
		Cluster: all.Cluster, Role: spotRole,
		Authorities:  map[service]authority{nomadService: {Signer: keyPair{Cert: all.Authorities[nomadService].Signer.Cert}}},
		Certificates: map[holder]keyPair{nomadSpot: all.Certificates[nomadSpot]},
	}, spot.secrets)
	assert.False(t, spot.secrets.Certificates[nomadSpot].covers([]string{"server.global.nomad"}))

	server, _ := hostShare(t, dir, serverRole)
	for _, name := range services {
		assert.Empty(t, server.secrets.Authorities[name].Signer.Key)
	}

	other, _ := hostShare(t, newFolder(t, noChange), serverRole)
	rotated := server.secrets
	rotated.Generation++
	assert.NoError(t, rotated.mayReplace(server.secrets))
	assert.ErrorContains(t, server.secrets.mayReplace(rotated), "newer secrets")
	assert.ErrorContains(t, other.secrets.mayReplace(server.secrets), "another folder")
	assert.ErrorContains(t, spot.secrets.mayReplace(server.secrets), "has the role server")
}

func TestArchives(t *testing.T) {
	dir := newFolder(t, noChange)
	good := read(t, dir, "spot.tar.gz")
	_, _, err := readArchive(strings.NewReader(base64.StdEncoding.EncodeToString(good)+"\n"), dir)
	assert.NoError(t, err)

	var escaping bytes.Buffer
	zipper := gzip.NewWriter(&escaping)
	writer := tar.NewWriter(zipper)
	require.NoError(t, addToTar(writer, "../passwd", 0o600, 0, strings.NewReader("")))
	require.NoError(t, writer.Close())
	require.NoError(t, zipper.Close())
	for _, bad := range [][]byte{nil, []byte("None\n"), good[:len(good)-4], escaping.Bytes()} {
		_, _, err := readArchive(bytes.NewReader(bad), dir)
		assert.ErrorContains(t, err, "this is not a server.tar.gz or spot.tar.gz")
	}

	require.NoError(t, writeFile(filepath.Join(dir, "custom/spot/nomad.d/big.hcl"), randomBytes(maxArchive)))
	assert.ErrorContains(t, Init(dir, InitOptions{Change: noChange}, io.Discard), "spot.tar.gz would have")
}

func TestGroupsMakeAPolicyAndKeepItsEdits(t *testing.T) {
	dir := newFolder(t, func(s *Settings) { s.Cloud, s.S3Region = cloudAWS, "us-west-2" })
	initFolder(t, dir, noChange, "a", "b")
	policy := string(read(t, dir, policyFile))
	assert.Regexp(t, `(?s)aws_region += "us-west-2".*\n +groups = "a,b"\n\n +aws_instance_role = "true"`, policy)
	_, diagnostics := hclsyntax.ParseConfig([]byte(policy), policyFile, hcl.InitialPos)
	assert.Empty(t, diagnostics)
	assert.Contains(t, policy, `# mirror_calendar = "local/calendar.hcl"`)

	require.NoError(t, writeFile(filepath.Join(dir, policyFile), []byte(policy+"# mine\n")))
	initFolder(t, dir, noChange, "c")
	_, share := hostShare(t, dir, serverRole)
	assert.Equal(t, strings.Replace(policy, `"a,b"`, `"c"`, 1)+"# mine\n", string(share[policyFile]))
}

func TestTheConfigurationSuitsTheHost(t *testing.T) {
	render := func(cloud string, r role, consul string) files {
		f, _ := hostShare(t, newFolder(t, func(s *Settings) { s.Cloud = cloud }), r)
		made, err := f.agentFiles(hostFacts{Address: "10.0.0.5", Interface: "eth0", ConsulVersion: version.Must(version.NewVersion(consul))})
		require.NoError(t, err)
		return made
	}
	t.Run("only a named cloud is asked, by spot nodes", func(t *testing.T) {
		const all = `"env_aws,env_gce,env_azure,env_digitalocean,`
		assert.Contains(t, string(render("", spotRole, "1.7.3")["nomad.d/10-host.hcl"]), all)
		assert.Contains(t, string(render(cloudAWS, serverRole, "1.7.3")["nomad.d/10-host.hcl"]), all)
		assert.Contains(t, string(render(cloudAWS, spotRole, "1.7.3")["nomad.d/10-host.hcl"]), `"env_gce,env_azure,env_digitalocean,`)
	})
	t.Run("Consul gets the keys of its version", func(t *testing.T) {
		old, current := render("", serverRole, "1.7.3")["consul.d/10-host.hcl"], render("", serverRole, "1.21.5+ent")["consul.d/10-host.hcl"]
		for _, key := range []string{"server_rejoin_age_max", "initial_management", "tls {", "grpc_tls"} {
			assert.NotContains(t, string(old), key)
			assert.Contains(t, string(current), key)
		}
		_, diagnostics := hclsyntax.ParseConfig(current, "consul.hcl", hcl.InitialPos)
		assert.Empty(t, diagnostics)
	})
}

func TestInitNamesTheHostsThatItNoLongerLists(t *testing.T) {
	dir := newFolder(t, func(s *Settings) { s.SpotNodes = []string{"spot-1", "spot-2"} })
	out := initFolder(t, dir, func(s *Settings) { s.Servers[2], s.SpotNodes = "10.0.0.8", s.SpotNodes[:1] })
	assert.Contains(t, out, "10.0.0.7 is no longer listed")
	assert.Contains(t, out, "spot-2 is no longer listed")
	assert.Equal(t, 2, strings.Count(out, "no longer listed"))
}

func TestFlagsForInstall(t *testing.T) {
	assert.NoError(t, CheckInstallArgs([]string{"--tenant", "alice=premium", "--threads=1"}))
	for arg, want := range map[string]string{"--dry-run": "no dry run", "--bucket=other": "bootstrap init", "--ports": "leave it out"} {
		assert.ErrorContains(t, CheckInstallArgs([]string{"--threads=1", arg}), want)
	}
	f := folderAt(t, newFolder(t, noChange))
	assert.Subset(t, f.installArgs(true), []string{"--s3-endpoint=https://s3.example.com", "--reset=cloud"})
}
