package sim

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/support/format"
)

// RecordFormat is the version of the records that this release writes, to
// Consul and to S3. Only dispatchers read them.
const RecordFormat = 2

// State is where a sim stands.
type State string

// The states of a sim, in order. Submitting is never stored: it describes a
// Nomad dispatch whose task has not handed in its input yet.
const (
	Submitting State = "submitting"
	Queued     State = "queued"
	Running    State = "running"
	Merging    State = "merging"
	Done       State = "done"
	Failed     State = "failed"
	Cancelled  State = "cancelled"
)

// Ended reports whether nothing more happens without a retry.
func (s State) Ended() bool { return s == Done || s == Failed || s == Cancelled }

// Record is all that must survive a crash about one sim. It is in Consul
// while the sim is live and in S3 afterwards.
//
// Invariant: every piece of the current round is in exactly one of Todo,
// Chunks and the journal.
type Record struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	// Life counts how often the sim was retried after it had ended.
	Life int `json:"life,omitempty"`
	// Secret signs the tokens of the sim's attempts.
	Secret  string  `json:"secret"`
	Options Options `json:"options"`
	Input   Input   `json:"input"`
	// Engine is the build that runs all of the sim's chunks. Its zero value is whichever SimC a node has.
	Engine Engine `json:"engine,omitzero"`
	// Stages, if any, are the fixed target errors of a smart sim's early rounds.
	Stages []float64 `json:"stages,omitempty"`
	// Followers are the Nomad jobs whose stop cancels the sim.
	Followers []string `json:"followers,omitempty"`

	State     State     `json:"state"`
	Reason    string    `json:"reason,omitempty"`
	Submitted time.Time `json:"submitted"`
	Started   time.Time `json:"started,omitzero"`
	Ended     time.Time `json:"ended,omitzero"`

	// Rejection is set if the sim failed because SimC found fault with its input.
	Rejection *Rejection `json:"rejection,omitempty"`

	// Round is the current round. Todo is its work that no chunk holds yet, in
	// the order in which it will run, and LastChunk the highest chunk number so far.
	Round     Round    `json:"round"`
	Todo      []Work   `json:"todo,omitempty"`
	Chunks    []*Chunk `json:"chunks,omitempty"`
	LastChunk int      `json:"last_chunk,omitempty"`
	Journal   Journal  `json:"journal,omitzero"`
	Tally     Totals   `json:"tally,omitzero"`
	Speed     Speed    `json:"speed,omitzero"`
	// Usage is what the sim has cost since it was submitted or last retried.
	Usage DailyUsage `json:"usage,omitempty"`
	// Threads is the number of threads for every chunk, chosen at the first
	// dispatch if the sim's CutRules ask for FixedThreads.
	Threads int   `json:"threads,omitempty"`
	Brief   Brief `json:"brief,omitzero"`
	// Result names the directory of the result files.
	Result string `json:"result,omitempty"`
}

// Rejection is an error of SimC's about an input. It never changes once it is recorded.
type Rejection struct {
	// Line is the line of the submitted text that the error is about, from 1, or 0 if none was found.
	Line int `json:"line,omitempty"`
	// Description names that line as its user knows it, and quotes its start.
	Description string `json:"description,omitempty"`
}

// Explain returns SimC's message with the line that it is about, if one is known. r may be nil.
func (r *Rejection) Explain(message string) string {
	if r == nil || r.Description == "" {
		return message
	}
	return message + " (" + r.Description + ")"
}

// Input sums up a sim's input. The scheduler reads its flags only through CutRules.
type Input struct {
	// Hash is the hash of the input with its includes expanded. It names the input's objects in S3.
	Hash string `json:"hash"`
	// Strategy names the kind of sim. The scheduler only passes it on.
	Strategy      string `json:"strategy,omitempty"`
	Sets          int    `json:"sets"`
	Deterministic bool   `json:"deterministic,omitempty"`
	// Whole keeps each round in a single chunk.
	Whole bool `json:"whole,omitempty"`
	// Divisible allows one set's iterations to be split across chunks.
	Divisible bool `json:"divisible,omitempty"`
	// OnePrecision keeps pieces with different iterations out of one chunk.
	OnePrecision bool `json:"one_precision,omitempty"`
	// Actors is the number of actors, if those are the sim's pieces. It then has no sets.
	Actors int `json:"actors,omitempty"`
	// Choices and Groups are above 0 in a search. It has no sets at first, and makes them round by round.
	Choices int `json:"choices,omitempty"`
	Groups  int `json:"groups,omitempty"`
	// Study only serves to name the sim's kind.
	Study Study `json:"study,omitempty"`
}

// Brief says for which work SimC has failed to write a full report. Further chunks of such work
// ask for one without details. The two are kept apart so that a bad set does not cost the baseline its details.
type Brief struct {
	Baseline bool `json:"baseline,omitempty"`
	Pieces   bool `json:"pieces,omitempty"`
}

// Covers reports whether a chunk of that work is to ask for a report without details.
func (b Brief) Covers(w Work) bool {
	if w.Baseline != nil {
		return b.Baseline
	}
	return b.Pieces
}

// Add takes in work whose full report was cut off.
func (b *Brief) Add(w Work) {
	b.Baseline, b.Pieces = b.Baseline || w.Baseline != nil, b.Pieces || w.Baseline == nil
}

// Compared is the number of sets or actors that the sim's pieces are runs of. A search counts its base and each choice.
func (in Input) Compared() int { return in.Sets + in.Actors + in.Choices + min(in.Choices, 1) }

// Noun is the user's word for one of those.
func (in Input) Noun() string { return ranking.Noun(in.Actors > 0) }

// Chunk is work that has been given a number and is being run.
type Chunk struct {
	Number int  `json:"number"`
	Work   Work `json:"work"`
	// Parallel runs one set on each thread.
	Parallel bool `json:"parallel,omitempty"`
	// Brief asks SimC for a report without details.
	Brief bool `json:"brief,omitempty"`
	// Live are the numbers of the attempts that may exist in Nomad.
	Live        []int `json:"live,omitempty"`
	LastAttempt int   `json:"last_attempt"`
	// Mishaps is the penalty points for attempts whose worker failed on a node
	// that stayed up. Too many fail the sim.
	Mishaps int `json:"mishaps,omitempty"`
}

// Journal lists the chunk results that count. Only its newest entries are in
// the record; the others are in a chain of immutable pages in S3.
type Journal struct {
	Page    string  `json:"page,omitempty"`
	Entries []Entry `json:"entries,omitempty"`
}

// Entry points to the result of one chunk.
type Entry struct {
	Chunk int `json:"chunk"`
	Round int `json:"round"`
	// Bundle is the hash under which the validated result is stored in S3.
	Bundle string `json:"bundle"`
	// Baseline says that the result holds the baseline or a part of it. A release did not set it.
	Baseline bool `json:"baseline,omitempty"`
	// GaveUp says that the chunk's one unfinished set has failed too often to be tried again.
	GaveUp bool `json:"gave_up,omitempty"`
}

// Totals sum up the results in the journal, so that the scheduler need not read them.
type Totals struct {
	// Chunks counts the journal's entries, and Units the work that they finished or gave up.
	Chunks int     `json:"chunks,omitempty"`
	Units  float64 `json:"units,omitempty"`
	// Settled counts the pieces of the current round that are simulated or have
	// failed. A part of a split piece counts as its fraction.
	Settled float64 `json:"settled,omitempty"`
	// Proven says that SimC has run at least one set to its end.
	Proven bool `json:"proven,omitempty"`
	// Bad counts the sets that have failed for good.
	Bad int `json:"bad,omitempty"`
	// BadAlone counts the bad sets that were a chunk's only set.
	BadAlone int `json:"bad_alone,omitempty"`
	// Crashes has the rate at which SimC crashes in this sim.
	Crashes Crashes `json:"crashes,omitzero"`
	// Complaint is the message of the latest failure of a set or a worker.
	Complaint string `json:"complaint,omitempty"`
	// Rejection is set if Complaint is an error of SimC's about the input.
	Rejection *Rejection `json:"rejection,omitempty"`
}

// Speed is the measured speed of a sim, for each way of using threads.
type Speed struct {
	Sequential Timing `json:"sequential,omitzero"`
	Parallel   Timing `json:"parallel,omitzero"`
	// Startup is the seconds that SimC takes to reach its first iteration.
	Startup float64 `json:"startup,omitempty"`
}

// Timing is an amount of work and the time that it took on one slot.
type Timing struct {
	Units   float64 `json:"units"`
	Seconds float64 `json:"seconds"`
}

// Pace is the seconds a unit takes, or 0 if nothing was measured.
func (t Timing) Pace() float64 {
	if t.Units <= 0 {
		return 0
	}
	return t.Seconds / t.Units
}

// UnitsLeft is all work that the journal does not hold yet, later rounds included.
func (r *Record) UnitsLeft() float64 {
	units := r.Round.Beyond
	for _, w := range r.Todo {
		units += w.Units(r.Round)
	}
	for _, c := range r.Chunks {
		units += c.Work.Units(r.Round)
	}
	return units
}

// Clone returns a copy that shares nothing mutable with r.
func (r *Record) Clone() *Record {
	c := *r
	c.Followers = slices.Clone(r.Followers)
	c.Todo = slices.Clone(r.Todo)
	c.Usage = slices.Clone(r.Usage)
	c.Journal.Entries = slices.Clone(r.Journal.Entries)
	c.Chunks = nil
	for _, chunk := range r.Chunks {
		copied := *chunk
		copied.Live = slices.Clone(chunk.Live)
		c.Chunks = append(c.Chunks, &copied)
	}
	return &c
}

// Revived returns a copy of an ended record that is queued again for a retry.
// It keeps the finished work, and its waits and goals count from now.
func (r *Record) Revived(now time.Time) *Record {
	c := r.Clone()
	c.Life++
	c.State, c.Reason, c.Submitted, c.Started, c.Ended = Queued, "", now, time.Time{}, time.Time{}
	c.Followers = nil // a stopped one would cancel the sim again
	c.Usage = nil     // it was booked when the sim ended
	c.Rejection, c.Tally.Complaint, c.Tally.Rejection = nil, "", nil
	for i := range c.Todo {
		c.Todo[i].Strikes = 0
	}
	return c
}

// DecodeRecord reads a stored record.
func DecodeRecord(data []byte) (*Record, error) {
	var r Record
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, err
	}
	return &r, format.Check(r.Format, RecordFormat)
}

// Attempt names one dispatch of a chunk. Chunk numbers are never used twice
// in a sim, not even after a retry.
type Attempt struct {
	Sim    string
	Chunk  int
	Number int
}

// String is the attempt's idempotency token in Nomad.
func (a Attempt) String() string { return fmt.Sprintf("%s.%d.%d", a.Sim, a.Chunk, a.Number) }

// ParseAttempt is the inverse of Attempt.String.
func ParseAttempt(s string) (Attempt, bool) {
	fields := strings.Split(s, ".")
	n := len(fields)
	if n < 3 {
		return Attempt{}, false
	}
	chunk, chunkErr := strconv.Atoi(fields[n-2])
	number, numberErr := strconv.Atoi(fields[n-1])
	a := Attempt{Sim: strings.Join(fields[:n-2], "."), Chunk: chunk, Number: number}
	return a, chunkErr == nil && numberErr == nil && CheckID(a.Sim) == nil
}
