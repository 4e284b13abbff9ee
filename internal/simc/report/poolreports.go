package report

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/simfleet/simfleet/internal/domain/stats"
)

const (
	// maxListedActors bounds the players and targets of all pieces together. Each takes about 150 bytes.
	maxListedActors = 1 << 18
	// actorCopies is about how many copies of an actor's text are in memory while it is pooled.
	actorCopies = 6
)

// loadedSimKeys are the members of sim that are brought into memory.
var loadedSimKeys = []string{"options", "statistics", "sim_auras", dpsPlotKey, reforgePlotKey}

// Piece is the report of one run of a sim's baseline.
type Piece struct {
	Source *io.SectionReader
	// Iterations is the report's.
	Iterations int
	// Players, unless nil, names the players that count. The others slept, or did not finish.
	Players map[string]bool
	// Weights are the result of [Report.Weights].
	Weights []PlayerWeights
}

// PoolMemory is the most memory, in bytes, that [PoolReports] needs for pieces of the given size.
func PoolMemory(pieceSize int64) int64 { return actorCopies * min(pieceSize, maxActorBytes) }

// PoolReports writes the report that one run of all the pieces' iterations would have had. The pieces, at least one,
// must be independent runs of one input, and each may hold only some of its players. Those named in order come
// first in sim.players. What cannot be pooled is the largest piece's, and of equal ones the first's.
//
// It holds one actor at a time: its pool so far, and its figures in the next piece.
func PoolReports(w io.Writer, pieces []Piece, order []string) error {
	pieces = slices.Clone(pieces)
	slices.SortStableFunc(pieces, func(a, b Piece) int { return cmp.Compare(b.Iterations, a.Iterations) })
	pool := reportPool{plots: map[string]*plotPool{dpsPlotKey: {}, reforgePlotKey: {}}}
	for _, piece := range pieces {
		if err := pool.add(piece); err != nil {
			return err
		}
	}
	pool.players.sort(order)
	root, err := pool.report()
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, writeBufferSize)
	if err := root.write(out); err != nil {
		return err
	}
	return out.Flush()
}

// reportPool has pooled what belongs to the sim as a whole, and knows where each actor is in each piece.
type reportPool struct {
	pooler
	// root and sim are the outlines of the first piece. The pooled members of sim are in memory.
	root, sim        object
	players, targets actorIndex
	plots            map[string]*plotPool
	// confidence is what the errors of the plots are, in standard errors.
	confidence float64
}

func (p *reportPool) add(piece Piece) error {
	root, err := outline(piece.Source)
	if err != nil {
		return err
	}
	sim, err := root.child("sim")
	if err != nil {
		return err
	}
	room := int64(maxActorBytes)
	if err := sim.load(&room, func(key string) bool { return slices.Contains(loadedSimKeys, key) }); err != nil {
		return err
	}
	p.confidence = cmp.Or(p.at(sim, "options", "confidence_estimator"), stats.Z95)
	samples := max(cmp.Or(p.at(sim, "statistics", "simulation_length", "count"), float64(piece.Iterations)), 1)
	for key, pool := range p.plots {
		pool.add(p.curves(key, sim.get(key)), samples, p.confidence)
	}
	if piece.Players != nil {
		if err := p.recount(&sim, piece); err != nil {
			return err
		}
	}
	everyTarget := piece
	everyTarget.Players = nil
	if err := cmp.Or(p.players.add(sim.reader("players"), piece), p.targets.add(sim.reader("targets"), everyTarget)); err != nil {
		return err
	}
	if p.root == nil {
		p.root, p.sim = root, sim
		return p.err
	}
	both := func(key string) weights {
		return weights{p.at(p.sim, "statistics", "simulation_length", key), p.at(sim, "statistics", "simulation_length", key)}
	}
	f := fights{count: both("count"), longest: both("max")}
	p.sim = combine(p.sim, sim, func(key string, a, b jsontext.Value) jsontext.Value {
		switch key {
		case "statistics":
			return p.members(a, b, func(_ string, a, b jsontext.Value) jsontext.Value { return p.series(a, b, f, f.count) })
		case "sim_auras":
			return p.buffs(a, b, f)
		}
		return either(a, b)
	})
	return p.err
}

// report returns the pooled report. Its actors are pooled as it is written.
func (p *reportPool) report() (object, error) {
	options, err := p.sim.child("options")
	if err != nil {
		return nil, err
	}
	// Where actors run one after another, SimC too gives the iterations of one actor and not their sum.
	options.set("iterations", wholeText(float64(p.players.mostIterations())))
	p.sim.setWriter("options", options.write)
	p.sim.setWriter("players", p.players.write)
	if len(p.targets.order) > 0 {
		p.sim.setWriter("targets", p.targets.write)
	}
	for _, key := range []string{dpsPlotKey, reforgePlotKey} {
		if pool := p.plots[key]; len(pool.players) > 0 {
			p.sim.set(key, pool.list(p.confidence))
		}
	}
	p.root.setWriter("sim", p.sim.write)
	return p.root, nil
}

// reader reads a member of an outline, wherever it is. It is nil for a missing key.
func (o *object) reader(key string) *io.SectionReader {
	i := o.index(key)
	if i < 0 {
		return nil
	}
	m := (*o)[i]
	return cmp.Or(m.source, io.NewSectionReader(bytes.NewReader(m.value), 0, int64(len(m.value))))
}
