// Package tools finds or fetches the programs that a local cluster needs.
// cmd/get-tools also uses it for those of the tests and the linter.
package tools

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hc-install/product"
	"github.com/hashicorp/hc-install/releases"
)

// releaseTimeout bounds the download of one of HashiCorp's releases.
const releaseTimeout = 15 * time.Minute

// Tool is a program and the places that it can be had from.
type Tool struct {
	// Name is the program's file name.
	Name string

	// Conda is its package on conda-forge.
	Conda string
	// Needs are the further packages of a program that is not self-contained. It
	// is installed with all their dependencies, and cannot be moved afterwards.
	Needs []string
	// PythonMain, if set, is the module with a Python program's main function. The
	// program then gets a launcher for that, in place of the package's own.
	PythonMain string
	// Module, if set, is what `go install` takes to build it from source.
	Module string

	// release and product name one of HashiCorp's signed releases.
	release string
	product product.Product
}

// The tools that a local cluster needs.
var (
	Nomad  = Tool{Name: "nomad", Conda: "nomad=1.11.3", product: product.Nomad, release: "1.11.3"}
	Consul = Tool{Name: "consul", Conda: "consul", product: product.Consul, release: "1.21.5"}
)

// Store is a directory of fetched tools. Several processes may share one: a
// tool appears in it complete or not at all.
type Store struct {
	// Dir is the directory; "" is one in the user's cache directory.
	Dir string
	Log hclog.Logger

	// Tests put a server and a key of their own in place of HashiCorp's.
	releasesURL string
	publicKey   string
}

// Get returns the absolute path of a tool: the one on PATH, else the one in the
// store, else one that it fetches into the store.
func (s Store) Get(ctx context.Context, tool Tool) (string, error) {
	if path, err := exec.LookPath(tool.Name); err == nil {
		return path, nil
	}
	dir, err := s.dir()
	if err != nil {
		return "", fmt.Errorf("%s is not on PATH, and there is no place to fetch it to: %w", tool.Name, err)
	}
	path := filepath.Join(dir, tool.Name)
	if _, err := exec.LookPath(path); err == nil {
		return path, nil
	}
	var failures []error
	for _, source := range s.sources(tool) {
		err := fetchTo(ctx, tool, source, path)
		if err == nil {
			return path, nil
		}
		if ctx.Err() != nil {
			return "", fmt.Errorf("fetch %s: %w", tool.Name, ctx.Err())
		}
		failures = append(failures, fmt.Errorf("from %s: %w", source.name, err))
	}
	return "", fmt.Errorf("%s is not on PATH and could not be fetched; install it, or micromamba, and try again\n%w", tool.Name, errors.Join(failures...))
}

func (s Store) dir() (string, error) {
	dir := s.Dir
	if dir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return "", err
		}
		dir = filepath.Join(cache, "simfleet", "tools")
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	return filepath.Abs(dir)
}

// source is one way to get a tool. fetch installs it below the empty directory
// scratch, and returns the program's path.
type source struct {
	name  string
	fetch func(ctx context.Context, scratch string) (string, error)
}

// sources lists the ways to get a tool, best first.
func (s Store) sources(tool Tool) []source {
	sources := []source{{"conda-forge", func(ctx context.Context, scratch string) (string, error) {
		if _, err := exec.LookPath("micromamba"); err != nil {
			return "", err
		}
		s.Log.Info("fetching from conda-forge", "package", tool.Conda)
		prefix := filepath.Join(scratch, "env")
		args := []string{"create", "--yes", "--quiet"}
		if tool.Needs == nil {
			args = append(args, "--no-deps")
		}
		args = append(args, "--prefix", prefix, "--override-channels", "--channel", "conda-forge", tool.Conda)
		err := run(exec.CommandContext(ctx, "micromamba", append(args, tool.Needs...)...))
		program := filepath.Join(prefix, "bin", tool.Name)
		if err == nil && tool.PythonMain != "" {
			launcher := fmt.Sprintf("#!%s\nfrom %s import main\nraise SystemExit(main())\n", filepath.Join(prefix, "bin", "python"), tool.PythonMain)
			err = os.WriteFile(program, []byte(launcher), 0o755)
		}
		return program, err
	}}}
	if tool.Conda == "" {
		sources = nil
	}
	if tool.release != "" {
		sources = append(sources, source{"HashiCorp's releases", func(ctx context.Context, scratch string) (string, error) {
			s.Log.Info("fetching from HashiCorp's releases", "tool", tool.Name, "version", tool.release)
			release := releases.ExactVersion{
				Product:          tool.product,
				Version:          version.Must(version.NewVersion(tool.release)),
				InstallDir:       scratch,
				Timeout:          releaseTimeout,
				ApiBaseURL:       s.releasesURL,
				ArmoredPublicKey: s.publicKey,
			}
			path, err := release.Install(ctx)
			if errors.Is(err, os.ErrNotExist) {
				// hc-install unpacks nothing from such an archive, but loses the reason.
				return "", fmt.Errorf("the download is incomplete or does not match its signed checksum: %w", err)
			}
			return path, err
		}})
	}
	if tool.Module != "" {
		sources = append(sources, source{"source", func(ctx context.Context, scratch string) (string, error) {
			s.Log.Info("building from source", "module", tool.Module)
			cmd := exec.CommandContext(ctx, "go", "install", tool.Module)
			cmd.Env = append(os.Environ(), "GOBIN="+scratch)
			return filepath.Join(scratch, tool.Name), run(cmd)
		}})
	}
	return sources
}

// fetchTo puts the program at path. One that cannot be moved stays where it was
// fetched to, and path is a link to it.
func fetchTo(ctx context.Context, tool Tool, source source, path string) (err error) {
	scratch, err := os.MkdirTemp(filepath.Dir(path), "."+tool.Name+"-")
	if err != nil {
		return err
	}
	defer func() {
		if err != nil || tool.Needs == nil {
			err = errors.Join(err, os.RemoveAll(scratch))
		}
	}()
	fetched, err := source.fetch(ctx, scratch)
	if err != nil {
		return err
	}
	if err := os.Chmod(fetched, 0o755); err != nil {
		return err
	}
	if tool.Needs != nil {
		link := filepath.Join(scratch, "link")
		if err := os.Symlink(fetched, link); err != nil {
			return err
		}
		fetched = link
	}
	return os.Rename(fetched, path)
}

func run(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd.Args[0], err, out)
	}
	return nil
}

// Provide makes sure that the store itself has the tool, if only as a link to
// the one on PATH.
func (s Store) Provide(ctx context.Context, tool Tool) error {
	dir, err := s.dir()
	if err != nil {
		return err
	}
	want := filepath.Join(dir, tool.Name)
	if _, err := exec.LookPath(want); err == nil {
		return nil
	}
	path, err := s.Get(ctx, tool)
	if err != nil || path == want {
		return err
	}
	// Anything at that path is not executable, such as a link to a removed program.
	if err := os.Remove(want); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return os.Symlink(path, want)
}
