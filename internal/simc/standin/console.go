package standin

import (
	"fmt"
	"os"
	"sync"
)

// console writes to the standard streams, and remembers warnings for the report's logs.
type console struct {
	mu       sync.Mutex
	warnings []string
}

func (c *console) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(os.Stdout, format, args...) // A closed stdout ends the process with SIGPIPE.
}

func (c *console) printError(line string) {
	fmt.Fprintln(os.Stderr, line)
}

func (c *console) warn(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.warnings = append(c.warnings, line)
	c.printError(line)
}

// simcError is an error in SimC's own words, capitals and full stops included.
type simcError string

func (e simcError) Error() string { return string(e) }

func simcErrorf(format string, args ...any) error {
	return simcError(fmt.Sprintf(format, args...))
}
