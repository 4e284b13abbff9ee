package bootstrap

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
)

const (
	// maxArchive keeps an archive within the 65,536 bytes of a secret in AWS Secrets Manager, even in base64.
	maxArchive = 48_000
	// maxUnpacked bounds what a host reads of an archive.
	maxUnpacked = 4 << 20
)

// archiveEntry matches all that an archive may hold. A host writes these below /etc/simfleet.
var archiveEntry = regexp.MustCompile(`^((cluster|secrets)\.json|(policy|calendar)\.hcl|(nomad|consul)\.d/custom-[^/]+\.(hcl|json))$`)

// share returns the files of one role's archive.
func (f *Folder) share(r role) (files, error) {
	settings, own := f.settings, map[string]string{policyFile: policyFile, calendarFile: calendarFile}
	if r == spotRole {
		settings, own = Settings{Servers: settings.Servers, Cloud: settings.Cloud}, map[string]string{}
	}
	needed := f.secrets.share(r)
	if settings.S3InstanceRole {
		needed.S3 = s3Keys{}
	}
	share := files{settingsFile: toJSON(settings), secretsFile: toJSON(needed)}
	// The agents load their files in the order of the names, so these come after ours and win.
	custom, err := fs.Glob(os.DirFS(f.dir), "custom/"+string(r)+"/*.d/*")
	if err != nil {
		return nil, err
	}
	for _, source := range custom {
		name := path.Base(path.Dir(source)) + "/custom-" + path.Base(source)
		if !archiveEntry.MatchString(name) {
			return nil, fmt.Errorf("%s: only .hcl and .json files in nomad.d and consul.d go to the hosts", f.path(source))
		}
		own[name] = source
	}
	for name, source := range own {
		content, err := os.ReadFile(f.path(source))
		if err == nil {
			share[name] = content
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return share, nil
}

// archive packs one role's share. The same share always gives the same bytes.
func (f *Folder) archive(r role) ([]byte, error) {
	share, err := f.share(r)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	writer := tar.NewWriter(zipper)
	for _, name := range share.names() {
		if err := addToTar(writer, name, 0o600, int64(len(share[name])), bytes.NewReader(share[name])); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(writer.Close(), zipper.Close()); err != nil {
		return nil, err
	}
	if packed.Len() > maxArchive {
		return nil, fmt.Errorf("%s.tar.gz would have %d bytes, and may have %d: shorten the files that you put into %s", r, packed.Len(), maxArchive, f.dir)
	}
	return packed.Bytes(), nil
}

func addToTar(writer *tar.Writer, name string, mode, size int64, content io.Reader) error {
	if err := writer.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: size}); err != nil {
		return err
	}
	_, err := io.Copy(writer, content)
	return err
}

// readArchive unpacks an archive, which may be in base64, as the folder that it is to become in dir.
func readArchive(r io.Reader, dir string) (*Folder, files, error) {
	share, err := unpack(r)
	f := &Folder{dir: dir}
	if err == nil {
		err = errors.Join(json.Unmarshal(share[settingsFile], &f.settings), json.Unmarshal(share[secretsFile], &f.secrets))
	}
	if err == nil && (len(f.settings.Servers) == 0 || (f.secrets.Role != serverRole && f.secrets.Role != spotRole)) {
		err = errors.New("it names no role or no server")
	}
	if err != nil {
		return nil, nil, fmt.Errorf("this is not a server.tar.gz or spot.tar.gz from `simfleet bootstrap init`: %w", err)
	}
	return f, share, nil
}

func unpack(r io.Reader) (files, error) {
	packed, err := io.ReadAll(io.LimitReader(r, 2*maxArchive))
	if err != nil {
		return nil, err
	}
	if decoded, err := base64.StdEncoding.AppendDecode(nil, bytes.TrimSpace(packed)); err == nil {
		packed = decoded
	}
	zipped, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	// Reading to the end checks gzip's checksum, which the tar reader would stop short of.
	unzipped, err := io.ReadAll(io.LimitReader(zipped, maxUnpacked))
	if err != nil {
		return nil, err
	}
	share := files{}
	for reader := tar.NewReader(bytes.NewReader(unzipped)); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return share, nil
		} else if err != nil {
			return nil, err
		}
		if header.Typeflag != tar.TypeReg || header.Size > maxUnpacked || !archiveEntry.MatchString(header.Name) {
			return nil, fmt.Errorf("it holds %q", header.Name)
		}
		if share[header.Name], err = io.ReadAll(reader); err != nil {
			return nil, err
		}
	}
}
