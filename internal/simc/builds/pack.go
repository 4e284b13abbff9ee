package builds

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Local is a build on this machine. It has the path of each file by its name in the archive.
type Local map[string]string

// Find returns the build at a path, which is an executable alone, or a folder with the
// executable, its libraries and profiles/. The rest of a folder is left out.
func Find(at string) (Local, error) {
	info, err := os.Stat(at)
	if err != nil {
		return nil, err
	}
	local := Local{Program: at}
	if info.IsDir() {
		if local, err = findInFolder(at); err != nil {
			return nil, err
		}
	}
	return local, local.check()
}

func findInFolder(folder string) (Local, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	local := Local{}
	var executables []string
	for _, entry := range entries {
		name, file := entry.Name(), filepath.Join(folder, entry.Name())
		// Stat follows links, as a library's usual name is one.
		switch info, err := os.Stat(file); {
		case IsLibrary(name):
			local[name] = file
		case err != nil:
		case name == profilesDir && info.IsDir():
			if err := local.addProfiles(file); err != nil {
				return nil, err
			}
		case info.Mode().IsRegular() && (name == Program || info.Mode()&0o111 != 0):
			executables = append(executables, name)
		}
	}
	switch {
	case slices.Contains(executables, Program):
		local[Program] = filepath.Join(folder, Program)
	case len(executables) == 1:
		local[Program] = filepath.Join(folder, executables[0])
	case len(executables) == 0:
		return nil, fmt.Errorf("%s has no executable: put SimC there as %s", folder, Program)
	default:
		return nil, fmt.Errorf("%s has the executables %s: name the one that is SimC %s", folder, strings.Join(executables, ", "), Program)
	}
	return local, nil
}

// addProfiles takes regular files only, because every user can read them through an include.
func (l Local) addProfiles(dir string) error {
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			l[path.Join(profilesDir, name)] = filepath.Join(dir, name)
		}
		return err
	})
}

// check finds what is plainly wrong before anything is sent. Receive has the last word.
func (l Local) check() error {
	var size int64
	for _, file := range l {
		info, err := os.Stat(file)
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a regular file", file)
		}
		size += info.Size()
	}
	if size > MaxBytes {
		return errTooLarge
	}
	program, err := os.Open(l[Program])
	if err != nil {
		return err
	}
	defer program.Close()
	header, err := io.ReadAll(io.LimitReader(program, headerBytes))
	if err == nil {
		_, err = platformOf(header)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", l[Program], err)
	}
	return nil
}

// Pack writes the archive that Receive reads. trial is the input of the trial run, or nil.
func (l Local) Pack(w io.Writer, trial []byte) error {
	packed := compress(w)
	archive := tar.NewWriter(packed)
	if trial != nil {
		if err := addToTar(archive, trialInput, int64(len(trial)), bytes.NewReader(trial)); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l)) {
		if err := l.packFile(archive, name); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), packed.Close())
}

func (l Local) packFile(archive *tar.Writer, name string) error {
	file, err := os.Open(l[name])
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return addToTar(archive, name, info.Size(), file)
}

func addToTar(archive *tar.Writer, name string, size int64, content io.Reader) error {
	err := archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o755})
	if err == nil {
		_, err = io.Copy(archive, content)
	}
	return err
}
