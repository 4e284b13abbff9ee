package process

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

func (s Spec) wantsHTML() bool { return s.HTMLLimit > 0 && s.CombatLogLimit == 0 }

// htmlReport is what became of SimC's HTML report. It is zero if SimC ended before it came to that.
type htmlReport struct {
	// page is nil unless the report is whole and within the limit. problem then says why.
	page    []byte
	problem string
	// unfinished says that SimC began the report and did not end it.
	unfinished bool
}

func readHTML(path string, limit int) htmlReport {
	file, err := os.Open(path)
	if err != nil {
		return htmlReport{}
	}
	defer file.Close()
	page, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	switch {
	case len(page) > limit:
		return htmlReport{problem: fmt.Sprintf("it has more than %d bytes", limit), unfinished: !hasHTMLEnd(file)}
	case err != nil || !hasHTMLEnd(file):
		return htmlReport{problem: "SimC did not finish it", unfinished: true}
	}
	return htmlReport{page: page}
}

func hasHTMLEnd(file *os.File) bool {
	var tail [16]byte
	size, _ := file.Seek(0, io.SeekEnd) // After an error nothing is found.
	n, _ := file.ReadAt(tail[:], max(size-int64(len(tail)), 0))
	return bytes.Contains(tail[:n], []byte("</html>"))
}

// excuseHTMLFailure is for a process that died in its HTML report, which SimC writes last. It returns the
// exit that the process would have had without that report, and why the report failed.
func (c *stderrParser) excuseHTMLFailure(actual exit) (exit, string) {
	// Errors about sets come before the reports. All others are the report's.
	isAboutSet := func(text string) bool {
		return strings.HasPrefix(text, "ERROR!") || strings.HasPrefix(text, "Error in profileset") || c.namedBy(text) != ""
	}
	problem := fmt.Sprintf("SimC ended with code %d while it wrote it", actual.code)
	if slices.ContainsFunc(c.errors, func(text string) bool { return strings.Contains(text, "locale") }) {
		problem = "SimC needs the locale en_US.UTF-8 to write it, which the node lacks"
	}
	c.errors = slices.DeleteFunc(c.errors, func(text string) bool { return !isAboutSet(text) })
	c.outOfMemory = false
	if c.cancelled {
		return exit{code: 1}, problem
	}
	return exit{}, problem
}

// logTextReport adds the file of output= to the log, where the text report would have been without that option.
func (o *output) logTextReport(path string) {
	file, err := os.Open(path)
	if err != nil {
		return // SimC ended before it opened the file.
	}
	defer file.Close()
	o.stdout.flush()
	o.stderr.flush()
	lines := newLineWriter(o.logLine)
	if _, err := io.Copy(&lines, file); err != nil {
		o.logLine(fmt.Sprintf("[the rest of the text report cannot be read: %v]", err))
	}
	lines.flush()
}
