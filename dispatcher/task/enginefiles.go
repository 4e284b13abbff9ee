package task

import (
	"context"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"

	"github.com/simfleet/simfleet/dispatcher/internal/bundles"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/simc/input"
)

const (
	maxSimcHTML  = 32 << 20
	maxCombatLog = 16 << 20
)

// htmlHeading goes in front of SimC's page. A browser ignores the page's own doctype and head tags after it,
// and keeps what is in them. SimC does not escape the input's text, so the policy lets the page load
// nothing from elsewhere, also once it is saved to a file.
const htmlHeading = `<!DOCTYPE html>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; font-src data:; form-action 'none'; base-uri 'none'">
<p id="simfleet-label" style="margin:0 0 1em;padding:.75em 1em;background:#fff3c4;color:#222;font:15px sans-serif">
This is SimC's own report of %s, with %s iterations. It has only the sets and actors that ran in that chunk.
The whole sim's result is in index.html and data.json.</p>
`

// askForEngineFiles has the worker of a baseline, or of actors, return what SimC writes for people to read.
func askForEngineFiles(t *api.Ticket, in *input.Input, chunk input.Chunk) {
	switch {
	case !chunk.Baseline && len(chunk.Actors) == 0:
	case in.Logs():
		t.CombatLogLimit = maxCombatLog
	default:
		t.HTMLLimit = maxSimcHTML
	}
}

// engineFiles finds the piece of the baseline, or the chunk of actors, whose HTML report or combat log becomes a result file.
// Neither can be pooled.
type engineFiles struct {
	pieces int
	// largest is the first of the largest pieces that have such a file. It is nil if none has.
	largest *sim.Entry
	// iterations are those of each actor in it, and size is their sum over the actors that it measured.
	iterations, size int
	combatLogCut     int64
	// noHTML is the first reason that a worker gave for having no HTML report.
	noHTML string
}

// consider takes in a piece that measured that many independent actors, or 1 if it is of a baseline.
func (e *engineFiles) consider(res result, actors int) {
	e.pieces++
	if e.noHTML == "" {
		e.noHTML = shorten(res.noHTML, maxMessage)
	}
	html, log := res.file.HTML().Size(), res.file.CombatLog().Size()
	usable := html+log > 0 && html <= maxSimcHTML && log <= maxCombatLog // Workers are not believed.
	if size := actors * res.report.Iterations; usable && (e.largest == nil || size > e.size) {
		e.largest, e.iterations, e.size, e.combatLogCut = new(res.Entry), res.report.Iterations, size, res.combatLogCut
	}
}

// notices tell the user of a file that is missing or cut.
func (e *engineFiles) notices(in *input.Input) []string {
	switch {
	case e.combatLogCut > 0:
		return []string{fmt.Sprintf("%s has only the first %s of the combat log, and lacks the last %s: lower max_time to get all of it",
			api.CombatLog, humanize.IBytes(maxCombatLog), humanize.IBytes(uint64(e.combatLogCut)))}
	case e.largest != nil:
		return nil
	case in.Logs():
		return []string{fmt.Sprintf("there is no %s, since the node's worker returned none: look in %s", api.CombatLog, api.OutputTXT)}
	case e.noHTML != "":
		return []string{fmt.Sprintf("there is no %s: %s", api.SimcHTML, e.noHTML)}
	}
	return nil
}

// source says where the HTML report is from.
func (e *engineFiles) source() string {
	if e.largest.Chunk < 0 {
		return "a chunk of an earlier sim, whose baseline this one reuses"
	}
	if e.pieces == 1 {
		return fmt.Sprintf("this sim's chunk %d", e.largest.Chunk)
	}
	return fmt.Sprintf("the largest of this sim's %d pieces that has one: chunk %d", e.pieces, e.largest.Chunk)
}

// addEngineFiles adds what writes simc.html or combat.log to files, if the sim has one.
func (m *merge) addEngineFiles(ctx context.Context, files map[string]func(io.Writer) error) error {
	found := &m.engineFiles
	if found.largest == nil {
		return nil
	}
	file, err := bundles.Pinned(ctx, m.runner.store, m.record.ID, *found.largest)
	if err != nil {
		return err
	}
	m.files = append(m.files, file)
	if file.CombatLog().Size() > 0 {
		files[api.CombatLog] = file.CombatLog().CopyTo
	}
	if file.HTML().Size() > 0 {
		files[api.SimcHTML] = func(w io.Writer) error {
			if _, err := fmt.Fprintf(w, htmlHeading, found.source(), humanize.Comma(int64(found.iterations))); err != nil {
				return err
			}
			return file.HTML().CopyTo(w)
		}
	}
	return nil
}
