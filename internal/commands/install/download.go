package install

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"
)

const downloadTimeout = 2 * time.Minute

// urlWithChecksum is the form that the jobspecs accept. Nomad takes the checksum
// off the URL before it asks the server.
var urlWithChecksum = regexp.MustCompile(`^(https?://.+)[?&]checksum=sha256:([0-9a-fA-F]{64})$`)

// IsURL reports whether a program is given as a URL, which each task downloads, and
// not as a path on the node.
func IsURL(program string) bool { return strings.Contains(program, "://") }

type download struct{ url, sha256 string }

func parseDownload(program string) (download, error) {
	match := urlWithChecksum.FindStringSubmatch(program)
	if match == nil {
		return download{}, fmt.Errorf("%s: a URL must be http or https, and end in ?checksum=sha256: and the 64 digits that sha256sum prints", program)
	}
	return download{match[1], strings.ToLower(match[2])}, nil
}

// ChecksumError is a download that every task would refuse.
type ChecksumError struct{ URL, Want, Got string }

func (e *ChecksumError) Error() string {
	return fmt.Sprintf("%s has the SHA-256 %s, not the checksum %s: correct the checksum, or replace the file", e.URL, e.Got, e.Want)
}

// Verify downloads a program as a task would, and checks its checksum. Only a
// *ChecksumError is sure to affect the nodes too: they may reach a server that this
// machine cannot.
func Verify(ctx context.Context, program string) error {
	d, err := parseDownload(program)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, d.url, nil)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", d.url, resp.Status)
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, resp.Body); err != nil {
		return fmt.Errorf("download %s: %w", d.url, err)
	}
	if got := hex.EncodeToString(hash.Sum(nil)); got != d.sha256 {
		return &ChecksumError{URL: d.url, Want: d.sha256, Got: got}
	}
	return nil
}
