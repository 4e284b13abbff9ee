package bootstrap

import (
	"crypto/x509"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Up and Rotate run on a cluster in e2e/hosts. The tests here are about hosts that fail.

// Scripts for fakeSSH. $host and $command are what ssh was given.
const (
	allWell    = "exit 0"
	setUpFails = `case $command in *"bootstrap host"*) exit 1; esac`
)

// fakeSSH puts an ssh on PATH that reaches nothing and runs a script instead. It returns a function that lists the hosts that were set up.
func fakeSSH(t *testing.T, script string) func() []string {
	dir := t.TempDir()
	const prelude = `#!/bin/sh
while [ "${1#-}" != "$1" ]; do shift 2; done
host=$1 command=$2
case $command in *"bootstrap host"*) echo $host >>"$0.log"; esac
`
	require.NoError(t, os.WriteFile(filepath.Join(dir, "ssh"), []byte(prelude+script+"\n"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "ssh.log"), nil, 0o600))
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	return func() []string { return strings.Fields(string(read(t, dir, "ssh.log"))) }
}

func withRemote(t *testing.T, dir string, use func(*Remote) error) error {
	f, err := Open(dir)
	require.NoError(t, err)
	defer f.Close()
	return use(&Remote{Folder: f, Out: io.Discard})
}

func bringUp(t *testing.T, dir string) error {
	return withRemote(t, dir, func(r *Remote) error { return r.Up(t.Context()) })
}

func rotate(t *testing.T, dir, secret, sshScript string) error {
	fakeSSH(t, sshScript)
	return withRemote(t, dir, func(r *Remote) error { return r.Rotate(t.Context(), secret) })
}

func TestNothingChangesWhileAHostIsDown(t *testing.T) {
	dir := newFolder(t, func(s *Settings) { s.SpotNodes = []string{"spot-1"} })
	before := read(t, dir, secretsFile)
	for _, down := range []string{"10.0.0.7", "spot-1"} {
		script := "[ $host != " + down + " ]"
		setUp := fakeSSH(t, script)
		assert.ErrorContains(t, bringUp(t, dir), down)
		assert.Empty(t, setUp())
		assert.ErrorContains(t, rotate(t, dir, "certificates", script), down)
	}
	assert.Equal(t, before, read(t, dir, secretsFile))
}

func TestABareServerIsSetUpBeforeAnyOtherRestarts(t *testing.T) {
	dir := newFolder(t, noChange)
	setUp := fakeSSH(t, "[ $host = 10.0.0.7 ] || echo started")
	require.NoError(t, bringUp(t, dir))
	assert.Equal(t, []string{"10.0.0.7", "10.0.0.5", "10.0.0.6"}, setUp())
}

func TestABrokenPolicyReachesNoHost(t *testing.T) {
	dir := newFolder(t, noChange)
	archive := read(t, dir, "server.tar.gz")
	require.NoError(t, writeFile(filepath.Join(dir, policyFile), []byte("scaling {{{")))
	assert.ErrorContains(t, Init(dir, InitOptions{Change: noChange}, io.Discard), "policy.hcl:1")
	assert.ErrorContains(t, rotate(t, dir, "certificates", allWell), "policy.hcl:1")
	assert.ErrorContains(t, bringUp(t, dir), "policy.hcl:1")
	assert.Equal(t, archive, read(t, dir, "server.tar.gz"))
}

func trusts(t *testing.T, truster, presenter secrets) bool {
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM([]byte(truster.Authorities[nomadService].trusted())))
	cert, err := presenter.Certificates[nomadSpot].parse()
	require.NoError(t, err)
	_, err = cert.Verify(x509.VerifyOptions{Roots: roots})
	return err == nil
}

func TestARotationGoesOnWhereItStopped(t *testing.T) {
	dir := newFolder(t, func(s *Settings) { s.Cloud = cloudGCE })
	states := []secrets{folderAt(t, dir).secrets}
	for step := range 3 {
		require.ErrorContains(t, rotate(t, dir, "authorities", setUpFails), "Run the same command")
		interrupted := folderAt(t, dir).secrets
		require.ErrorContains(t, rotate(t, dir, "tokens", allWell), "simfleet rotate authorities")
		require.NoError(t, rotate(t, dir, "authorities", allWell))

		now := folderAt(t, dir).secrets
		assert.Equal(t, interrupted.Authorities, now.Authorities)
		assert.True(t, trusts(t, now, states[step]) && trusts(t, states[step], now), "hosts on either side of step %d must understand each other", step+1)
		states = append(states, now)
	}
	assert.Nil(t, states[3].Rotation)
	assert.False(t, trusts(t, states[3], states[0]))
}

func TestAServerThatIsReplacedInARotationGetsTheGossipKeysInUse(t *testing.T) {
	dir := newFolder(t, noChange)
	inUse := folderAt(t, dir).secrets.Gossip
	require.Error(t, rotate(t, dir, "gossip-keys", setUpFails))
	server, _ := hostShare(t, dir, serverRole)
	assert.Equal(t, inUse, server.secrets.Gossip)
}

func TestARepeatedRotationTakesCorrectedKeysForS3ButNotTheOldOnes(t *testing.T) {
	dir := newFolder(t, noChange)
	old := folderAt(t, dir).secrets.S3.SecretKey
	assert.ErrorContains(t, rotate(t, dir, "s3-keys", allWell), "has these keys")
	for _, secret := range []string{"mistyped", "right"} {
		t.Setenv("AWS_SECRET_ACCESS_KEY", secret)
		require.Error(t, rotate(t, dir, "s3-keys", setUpFails))
	}
	t.Setenv("AWS_SECRET_ACCESS_KEY", old)
	require.NoError(t, rotate(t, dir, "s3-keys", allWell))
	assert.Equal(t, "right", folderAt(t, dir).secrets.S3.SecretKey)
}

func TestAConnectionOverSSHCarriesBothWaysAndEndsWithIt(t *testing.T) {
	fakeSSH(t, `read line; echo "$host: $line"`)
	conn, err := folderAt(t, newFolder(t, noChange)).dialOverSSH(t.Context(), "tcp", "10.0.0.5:4646")
	require.NoError(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "hello\n")
	require.NoError(t, err)
	answer, err := io.ReadAll(conn)
	require.NoError(t, err)
	assert.Equal(t, "10.0.0.5: hello\n", string(answer))
}
