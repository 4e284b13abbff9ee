package builds

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// ErrWrongHash means that files are not those of the build that they should be.
var ErrWrongHash = errors.New("the files do not have the build's hash")

// Unpack writes the program and the libraries from Receive's archive to an empty
// directory, as read-only files. After an error the caller must not use them.
func Unpack(archive io.Reader, dir, hash string) error {
	unpacked, err := gzip.NewReader(archive)
	if err != nil {
		return err
	}
	entries, files := tar.NewReader(io.LimitReader(unpacked, maxArchiveBytes)), manifest{}
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return files.check(hash)
		}
		if err != nil {
			return err
		}
		// No such name has a slash, so none leads out of the directory.
		if name := header.Name; name != Program && name != profilesHash && !IsLibrary(name) {
			return fmt.Errorf("%w: one is called %.100q", ErrWrongHash, name)
		}
		file, err := os.OpenFile(filepath.Join(dir, header.Name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o555)
		if err != nil {
			return err
		}
		if err := errors.Join(files.copy(header.Name, file, entries), file.Close()); err != nil {
			return err
		}
	}
}

// Verify reads all that Unpack has written, and fails unless it still has the hash.
func Verify(dir, hash string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	files := manifest{}
	for _, entry := range entries {
		file, err := os.Open(filepath.Join(dir, entry.Name()))
		if err != nil {
			return err
		}
		if err := errors.Join(files.copy(entry.Name(), io.Discard, file), file.Close()); err != nil {
			return err
		}
	}
	return files.check(hash)
}

func (m manifest) check(hash string) error {
	if m.hash() != hash {
		return ErrWrongHash
	}
	return nil
}
