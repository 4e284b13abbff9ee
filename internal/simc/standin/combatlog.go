package standin

import (
	"fmt"
	"strings"
)

// logFight writes the combat log of log=1: to stdout, or ahead of the text report if output= names a file.
// It has two lines for each use of an actor's first ability, so it grows with max_time.
func (e *engine) logFight() {
	var b strings.Builder
	main := ownAbilities[0]
	for i, a := range e.base.actors {
		for _, fight := range e.baseline[i].samples {
			fmt.Fprintf(&b, "0.000 Player '%s' arises. Spawn Index=%d\n", a.name, i+1)
			count := uses(fight, main.interval)
			for use := range int(count) {
				at := float64(use) * main.interval
				fmt.Fprintf(&b, "%.3f Player '%s' performs Action %s (%d)\n", at, a.name, main.name, main.id)
				fmt.Fprintf(&b, "%.3f Player '%s' %s hits Player 'Fluffy_Pillow' for %.1f physical damage (hit)\n",
					at, a.name, main.name, main.share*fight.damage()/count)
			}
			fmt.Fprintf(&b, "%.3f %s demises.. Spawn Index=%d\n", fight.seconds, a.name, i+1)
		}
	}
	if e.base.output == "" {
		e.console.printf("%s", b.String())
	} else {
		e.combatLog = b.String()
	}
}
