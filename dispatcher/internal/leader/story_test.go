package leader

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	// iterations are those of a set in the first round.
	iterations = 4000
	// baselineSlices are those of a baseline that can be split.
	baselineSlices = 80
	// announcedRuns is how many runs of the base actor a baseline with stat weights or a plot is expected to take.
	announcedRuns = 7
	// baseActor stands for the base actor among the numbers of sets.
	baseActor = -1
	lostData  = "its stored data is lost"
)

// spec describes a sim's input.
type spec struct {
	sets int
	// each is the time that one set takes in the first round; 1 s if 0.
	each             time.Duration
	whole, divisible bool
	splitBaseline    bool
	chunkSize        int
	user, tier       string

	// actors makes the sets independent actors: those of a chunk are one run of SimC, and there is no baseline.
	actors bool
	// baselineRuns above 0 gives the baseline stat weights or a plot, and is how many runs it then really takes.
	baselineRuns int

	// rounds above 0 make it a race, in which each round halves the field.
	rounds int
	// baselines above 0 are rounds of their own after the race. Otherwise one runs beside it.
	baselines int
	// laterRounds above 0 is how many times more iterations the rounds after the first take than they announce.
	laterRounds float64

	base  flaw
	flaws map[int]flaw

	mergeTime  time.Duration
	mergeFault mergeFault
}

// mergeFault is what goes wrong each time that a sim is merged.
type mergeFault int

const (
	noMergeFault mergeFault = iota
	mergePanics
	killsTheLeader
)

// flawed gives the sets from lo up to hi a flaw.
func flawed(lo, hi int, f flaw) map[int]flaw {
	flaws := map[int]flaw{}
	for set := lo; set < hi; set++ {
		flaws[set] = f
	}
	return flaws
}

// story is a sim's input and what has really happened to it, whatever its record says.
type story struct {
	spec
	id   string
	pace float64
	// all is the numbers of its sets.
	all []int
	// locked is set while a submission or a retry is under way.
	locked atomic.Bool
	// requests counts the calls of the API that await their answer.
	requests             int
	cancelled, inputLost bool
	// everLost stays set when the input is back.
	everLost bool

	// recorded has the term that first stored each attempt in Consul.
	recorded   map[sim.Attempt]*term
	dispatches []dispatch
	// simulated counts how often each set was written to a report.
	simulated map[int]int
	// runs counts the starts of a set in the processes that ended by themselves.
	runs int
	// flukes counts the failures of SimC that each sound set seemed to cause.
	flukes map[int]int
	// mishaps weighs the failures of each chunk's workers on nodes that stayed.
	mishaps map[int]int
	// deaths counts the workers that died.
	deaths    int
	submitted time.Time
	// excused is set if a bad node has failed its work at a time when there was no good node.
	excused bool
}

type dispatch struct {
	schedule.Dispatch
	at time.Time
}

func newStory(id string, in spec) *story {
	return &story{
		spec: in, id: id, pace: cmp.Or(in.each, time.Second).Seconds() / (iterations + sim.StartCost),
		all: slices.Collect(sim.Span{Hi: in.sets}.All()), recorded: map[sim.Attempt]*term{},
		simulated: map[int]int{}, flukes: map[int]int{}, mishaps: map[int]int{},
	}
}

func (s *story) follower() string { return "simfleet/dispatch-" + s.id }

func (s *story) fullBaseline() *sim.Baseline {
	b := &sim.Baseline{Units: iterations + sim.StartCost}
	if s.baselineRuns > 0 {
		b.Units *= announcedRuns
	}
	if s.splitBaseline {
		b.Slices = sim.Slices{To: baselineSlices, Of: baselineSlices}
	}
	return b
}

// draft and revive make records of the shapes that package intake makes.
func (s *story) draft(now time.Time) *sim.Record {
	r := &sim.Record{
		Format: sim.RecordFormat, ID: s.id, State: sim.Queued, Submitted: now,
		Options: sim.Options{Smart: s.rounds > 0, ChunkSize: s.chunkSize, User: cmp.Or(s.user, "ann"), Tier: cmp.Or(s.tier, "public")},
		Input:   sim.Input{Sets: s.sets, Whole: s.whole, Divisible: s.divisible, Deterministic: s.baselines > 0},
	}
	if s.actors {
		r.Input.Sets, r.Input.Actors, r.Input.OnePrecision = 0, s.sets, true
	}
	s.begin(r)
	return r
}

// wantedBaselines is how often each slice of the baseline is in the sim's result.
func (s *story) wantedBaselines() int {
	if s.actors {
		return 0
	}
	return max(s.baselines, 1)
}

func (s *story) begin(r *sim.Record) {
	sets := sim.Span{Hi: s.sets}
	r.Round = sim.Round{Number: 1, Last: s.rounds == 0, Groups: []sim.Group{{Pieces: s.sets, Iterations: iterations}}}
	switch {
	case s.baselines > 0 || s.actors:
		r.Todo = []sim.Work{{Span: sets}}
	case s.rounds == 0 || s.whole:
		r.Todo = []sim.Work{{Baseline: s.fullBaseline(), Span: sets}}
	default:
		r.Todo = []sim.Work{{Baseline: s.fullBaseline()}, {Span: sets}}
	}
}

func (s *story) revive(ended *sim.Record, now time.Time) *sim.Record {
	r := ended.Revived(now)
	if !r.Tally.Proven && r.Tally.Bad > 0 {
		r.Journal, r.Tally = sim.Journal{}, sim.Totals{}
		s.begin(r)
	}
	return r
}

// setsOf gives the set at each position of a round.
func (w *world) setsOf(s *story, r sim.Round) []int {
	if r.Plan == "" {
		return s.all
	}
	return w.s3.plans[r.Plan]
}

// survivors are the sets that follow a round: the first half of those that worked in it.
func (s *story) survivors(round int, sets []int, a account) []int {
	var next []int
	for p, set := range sets {
		if !a.failed[p] && round < s.rounds {
			next = append(next, set)
		}
	}
	return next[:(len(next)+1)/2]
}

// plan answers a Plan from the journal alone.
func (w *world) plan(r *sim.Record) (sim.Round, *sim.Baseline) {
	s, number := w.story(r.ID), r.Round.Number
	sets := w.setsOf(s, r.Round)
	a := w.account(r, number, len(sets))
	w.checkShares(r, number, a)
	next := s.survivors(number, sets, a)
	round := sim.Round{Number: number + 1, Plan: put(w.s3.plans, next)}
	switch n := len(next); {
	case n > 0:
		round.Groups = []sim.Group{{Pieces: n / 2, Iterations: 2 * iterations}, {Pieces: n - n/2, Iterations: iterations / 2}}
		return round, nil
	case a.baselines[0] < s.baselines:
		return round, s.fullBaseline()
	}
	round.Number, round.Last = number, true
	return round, nil
}

// put stores an immutable object, and returns its key.
func put[T any](objects map[string]T, object T) string {
	key := fmt.Sprintf("%032x", len(objects))
	objects[key] = object
	return key
}
