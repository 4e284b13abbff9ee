package report

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// maxListedActors bounds the players and targets of all pieces together. Each takes about 100 bytes.
	maxListedActors = 1 << 18
	// actorCopies is about how many copies of an actor's text are in memory while it is pooled.
	actorCopies = 6
)

// Piece is the report of one run of a sim's baseline.
type Piece struct {
	Source *io.SectionReader
	// Iterations is the report's.
	Iterations int
	// Players, unless nil, names the players that count. The others slept, or did not finish.
	Players map[string]bool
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
	var pool reportPool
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
	if err := sim.load(&room, func(key string) bool { return key == "statistics" || key == "sim_auras" }); err != nil {
		return err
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
		return nil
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

// actorIndex has, for each player or each target, its part of each piece.
type actorIndex struct {
	order  []identity
	parts  map[identity][]Piece
	listed int
}

// add takes in a piece's list of actors, which may be nil.
func (x *actorIndex) add(list *io.SectionReader, piece Piece) error {
	if list == nil {
		return nil
	}
	if x.parts == nil {
		x.parts = map[identity][]Piece{}
	}
	dec := jsontext.NewDecoder(bufio.NewReaderSize(fromStart(list), writeBufferSize), lenient)
	if open, err := dec.ReadToken(); err != nil || open.Kind() != '[' {
		return err
	}
	seen := map[string]int{}
	for dec.PeekKind() != ']' {
		start := nextValueOffset(dec)
		var named struct {
			Name string `json:"name"`
		}
		if err := json.UnmarshalDecode(dec, &named, lenient); err != nil {
			return err
		}
		if !piece.counts(named.Name) {
			continue
		}
		if x.listed++; x.listed > maxListedActors {
			return fmt.Errorf("the pieces list over %d actors in all", maxListedActors)
		}
		id := identity{name: named.Name, repeat: seen[named.Name]}
		seen[named.Name]++
		if x.parts[id] == nil {
			x.order = append(x.order, id)
		}
		part := piece
		part.Source = io.NewSectionReader(list, start, dec.InputOffset()-start)
		x.parts[id] = append(x.parts[id], part)
	}
	return nil
}

// sort puts the named actors first, in the order given.
func (x *actorIndex) sort(names []string) {
	place := map[string]int{}
	for i, name := range slices.Backward(names) {
		place[name] = i - len(names) // The others have 0, and so come last.
	}
	slices.SortStableFunc(x.order, func(a, b identity) int { return cmp.Compare(place[a.name], place[b.name]) })
}

func (x *actorIndex) mostIterations() (most int) {
	for _, parts := range x.parts {
		iterations := 0
		for _, part := range parts {
			iterations += part.Iterations
		}
		most = max(most, iterations)
	}
	return most
}

func (x *actorIndex) write(out *bufio.Writer) error {
	_ = out.WriteByte('[') // A bufio.Writer keeps its first error for the next write.
	for i, id := range x.order {
		if i > 0 {
			_ = out.WriteByte(',')
		}
		if err := writePooledActor(out, x.parts[id]); err != nil {
			return fmt.Errorf("the actor %q: %w", id.name, err)
		}
	}
	return out.WriteByte(']')
}

func writePooledActor(out *bufio.Writer, parts []Piece) error {
	if len(parts) == 1 {
		_, err := io.Copy(out, fromStart(parts[0].Source))
		return err
	}
	var p pooler
	pooled, err := loadActor(parts[0].Source)
	if err != nil {
		return err
	}
	for _, part := range parts[1:] {
		next, err := loadActor(part.Source)
		if err != nil {
			return err
		}
		if pooled = p.actor(pooled, next); p.err != nil {
			return p.err
		}
		if pooled.size() > maxActorBytes {
			return errActorTooLarge
		}
	}
	if pooled.collected != nil {
		pooled.members.setWriter("collected_data", pooled.collected.write)
	}
	return pooled.members.write(out)
}
