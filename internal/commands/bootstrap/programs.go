package bootstrap

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/google/renameio/v2"
	"github.com/hashicorp/go-hclog"

	"github.com/simfleet/simfleet/internal/local/tools"
)

// pluginProgram is simfleet's plugin for the autoscaler.
const pluginProgram = "simfleet-autoscaler"

// programsOf lists the programs that a host needs.
func programsOf(r role, autoscaled bool) []string {
	switch {
	case r == spotRole:
		return []string{"simfleet", tools.Nomad.Name}
	case autoscaled:
		return []string{"simfleet", tools.Nomad.Name, tools.Consul.Name, pluginProgram, tools.Autoscaler.Name}
	}
	return []string{"simfleet", tools.Nomad.Name, tools.Consul.Name}
}

// installPrograms puts each program into /usr/local/bin: the one in the directory from, or else
// the one that is there already, or else one of HashiCorp's from PATH or a download.
func installPrograms(ctx context.Context, from string, r role, autoscaled bool, log hclog.Logger) error {
	fetchable := map[string]tools.Tool{tools.Nomad.Name: tools.Nomad, tools.Consul.Name: tools.Consul, tools.Autoscaler.Name: tools.Autoscaler}
	store := tools.Store{Dir: filepath.Join(hostStateDir, "downloads"), Log: log}
	for _, name := range programsOf(r, autoscaled) {
		source, target := filepath.Join(from, name), filepath.Join(hostBinDir, name)
		var err error
		switch tool, canFetch := fetchable[name]; {
		case exists(source):
		case exists(target):
			continue
		case canFetch:
			source, err = store.Get(ctx, tool)
		default:
			err = fmt.Errorf("%s is missing: it is in bin/ of the release archive", source)
		}
		if err != nil {
			return err
		}
		if err := copyIfChanged(source, target); err != nil {
			return fmt.Errorf("install %s: %w", name, err)
		}
	}
	return nil
}

var (
	// loadedLibrary matches a path in the output of ldd.
	loadedLibrary = regexp.MustCompile(`(/\S+) \(0x`)
	// runtimeLibrary matches, in the output of `ldconfig -p`, what any C++ program may load.
	runtimeLibrary = regexp.MustCompile(`(?m)=> (/\S+/lib(?:c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+|z)\.so\.\d+)$`)
)

// prepareForChunks makes the cache of engines, and gives the chunks' chroot its libraries:
// those of the node's programs, and the C and C++ runtime for engines that come later.
func prepareForChunks(ctx context.Context) error {
	if _, err := output(ctx, "install", "-d", "-o", "nobody", "-m", "700", filepath.Join(hostStateDir, "engines")); err != nil {
		return err
	}
	// ldd fails if one of these is static or missing, but still lists the others' libraries. /bin/sh is there for the loader.
	loaded, _ := exec.CommandContext(ctx, "ldd", "/bin/sh", filepath.Join(hostBinDir, "simfleet"), filepath.Join(hostBinDir, "simc")).Output()
	known, err := output(ctx, "/sbin/ldconfig", "-p")
	if err != nil {
		return err
	}
	for _, match := range append(loadedLibrary.FindAllStringSubmatch(string(loaded), -1), runtimeLibrary.FindAllStringSubmatch(known, -1)...) {
		if err := copyIfChanged(match[1], filepath.Join(hostStateDir, "libraries", match[1])); err != nil {
			return err
		}
	}
	return nil
}

// copyIfChanged replaces target in one step, so a process that runs it keeps the old file.
func copyIfChanged(source, target string) error {
	if exists(target) {
		want, wantErr := hashFile(source)
		have, haveErr := hashFile(target)
		if err := errors.Join(wantErr, haveErr); err != nil || want == have {
			return err
		}
	}
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	copied, err := renameio.NewPendingFile(target, renameio.WithTempDir(filepath.Dir(target)), renameio.WithStaticPermissions(0o755))
	if err != nil {
		return err
	}
	if _, err := io.Copy(copied, in); err != nil {
		return errors.Join(err, copied.Cleanup())
	}
	return copied.CloseAtomicallyReplace()
}

func hashFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
