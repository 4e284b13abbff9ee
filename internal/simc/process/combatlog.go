package process

import "regexp"

// combatLine matches a line of the combat log, which starts with the time in the fight.
var combatLine = regexp.MustCompile(`^\d+\.\d{3} `)

// combatLog keeps the start of the output of log=1. The start is what matters most to someone who writes
// an action list, since it has the opener.
type combatLog struct {
	// limit is zero for a run that has no combat log.
	limit int
	text  []byte
	cut   int64
}

// take reports whether the line belongs to the combat log.
func (c *combatLog) take(line string) bool {
	if c.limit == 0 || !combatLine.MatchString(line) {
		return false
	}
	if c.cut > 0 || len(c.text)+len(line) >= c.limit {
		c.cut += int64(len(line)) + 1
	} else {
		c.text = append(append(c.text, line...), '\n')
	}
	return true
}
