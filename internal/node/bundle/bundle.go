// Package bundle is the stored form of one attempt's result. It is a single zip file, so it arrives whole or
// fails its checksums.
//
// A worker packs and uploads a bundle. The dispatcher judges it and pins it: it adds its verdict and stores
// the bundle under its hash, where the worker can no longer change it.
package bundle

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"

	"github.com/simfleet/simfleet/internal/simc/process"
)

// Format is the version of the bundles that this release's worker writes. A
// dispatcher refuses a later one, so raising it means that the dispatcher must
// be upgraded before any node.
const Format = 1

// The members of a bundle.
const (
	runFile     = "run.json"
	verdictFile = "verdict.json"
	reportFile  = "report.json"
	logFile     = "log.txt"
	htmlFile    = "report.html"
	combatFile  = "combat.log"
)

// MaxSize bounds a bundle, and each member once it is unpacked. It limits the disk space and the time that a
// faulty worker can cost the dispatcher, which streams bundles.
const MaxSize = 1 << 30

// Run is the worker's description of how an attempt went.
type Run struct {
	Format int    `json:"format"`
	Node   string `json:"node,omitempty"`
	// Broken is why SimC could not be run at all.
	Broken string `json:"broken,omitempty"`
	// Result holds no reports and no logs in the stored form: they are members of their own.
	process.Result
}

// Verdict is the dispatcher's decision on which of a run's results count. Only a pinned bundle has one.
type Verdict struct {
	// Baseline says that the report holds the full baseline.
	Baseline bool `json:"baseline,omitempty"`
	// Sets has an entry for each result in the report that counts. The key is the result's name in
	// the report, which is the name that the chunk's input gave the set. The value is the set's index in the sim.
	Sets   map[string]int `json:"sets,omitempty"`
	Failed []Failure      `json:"failed,omitempty"`
	// Unchanged names the results that are runs of the baseline in a scenario.
	Unchanged []string `json:"unchanged,omitempty"`
	// Scenarios has the scenario's index for each result in Sets and Unchanged, unless that is 0.
	Scenarios map[string]int `json:"scenarios,omitempty"`
	// Alone is set if the run left exactly one set unfinished. That set counts as failed only if the journal says
	// that the dispatcher gave up on it.
	Alone *Failure `json:"alone,omitempty"`
}

// Failure is a set without a result, and why.
type Failure struct {
	Set   int    `json:"set"`
	Error string `json:"error"`
}

// Bundle is a run and, once pinned, its verdict.
type Bundle struct {
	Run
	Verdict Verdict
	archive *Archive
}

// Pack returns the bundle that a worker uploads.
func Pack(run Run) ([]byte, error) {
	report, log := run.Report, run.Log
	run.Format, run.Report, run.Log = Format, nil, nil
	runJSON, err := json.Marshal(run)
	if err != nil {
		return nil, err
	}
	return write(func(w *zip.Writer) error {
		return errors.Join(add(w, runFile, runJSON), add(w, reportFile, report), add(w, logFile, log),
			add(w, htmlFile, run.HTML), add(w, combatFile, run.CombatLog))
	})
}

// Pin returns the bundle with the dispatcher's verdict in it. Workers are not trusted, so a verdict
// that the upload already has is dropped.
func (b *Bundle) Pin(v Verdict) ([]byte, error) {
	var buffer bytes.Buffer
	err := b.archive.Pin(&buffer, v)
	return buffer.Bytes(), err
}

func write(fill func(*zip.Writer) error) ([]byte, error) {
	var buffer bytes.Buffer
	w := zip.NewWriter(&buffer)
	err := errors.Join(fill(w), w.Close())
	return buffer.Bytes(), err
}

func add(w *zip.Writer, name string, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	member, err := w.Create(name)
	if err == nil {
		_, err = member.Write(data)
	}
	return err
}

// Open reads a whole bundle into memory, and checks all of it. For one of unknown size, use OpenArchive.
func Open(data []byte) (*Bundle, error) {
	archive, err := OpenArchive(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	b := &Bundle{archive: archive}
	var runErr, verdictErr, reportErr, logErr, htmlErr, combatErr error
	b.Run, runErr = archive.Run()
	b.Verdict, verdictErr = archive.Verdict()
	b.Report, reportErr = archive.Report().Bytes()
	b.Log, logErr = archive.Log().Bytes()
	b.HTML, htmlErr = archive.HTML().Bytes()
	b.CombatLog, combatErr = archive.CombatLog().Bytes()
	return b, errors.Join(runErr, verdictErr, reportErr, logErr, htmlErr, combatErr)
}
