package calendar

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxBytes bounds a calendar and each source of master data.
const maxBytes = 8 << 20

// decodeText turns a file as an editor saved it into UTF-8.
func decodeText(raw []byte, name string) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w: save it as UTF-8", name, err)
	}
	// HCL does not treat a lone CR as a line break, so a comment would run to the end of the file.
	return []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))), nil
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readBounded(file, path)
}

func readBounded(r io.Reader, name string) ([]byte, error) {
	raw, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(raw) > maxBytes {
		return nil, fmt.Errorf("%s is larger than %s: leave out the events that are over", name, humanize.IBytes(maxBytes))
	}
	return raw, nil
}
