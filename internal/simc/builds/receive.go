package builds

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

var errTooLarge = fmt.Errorf("the build is larger than the limit of %d MB: `strip` takes the debug symbols out of a program", MaxBytes>>20)

// maxArchiveBytes leaves room for tar's headers and padding.
const maxArchiveBytes = MaxBytes + 64<<20

// Received describes a build that Receive has read.
type Received struct {
	Hash     string
	Platform sim.Platform
	// Bytes is the unpacked size of the program and its libraries.
	Bytes               int64
	Libraries, Profiles int
	// Trial is the input for the trial run that came with the build, or nil.
	Trial []byte
}

// receiver is the state of one call of Receive.
type receiver struct {
	Received
	program                     *tar.Writer
	profiles                    *zip.Writer
	programFiles, profilesFiles manifest
	profilesBytes               int64
}

// Receive reads a gzipped tar archive of a build's folder in one pass. It writes
// what Unpack reads to program, and a zip archive of the profiles to profiles.
func Receive(archive io.Reader, program, profiles io.Writer) (Received, error) {
	unpacked, err := gzip.NewReader(archive)
	if err != nil {
		return Received{}, fmt.Errorf("the build is not a gzipped tar archive: %w", err)
	}
	packed := compress(program)
	r := &receiver{program: tar.NewWriter(packed), profiles: zip.NewWriter(profiles), programFiles: manifest{}, profilesFiles: manifest{}}
	bounded := &io.LimitedReader{R: unpacked, N: maxArchiveBytes}
	if err = r.readAll(tar.NewReader(bounded)); err == nil {
		_, err = io.Copy(io.Discard, bounded) // gzip's checksum is at the very end
	}
	switch {
	case bounded.N == 0:
		return Received{}, errTooLarge
	case err != nil:
		return Received{}, err
	case r.Platform == "":
		return Received{}, fmt.Errorf("the archive has no file %s at its top", Program)
	}
	hash := r.profilesFiles.hash()
	err = r.addProgramFile(profilesHash, int64(len(hash)), strings.NewReader(hash))
	r.Hash, r.Profiles = r.programFiles.hash(), len(r.profilesFiles)
	return r.Received, errors.Join(err, r.program.Close(), packed.Close(), r.profiles.Close())
}

func (r *receiver) readAll(archive *tar.Reader) error {
	for entries := 0; ; entries++ {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("the build's archive cannot be read: %w", err)
		case entries == maxEntries:
			return fmt.Errorf("the build has more than %d files", maxEntries)
		}
		if err := r.readEntry(header, archive); err != nil {
			return fmt.Errorf("%.*q: %w", maxPathBytes, header.Name, err)
		}
	}
}

// readEntry takes a file that belongs to a build, and skips any other.
func (r *receiver) readEntry(header *tar.Header, content io.Reader) (err error) {
	name := path.Clean(header.Name)
	profile, isProfile := strings.CutPrefix(name, profilesDir+"/")
	switch {
	case !fs.ValidPath(name) || len(name) > maxPathBytes:
		return fmt.Errorf("a path must stay within the build's folder, and have at most %d bytes", maxPathBytes)
	case header.Typeflag == tar.TypeDir || !isProfile && !IsLibrary(name) && name != Program && name != trialInput:
		return nil
	case header.Typeflag != tar.TypeReg:
		return errors.New("it is not a regular file: have tar follow links, with -h and --hard-dereference")
	case header.Size > MaxBytes-r.Bytes-r.profilesBytes:
		return errTooLarge
	case r.programFiles[name] != nil || isProfile && r.profilesFiles[profile] != nil:
		return errors.New("it is in the archive twice")
	case isProfile:
		return r.addProfile(profile, header.Size, content)
	case name == trialInput:
		if header.Size > maxTrialBytes {
			return fmt.Errorf("the trial input is larger than the limit of %d MB", maxTrialBytes>>20)
		}
		r.Trial, err = io.ReadAll(content)
		return err
	case name == Program:
		buffered := bufio.NewReader(content)
		start, _ := buffered.Peek(headerBytes) // platformOf refuses a short one
		if r.Platform, err = platformOf(start); err != nil {
			return err
		}
		content = buffered
	default:
		if r.Libraries++; r.Libraries > maxLibraries {
			return fmt.Errorf("the build has more than %d libraries", maxLibraries)
		}
	}
	r.Bytes += header.Size
	return r.addProgramFile(name, header.Size, content)
}

func (r *receiver) addProgramFile(name string, size int64, content io.Reader) error {
	if err := r.program.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o755}); err != nil {
		return err
	}
	return r.programFiles.copy(name, r.program, content)
}

func (r *receiver) addProfile(name string, size int64, content io.Reader) error {
	if r.profilesBytes += size; r.profilesBytes > maxProfilesBytes {
		return fmt.Errorf("the profiles are larger than the limit of %d MB", maxProfilesBytes>>20)
	}
	member, err := r.profiles.Create(name)
	if err != nil {
		return err
	}
	return r.profilesFiles.copy(name, member, content)
}
