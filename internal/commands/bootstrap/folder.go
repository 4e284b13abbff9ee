package bootstrap

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

// The files of a folder.
const (
	settingsFile = "cluster.json"
	secretsFile  = "secrets.json"
	policyFile   = "policy.hcl"
	calendarFile = "calendar.hcl"
	envFile      = "env"
)

// Folder is a cluster's settings and secrets on disk: the operator's, or a host's share of it.
type Folder struct {
	// dir is absolute.
	dir      string
	settings Settings
	secrets  secrets
	lock     *flock.Flock
}

// Open reads the operator's folder, and keeps other commands from it until Close.
func Open(dir string) (*Folder, error) {
	f, err := readFolder(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is not the folder of a cluster, as `simfleet bootstrap init` writes it: %w", dir, err)
	} else if err != nil {
		return nil, err
	}
	if f.secrets.Role != "" {
		return nil, fmt.Errorf("%s is only a host's share: use the folder that `simfleet bootstrap init` wrote", dir)
	}
	return f, f.acquire()
}

func readFolder(dir string) (*Folder, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	f := &Folder{dir: dir}
	if err := errors.Join(readJSON(f.path(settingsFile), &f.settings), readJSON(f.path(secretsFile), &f.secrets)); err != nil {
		return nil, err
	}
	return f, nil
}

// acquire locks the folder. It reads the secrets again, since whoever held the lock may have changed them.
func (f *Folder) acquire() error {
	f.lock = flock.New(f.path(".lock"))
	if locked, err := f.lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return fmt.Errorf("another simfleet command is using %s: wait for it to end", f.dir)
	}
	f.secrets = secrets{}
	if err := readJSON(f.path(secretsFile), &f.secrets); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return errors.Join(err, f.Close())
	}
	return nil
}

// Close lets other commands use the folder.
func (f *Folder) Close() error { return f.lock.Unlock() }

func (f *Folder) path(name string) string { return filepath.Join(f.dir, name) }

// save writes the secrets and the settings, and then all that is made from them.
func (f *Folder) save() error {
	made := f.tlsFiles()
	made[envFile] = f.envScript()
	for _, r := range []role{serverRole, spotRole} {
		archive, err := f.archive(r)
		if err != nil {
			return err
		}
		made[string(r)+".tar.gz"] = archive
	}
	if err := writeFile(f.path(secretsFile), toJSON(f.secrets)); err != nil {
		return err
	}
	if err := writeFile(f.path(settingsFile), toJSON(f.settings)); err != nil {
		return err
	}
	return made.write(f.dir)
}

// tlsFiles has the certificates and keys as the PEM files that programs load. The
// operator's folder gets only those of a caller.
func (f *Folder) tlsFiles() files {
	made := files{}
	for name, a := range f.secrets.Authorities {
		made[authorityPath(name)] = []byte(a.trusted())
	}
	for name, pair := range f.secrets.Certificates {
		if f.secrets.Role != "" || name == nomadCaller || name == consulCaller {
			made[certPath(name)], made[keyPath(name)] = []byte(pair.Cert), []byte(pair.Key)
		}
	}
	return made
}

func authorityPath(of service) string { return "tls/" + string(of) + "-ca.pem" }
func certPath(of holder) string       { return "tls/" + string(of) + ".pem" }
func keyPath(of holder) string        { return "tls/" + string(of) + "-key.pem" }

// expiry is when the first of the certificates expires.
func (f *Folder) expiry() (first time.Time, err error) {
	for name, pair := range f.secrets.Certificates {
		cert, err := pair.parse()
		if err != nil {
			return first, fmt.Errorf("the certificate %s: %w", name, err)
		}
		if first.IsZero() || cert.NotAfter.Before(first) {
			first = cert.NotAfter
		}
	}
	return first, nil
}

// files has contents by their paths, which are relative and have slashes.
type files map[string][]byte

func (made files) names() []string { return slices.Sorted(maps.Keys(made)) }

func (made files) write(dir string) error {
	for _, name := range made.names() {
		if err := writeFile(filepath.Join(dir, name), made[name]); err != nil {
			return err
		}
	}
	return nil
}

// writeFile replaces a file in one step. Only its owner can read it.
func writeFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, content, 0o600, renameio.IgnoreUmask(), renameio.WithStaticPermissions(0o600))
}

func readJSON[T any](path string, value *T) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(content, value); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func toJSON[T Settings | secrets](value T) []byte {
	content, _ := json.MarshalIndent(value, "", "  ") // Neither type has anything that could fail.
	return append(content, '\n')
}
