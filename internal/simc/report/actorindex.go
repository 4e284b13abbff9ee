package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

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
	dec := jsontext.NewDecoder(bufio.NewReaderSize(fromStart(list), writeBufferSize), lenientJSON)
	if open, err := dec.ReadToken(); err != nil || open.Kind() != '[' {
		return err
	}
	seen := map[string]int{}
	for dec.PeekKind() != ']' {
		start := nextValueOffset(dec)
		var named struct {
			Name string `json:"name"`
		}
		if err := json.UnmarshalDecode(dec, &named, lenientJSON); err != nil {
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
		part.Weights = nil
		if i := slices.IndexFunc(piece.Weights, func(w PlayerWeights) bool { return w.Name == named.Name }); i >= 0 {
			part.Weights = piece.Weights[i : i+1]
		}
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

// actor loads a piece's part for one actor.
func (part Piece) actor() (actor, error) {
	a, err := loadActor(part.Source)
	if len(part.Weights) > 0 {
		a.divisor = part.Weights[0].Divisor
	}
	return a, err
}

func writePooledActor(out *bufio.Writer, parts []Piece) error {
	if len(parts) == 1 {
		_, err := io.Copy(out, fromStart(parts[0].Source))
		return err
	}
	var p pooler
	pooled, err := parts[0].actor()
	if err != nil {
		return err
	}
	for _, part := range parts[1:] {
		next, err := part.actor()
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
