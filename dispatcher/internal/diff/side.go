package diff

import (
	"cmp"
	"context"
	"hash/maphash"
	"strings"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/simc/input"
)

// The most bytes that the answer has of a name, of a line, and of one set's options.
const (
	maxName    = 256
	maxLine    = 2000
	maxSetText = 16 << 10
)

// side is what is kept of one sim.
type side struct {
	Sim
	store Store
	// seed is that of all hashes on both sides. It is random, so no input can be made to collide.
	seed maphash.Seed

	// lines has a hash of each of the first maxLines lines of the base. further is a hash of the rest, or 0.
	lines   []rune
	further uint64
	sets    []entry
	// combinations is nil unless the sim is a search that is done.
	combinations *input.Input
	actors       []entry
	actorNames   []string

	// These are the lines and sets that the answer lists, by their place in the input. fetchWanted fills them in.
	wantedLines map[int]string
	wantedSets  map[int32]*setText
}

// entry is one set or actor. A million of them on each side are what a large diff holds.
type entry struct {
	// name and options are hashes.
	name, options uint64
	// place counts from 0 in the order of the input.
	place int32
	// The rest is the result, on the scale that both sims share.
	iterations int32
	mean       float64
	meanError  float32
	// results counts the rows of the ranking that have its name. Only one is of use.
	results                  uint8
	errorUnknown, eliminated bool
}

const entryBytes = 40

// setText is a listed set as its user wrote it.
type setText struct {
	name string
	// lines is nil unless the options are wanted.
	lines []string
	bytes int
	cut   bool
}

func (s *side) describe() api.DiffSim {
	r := s.Record
	about := api.DiffSim{ID: r.ID, State: r.State, Label: r.Options.Label, Engine: r.Engine, Submitted: r.Submitted}
	about.StandIn = s.Summary != nil && s.Summary.RanOnStandIn()
	return about
}

func (s *side) fromFirstRelease() bool { return s.Record.Input.Strategy == "" }
func (s *side) isSearch() bool         { return s.Record.Input.Choices > 0 }

func (s *side) mostSets() int {
	if s.isSearch() && s.Summary != nil {
		return s.Summary.TotalSets
	}
	return s.Record.Input.Sets
}

func (s *side) mostActors() int {
	switch {
	case s.Summary == nil:
		return 0
	case s.Summary.OfActors:
		return s.Summary.TotalSets
	case s.Summary.Actors != nil:
		return len(s.Summary.Actors.Top)
	}
	return 1
}

// read is the first pass. It reads results only if there is a scale to compare them on.
func (s *side) read(ctx context.Context, searches Searches, on *scale) (err error) {
	s.wantedLines, s.wantedSets = map[int]string{}, map[int32]*setText{}
	if s.isSearch() && s.Record.State == sim.Done {
		if s.combinations, err = searches.Combinations(ctx, s.Record); err != nil {
			return err
		}
	}
	s.sets = make([]entry, 0, s.mostSets())
	err = s.scan(ctx, func(place int, line input.StoredLine) bool {
		hash := s.hashLine(line)
		switch {
		case line.Set != nil:
			if place == len(s.sets) {
				s.sets = append(s.sets, entry{name: maphash.Bytes(s.seed, line.Set), place: int32(place)})
			}
			s.sets[place].options = s.chain(s.sets[place].options, hash)
		case place < maxLines:
			s.lines = append(s.lines, rune(hash))
		default:
			s.further = s.chain(s.further, hash)
		}
		return true
	})
	if err != nil {
		return err
	}
	sortByName(s.sets)
	if on == nil {
		return nil
	}
	return s.readResults(ctx, on)
}

func (s *side) hashLine(line input.StoredLine) uint64 {
	if line.Rest != 0 {
		return line.Rest
	}
	return maphash.Bytes(s.seed, line.Text)
}

// chain returns the hash of a list that has grown by one item.
func (s *side) chain(list, item uint64) uint64 {
	return maphash.Comparable(s.seed, [2]uint64{list, item})
}

// scan gives visit the input's lines until it returns false. place is the number of the line's set, or
// for a line outside the sets, its own. A search's combinations come last, as its sets.
func (s *side) scan(ctx context.Context, visit func(place int, line input.StoredLine) bool) error {
	body, _, err := s.store.Read(ctx, s.inputKey())
	if err != nil {
		return err
	}
	defer body.Close()
	lines, set, goOn := 0, -1, true
	var setName []byte
	visitPart := func(part input.StoredLine) {
		if part.Set != nil {
			goOn = goOn && visit(set, part)
			return
		}
		goOn = goOn && visit(lines, part)
		lines++
	}
	visitLine := func(line input.StoredLine) bool {
		if line.Set != nil && (set < 0 || string(line.Set) != string(setName)) {
			set, setName = set+1, append(setName[:0], line.Set...)
		}
		splitActions(line, visitPart)
		return goOn && ctx.Err() == nil
	}
	err = input.ScanStored(body, s.seed, visitLine)
	if err != nil || !goOn || s.combinations == nil {
		return cmp.Or(err, ctx.Err())
	}
	// The first combination is the base itself, which is compared as the baseline.
	for i := 1; i < s.combinations.Len(); i++ {
		name := []byte(s.combinations.Name(i))
		for text := range s.combinations.Lines(i) {
			visitLine(input.StoredLine{Set: name, Text: text})
		}
		if set < i-1 { // It has no options.
			visitLine(input.StoredLine{Set: name})
		}
	}
	return cmp.Or(ctx.Err(), s.combinations.Err())
}

// wantSet has fetchWanted get a set's name, and perhaps its options.
func (s *side) wantSet(e entry, withOptions bool) {
	text := s.wantedSets[e.place]
	if text == nil {
		text = &setText{}
		s.wantedSets[e.place] = text
	}
	if withOptions {
		text.lines = []string{}
	}
}

// fetchWanted is the second pass. It ends as soon as it has all that is wanted.
func (s *side) fetchWanted(ctx context.Context) error {
	linesLeft, setsLeft := len(s.wantedLines), len(s.wantedSets)
	if linesLeft+setsLeft == 0 {
		return nil
	}
	lastSet := -1
	return s.scan(ctx, func(place int, line input.StoredLine) bool {
		if line.Set == nil {
			if _, wanted := s.wantedLines[place]; wanted {
				s.wantedLines[place] = clip(line.Text, maxLine)
				linesLeft--
			}
			return linesLeft+setsLeft > 0
		}
		text := s.wantedSets[int32(place)]
		if text == nil {
			return linesLeft+setsLeft > 0
		}
		if place != lastSet {
			lastSet, text.name = place, clip(line.Set, maxName)
			if s.combinations != nil {
				text.name = clip([]byte(s.combinations.DescribeCombination(place+1)), maxLine)
			}
			setsLeft--
		}
		if text.lines != nil && len(line.Text) > 0 {
			text.add(line)
		}
		return true
	})
}

func (t *setText) add(line input.StoredLine) {
	const lineOverhead = 48 // so that a set of tiny lines is bounded too
	if t.bytes += min(len(line.Text), maxLine) + lineOverhead; t.bytes > maxSetText {
		t.cut = true
		return
	}
	t.lines, t.cut = append(t.lines, clip(line.Text, maxLine)), t.cut || len(line.Text) > maxLine
}

// clip returns a copy of at most limit bytes of a text, and marks one that it has cut.
func clip(text []byte, limit int) string {
	if len(text) <= limit {
		return string(text)
	}
	return strings.ToValidUTF8(string(text[:limit]), "") + "..."
}
