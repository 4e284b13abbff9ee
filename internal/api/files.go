package api

import (
	"slices"

	"github.com/simfleet/simfleet/internal/domain/ranking"
)

// The result files of a sim.
const (
	DataJSON  = "data.json"
	DataCSV   = "data.csv"
	InputTXT  = "input.txt"
	OutputTXT = "output.txt"
	IndexHTML = "index.html"
)

// The result files that only some sims have.
const (
	RankingCSV = "ranking.csv"
	WeightsCSV = "weights.csv"
	PlotCSV    = "plot.csv"
	BestSimc   = "best.simc"
	SimcHTML   = "simc.html"
	CombatLog  = "combat.log"
)

// OptionalFiles lists the result files that only some sims have.
func OptionalFiles() []string {
	return []string{RankingCSV, WeightsCSV, PlotCSV, BestSimc, SimcHTML, CombatLog}
}

// FilesOf lists the files of a sim with the given result, which lists none if an earlier version stored
// or sent it. Names that are not known here are left out, so each is safe as the name of a local file.
func FilesOf(result *ranking.Summary) []string {
	files := ResultFiles()
	for _, name := range OptionalFiles() {
		if result != nil && slices.Contains(result.Files, name) {
			files = append(files, name)
		}
	}
	return files
}

// ResultFiles lists the files that every sim has once it is done.
func ResultFiles() []string { return []string{DataJSON, DataCSV, InputTXT, OutputTXT, IndexHTML} }

// The files of a chunk.
const (
	ChunkInput  = "input.simc"
	ChunkLog    = "log.txt"
	ChunkReport = "report.json"
)

// ChunkFiles lists the files that a chunk can have.
func ChunkFiles() []string { return []string{ChunkInput, ChunkLog, ChunkReport} }
