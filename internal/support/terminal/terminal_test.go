package terminal

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPrintableShowsWhatATerminalWouldObey(t *testing.T) {
	assert.Equal(t, `a\r\n\x1b\x7f\u009b\u202e\u2028`+"\ufffd", Printable("a\r\n\x1b\x7f\u009b\u202e\u2028\x9b"))
	assert.Equal(t, `Grüße 火 "x" \ <b>`, Printable(`Grüße 火 "x" \ <b>`))
}
