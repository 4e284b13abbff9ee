package input

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
)

// Inline rewrites the user's files as one text. It leaves markers in that, so that the cluster can still speak of
// the files as the user wrote them. To SimC, and to a cluster that does not know them, they are comments.
const (
	// lineMarker is followed by the number of the next line, and by its quoted file unless that is the input itself.
	lineMarker = "#simfleet:line "
	// noticeMarker is followed by a quoted notice about something that Inline has rewritten.
	noticeMarker = "#simfleet:notice "
	// maxMarker bounds what a marker can add to a message.
	maxMarker = 1 << 10
)

func appendLineMarker(out []byte, file string, line int) []byte {
	out = strconv.AppendInt(append(out, lineMarker...), int64(line), 10)
	if file != "" {
		out = strconv.AppendQuote(append(out, ' '), file)
	}
	return append(out, '\n')
}

func appendNoticeMarker(out []byte, notice string) []byte {
	return append(strconv.AppendQuote(append(out, noticeMarker...), notice), '\n')
}

// cutMarker returns what follows the marker, if the comment is one.
func cutMarker(comment []byte, marker string) (rest string, ok bool) {
	if len(comment) > maxMarker || !bytes.HasPrefix(comment, []byte(marker)) {
		return "", false
	}
	return string(bytes.TrimSpace(comment[len(marker):])), true
}

func parseLineMarker(comment []byte) (file string, line int, ok bool) {
	rest, ok := cutMarker(comment, lineMarker)
	if !ok {
		return "", 0, false
	}
	number, quoted, hasFile := strings.Cut(rest, " ")
	parsed, err := strconv.ParseInt(number, 10, 32)
	if err == nil && hasFile {
		file, err = strconv.Unquote(quoted)
	}
	return file, int(parsed), err == nil && parsed > 0
}

// followMarker acts on a comment if it is a marker.
func (p *parser) followMarker(comment []byte) {
	if file, line, ok := parseLineMarker(comment); ok {
		p.file, p.line = file, line-1
	} else if quoted, ok := cutMarker(comment, noticeMarker); ok {
		if notice, err := strconv.Unquote(quoted); err == nil {
			p.notice(notice)
		}
	}
}

// fileName is the current file without its directory, which the cluster and a report's readers need not learn.
func (p *parser) fileName() string {
	_, name := filepath.Split(p.file)
	return name
}

// place names a line for the user. file is empty for the input itself.
func place(file string, line int) string {
	if file == "" {
		return fmt.Sprintf("line %d", line)
	}
	return fmt.Sprintf("line %d of %s", line, quoteShort(file))
}
