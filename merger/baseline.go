package merger

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/report"
)

// baselinePiece is what stays in memory of one run of the baseline. The report's text stays with the caller.
type baselinePiece struct {
	report.Piece
	id      chunkID
	players []report.PlayerResult
	// run is the base actor's result in the sim's metric.
	run stats.Runs
	// unchanged is the report's Unchanged.
	unchanged *report.Set
}

// addBaseline takes in a chunk that ran the baseline, or a part of it.
func (m *Merger) addBaseline(c Chunk) {
	base := *c.Report
	m.trim(&base)
	sample, _ := base.Baseline(m.sim.Metric)
	m.baselinePieces = append(m.baselinePieces, baselinePiece{
		Piece: m.reportPiece(c),
		id:    c.id(), players: c.Report.Players(m.sim.Metric), run: stats.RunOn(base.Threads, sample),
		unchanged: base.Unchanged,
	})
	if m.replacesMainPiece(c) {
		m.mainPiece = &Chunk{Number: c.Number, Round: c.Round, Report: &base, Log: c.Log}
	}
}

// replacesMainPiece reports whether c is the largest piece so far, and the first of equal ones.
// In a deterministic sim, it reports whether c is the last.
func (m *Merger) replacesMainPiece(c Chunk) bool {
	switch main := m.mainPiece; {
	case main == nil:
		return true
	case m.sim.Deterministic:
		return c.id().compare(main.id()) > 0
	default:
		return cmp.Or(cmp.Compare(c.Report.Iterations, main.Report.Iterations), main.id().compare(c.id())) > 0
	}
}

// trim makes a report the baseline's. The merger keeps sets and remarks elsewhere.
func (m *Merger) trim(base *report.Report) {
	base.Sets, base.Cancelled, base.Logs = nil, nil, nil
	base.Player = cmp.Or(m.sim.Player, base.Player)
}

// countedPieces returns the baseline's pieces in the order of their chunks. In a deterministic
// sim, runs of one player repeat the same samples, so a piece counts only if no later one has its players.
func (m *Merger) countedPieces() []baselinePiece {
	pieces := slices.Clone(m.baselinePieces)
	slices.SortFunc(pieces, func(a, b baselinePiece) int { return b.id.compare(a.id) })
	if m.sim.Deterministic {
		seen := map[string]bool{}
		pieces = slices.DeleteFunc(pieces, func(piece baselinePiece) bool {
			repeats := slices.ContainsFunc(piece.players, func(p report.PlayerResult) bool { return seen[p.Name] })
			for _, p := range piece.players {
				seen[p.Name] = true
			}
			return repeats
		})
	}
	slices.Reverse(pieces)
	return pieces
}

// poolBaseline gives the result its baseline: the only piece, or the pool of all, which goes to the spill.
func (m *Merger) poolBaseline(r *Result) error {
	main := *m.mainPiece
	r.baseline, r.baselinePieces, r.logIterations = &main, m.countedPieces(), main.Report.Iterations
	if len(r.baselinePieces) == 1 && !m.sim.ByActors {
		return nil
	}
	var pieces []report.Piece
	for _, piece := range r.baselinePieces {
		pieces = append(pieces, piece.Piece)
	}
	text, err := m.spill.addText(func(w io.Writer) error { return report.PoolReports(w, pieces, m.sim.PlayerOrder) })
	if err != nil {
		return fmt.Errorf("pooling the baseline: %w", err)
	}
	if main.Report, err = report.Read(io.NewSectionReader(text, 0, text.Size()), math.MaxInt64); err != nil {
		return fmt.Errorf("pooling the baseline: %w", err)
	}
	main.Report.Source = text
	m.trim(main.Report)
	main.Report.Unchanged, err = poolUnchanged(r.baselinePieces)
	return err
}

// poolUnchanged pools the pieces' runs as a set. It returns nil unless all have one.
func poolUnchanged(pieces []baselinePiece) (*report.Set, error) {
	var sets []report.Set
	for _, piece := range pieces {
		if piece.unchanged == nil {
			return nil, nil
		}
		sets = append(sets, *piece.unchanged)
	}
	pooled, err := report.Pool(sets)
	return &pooled, err
}
