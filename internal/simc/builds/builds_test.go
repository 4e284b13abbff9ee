package builds

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	linuxAMD64 = "\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x3e\x00"
	linuxARM64 = "\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00"
)

// entry is a member of an archive. Without a size in its header, it has that of its content.
type entry struct {
	tar.Header
	content string
}

func file(name, content string) entry { return entry{tar.Header{Name: name}, content} }

func archiveOf(t *testing.T, entries ...entry) *bytes.Buffer {
	var buffer bytes.Buffer
	packed := compress(&buffer)
	archive := tar.NewWriter(packed)
	for _, e := range entries {
		e.Size = max(e.Size, int64(len(e.content)))
		require.NoError(t, archive.WriteHeader(&e.Header))
		_, err := io.WriteString(archive, e.content)
		require.NoError(t, err)
	}
	_ = archive.Close() // fails for a header that promises more than there is, as some here do
	require.NoError(t, packed.Close())
	return &buffer
}

func TestAFolderReachesANodeWithItsLibrariesAndNothingElse(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(folder, "profiles", "T1"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "simc-nightly"), []byte(linuxARM64), 0o755))
	for name, content := range map[string]string{"libz.so.1.3": "zlib", "notes.txt": "private", "profiles/T1/mage.simc": "mage=A"} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o644))
	}
	require.NoError(t, os.Symlink("libz.so.1.3", filepath.Join(folder, "libz.so.1")))
	require.NoError(t, os.Symlink("../notes.txt", filepath.Join(folder, "profiles", "notes.simc")))

	local, err := Find(folder)
	require.NoError(t, err)
	var sent, program, profiles bytes.Buffer
	require.NoError(t, local.Pack(&sent, []byte("rime=Trial")))
	build, err := Receive(&sent, &program, &profiles)
	require.NoError(t, err)
	assert.Equal(t, Received{Hash: build.Hash, Platform: "linux/arm64", Bytes: 28, Libraries: 2, Profiles: 1, Trial: []byte("rime=Trial")}, build)

	bundled, err := zip.NewReader(bytes.NewReader(profiles.Bytes()), int64(profiles.Len()))
	require.NoError(t, err)
	profile, err := fs.ReadFile(bundled, "T1/mage.simc")
	require.NoError(t, err)
	assert.Equal(t, "mage=A", string(profile))

	node := t.TempDir()
	require.ErrorIs(t, Unpack(bytes.NewReader(program.Bytes()), t.TempDir(), "another hash"), ErrWrongHash)
	require.NoError(t, Unpack(&program, node, build.Hash))
	require.NoError(t, Verify(node, build.Hash))
	names, err := fs.Glob(os.DirFS(node), "*")
	require.NoError(t, err)
	assert.Equal(t, []string{"libz.so.1", "libz.so.1.3", "profiles.hash", "simc"}, names)
	require.NoError(t, os.WriteFile(filepath.Join(node, "libc.so.6"), nil, 0o644))
	assert.ErrorIs(t, Verify(node, build.Hash), ErrWrongHash)
}

func TestTheHashFollowsTheFilesAndNotThePacking(t *testing.T) {
	hash := func(entries ...entry) string {
		build, err := Receive(archiveOf(t, entries...), io.Discard, io.Discard)
		require.NoError(t, err)
		return build.Hash
	}
	program, profile := file("simc", linuxAMD64), file("profiles/a.simc", "a")
	same := hash(program, profile)
	assert.Equal(t, same, hash(file("./profiles/a.simc", "a"), file("README", "x"), file("trial.simc", "x"), file("./simc", linuxAMD64)))
	assert.NotEqual(t, same, hash(program, file("profiles/a.simc", "b")))
	assert.NotEqual(t, same, hash(program, file("profiles/b.simc", "a")))
	assert.NotEqual(t, same, hash(program, profile, file("libm.so", "")))
	assert.NotEqual(t, same, hash(file("simc", linuxAMD64+"1"), profile))
}

func TestReceiveNamesWhatIsWrongWithAnArchive(t *testing.T) {
	program := file("simc", linuxAMD64)
	whole := archiveOf(t, program).Bytes()
	for want, archive := range map[string]io.Reader{
		"not a gzipped tar":        strings.NewReader(linuxAMD64),
		"unexpected EOF":           bytes.NewReader(whole[:len(whole)-4]),
		"no file simc":             archiveOf(t, file("dist/simc", linuxAMD64)),
		"is a script":              archiveOf(t, file("simc", "#!/bin/sh\n")),
		"not an executable":        archiveOf(t, file("simc", "MZ"+linuxAMD64)),
		"in the archive twice":     archiveOf(t, program, program),
		"stay within":              archiveOf(t, program, file("profiles/../../x", "")),
		"not a regular file":       archiveOf(t, entry{Header: tar.Header{Name: "libz.so", Typeflag: tar.TypeSymlink, Linkname: "libz.so.1"}}),
		"limit of 1024 MB":         archiveOf(t, program, entry{Header: tar.Header{Name: "libz.so", Size: MaxBytes}}),
		"profiles are larger than": archiveOf(t, entry{Header: tar.Header{Name: "profiles/a", Size: maxProfilesBytes + 1}}),
	} {
		_, err := Receive(archive, io.Discard, io.Discard)
		assert.ErrorContains(t, err, want)
	}
}

func TestUnpackWritesNothingOutsideItsDirectory(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "build")
	require.NoError(t, os.Mkdir(dir, 0o755))
	require.ErrorIs(t, Unpack(archiveOf(t, file("../libz.so", "x")), dir, ""), ErrWrongHash)
	assert.NoFileExists(t, filepath.Join(dir, "..", "libz.so"))
}

func TestPlatformsAreNamedAsNomadDoes(t *testing.T) {
	for header, want := range map[string]sim.Platform{
		linuxAMD64: "linux/amd64", linuxARM64: "linux/arm64",
		"\xcf\xfa\xed\xfe\x0c\x00\x00\x01" + strings.Repeat("\x00", 12): "darwin/arm64",
	} {
		got, err := platformOf([]byte(header))
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}
