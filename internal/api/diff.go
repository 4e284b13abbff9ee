package api

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// The number of sets or actors that a diff lists unless it is asked for another, and the most that it lists.
const (
	DefaultDiffRows = 20
	MaxDiffRows     = 5000
)

// DiffOptions are what a caller chooses about a diff.
type DiffOptions struct {
	// Limit is the most rows in each list.
	Limit int
	// Tolerance is the loss that Diff.Check lets pass, in percent.
	Tolerance float64
}

// Diff says what changed from sim A, the reference, to sim B.
type Diff struct {
	A DiffSim `json:"a"`
	B DiffSim `json:"b"`
	// StandIn says that either ran on the stand-in engine, whose numbers are made up.
	StandIn bool      `json:"stand_in"`
	Input   InputDiff `json:"input"`

	// Incomparable says why no results are compared. The fields from here to Sets are then empty.
	Incomparable  string `json:"incomparable,omitempty"`
	Metric        string `json:"metric,omitempty"`
	LowerIsBetter bool   `json:"lower_is_better,omitempty"`
	// Dependent says that the sims may have samples in common, so that the errors of the changes are too large.
	Dependent bool `json:"dependent,omitempty"`
	// Baseline is nil if either sim lacks one, or if they have several actors and not the same one as their baseline.
	Baseline *Change `json:"baseline,omitempty"`
	// Scenarios has the baseline's change in each scenario.
	Scenarios []Change `json:"scenarios,omitempty"`
	// Actors is nil unless either sim has several, and Sets unless both have sets or are searches.
	Actors *Changes `json:"actors,omitempty"`
	Sets   *Changes `json:"sets,omitempty"`

	// Verdict sums the results up in a sentence or two.
	Verdict string    `json:"verdict"`
	Check   DiffCheck `json:"check"`
	// Notes are what a reader should know before trusting the figures.
	Notes []string `json:"notes"`
}

// DiffSim is one of the two sims.
type DiffSim struct {
	ID        string     `json:"id"`
	State     sim.State  `json:"state"`
	Label     string     `json:"label,omitempty"`
	Engine    sim.Engine `json:"engine,omitzero"`
	Submitted time.Time  `json:"submitted"`
	StandIn   bool       `json:"stand_in,omitempty"`
}

// InputDiff is what differs in all that was asked for.
type InputDiff struct {
	// Same says that nothing does.
	Same bool `json:"same"`
	// Options has the sims' options that affect a result, and the engine.
	Options []OptionChange `json:"options"`
	// Base is of all lines outside the sets: the actors, the fight, choices and scenarios.
	Base LineDiff `json:"base"`
	// A set is changed if it has kept its name but not its options, and renamed if it is the reverse.
	Added   SetEdits `json:"added"`
	Removed SetEdits `json:"removed"`
	Changed SetEdits `json:"changed"`
	Renamed SetEdits `json:"renamed"`
}

// OptionChange is an option with its two values. A value is empty if the option was not given.
type OptionChange struct {
	Name string `json:"name"`
	A    string `json:"a"`
	B    string `json:"b"`
}

// LineDiff is the difference between two lists of options.
type LineDiff struct {
	// Added and Removed count the lines, listed or not.
	Added   int `json:"added"`
	Removed int `json:"removed"`
	// Hunks are runs of changed lines, with a few unchanged ones around them.
	Hunks [][]DiffLine `json:"hunks"`
	// Cut says that there are, or may be, more changes than Hunks has.
	Cut bool `json:"cut,omitempty"`
}

// DiffLine is one option, or one action of an action list.
type DiffLine struct {
	// Mark is "-" if only A has the line, "+" if only B has it, and " " if both do.
	Mark string `json:"mark"`
	Text string `json:"text"`
}

// SetEdits lists the first few sets of one kind of edit, in the order of the input. Total counts them all.
type SetEdits struct {
	Total int       `json:"total"`
	Sets  []SetEdit `json:"sets"`
}

// SetEdit is a set that was added, removed, changed or renamed.
type SetEdit struct {
	Name string `json:"name"`
	// Was is a renamed set's name in A.
	Was     string   `json:"was,omitempty"`
	Options LineDiff `json:"options"`
}

// Changes are the results of the sets, or the actors, that both sims have.
type Changes struct {
	// Compared counts those with a result in both sims, and Failed the others.
	Compared int `json:"compared"`
	Failed   int `json:"failed"`
	// Better, Worse and Unknown count the compared ones with that Outcome.
	Better  int `json:"better"`
	Worse   int `json:"worse"`
	Unknown int `json:"unknown"`
	// OnlyA and OnlyB count those that the other sim lacks.
	OnlyA int `json:"only_a"`
	OnlyB int `json:"only_b"`
	// Rows has the clear changes, largest first, and then the others in the same order, as far as the limit allows.
	Rows []Change `json:"rows"`
}

// Change is the result of one baseline, set or actor in both sims.
type Change struct {
	Name string `json:"name"`
	// Was is its name in A, if that is another.
	Was            string `json:"was,omitempty"`
	OptionsChanged bool   `json:"options_changed,omitempty"`
	A              Figure `json:"a"`
	B              Figure `json:"b"`
	// Percent is how much better B is, in percent of A: positive is better for every metric. It is nil if A's mean is 0.
	Percent *float64 `json:"percent,omitempty"`
	// PercentError is the half-width of its 95% interval, or nil if that is unknown.
	PercentError *float64 `json:"percent_error,omitempty"`
	Outcome      Outcome  `json:"outcome"`
}

// Figure is a result in one sim.
type Figure struct {
	// Mean is nil for a result over several scenarios, which is of no one fight. Error is then nil too, as it is if unknown.
	Mean  *float64 `json:"mean,omitempty"`
	Error *float64 `json:"error,omitempty"`
	// Gain is a set's gain over the baseline of its own sim, in percent. It is nil wherever Mean is.
	Gain *float64 `json:"gain,omitempty"`
	// Iterations is that of the scenario with the fewest, if there are several.
	Iterations int `json:"iterations"`
	// Eliminated says that a race dropped the set, so that its figure is rough.
	Eliminated bool `json:"eliminated,omitempty"`
}

// Outcome says what to make of a change.
type Outcome string

// The outcomes. Better and Worse are the clear ones.
const (
	Better Outcome = "better"
	Worse  Outcome = "worse"
	// MaybeLuck is beyond its own error, but no further than one of so many equal sets could be.
	MaybeLuck    Outcome = "maybe_luck"
	WithinError  Outcome = "within_error"
	UnknownError Outcome = "unknown"
)

// Clear reports whether luck is no likely explanation.
func (o Outcome) Clear() bool { return o == Better || o == Worse }

// DiffCheck answers whether B has lost more than a tolerance: in its baseline, or in any common actor if there are several.
type DiffCheck struct {
	Tolerance float64     `json:"tolerance"`
	Result    CheckResult `json:"result"`
	Reason    string      `json:"reason"`
}

// CheckResult is the answer of a DiffCheck.
type CheckResult string

// The results of a check.
const (
	CheckPassed  CheckResult = "passed"
	CheckWorse   CheckResult = "worse"
	CheckUnknown CheckResult = "unknown"
)

// Diff compares sim b with sim a.
func (c *Client) Diff(ctx context.Context, a, b string, o DiffOptions) (Diff, error) {
	query := url.Values{"tolerance": {strconv.FormatFloat(o.Tolerance, 'g', -1, 64)}}
	if o.Limit != 0 {
		query.Set("limit", strconv.Itoa(o.Limit))
	}
	return call[Diff](ctx, c, request{method: http.MethodGet, path: simPath(a) + "/diff/" + url.PathEscape(b), query: query})
}
