// Package sim holds the domain types: a sim's options, its stored record and
// the units of work that it is cut into. It does no I/O.
package sim

import (
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// DefaultTargetError is a smart sim's final error in percent, unless it names one.
const DefaultTargetError = 0.05

// An ID becomes part of S3 keys, Consul keys, URLs and Nomad job IDs, so it is
// held to characters that mean nothing in any of them.
var idPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

// NewID returns a random sim ID.
func NewID() string { return strings.ToLower(rand.Text()[:12]) }

// CheckID reports why id cannot name a sim.
func CheckID(id string) error {
	if !idPattern.MatchString(id) {
		return fmt.Errorf("id %q must be 1 to 64 letters, digits, dots, dashes or underscores, and start with a letter or digit", id)
	}
	return nil
}

// Options are what a caller chooses about a sim besides its input. Zero
// values mean the default.
type Options struct {
	Smart       bool    `json:"smart,omitempty"`
	Top         int     `json:"top,omitempty"`
	TargetError float64 `json:"target_error,omitempty"`
	Iterations  int     `json:"iterations,omitempty"`
	ChunkSize   int     `json:"chunk_size,omitempty"`
	Tier        string  `json:"tier,omitempty"`
	User        string  `json:"user,omitempty"`

	// TopGear makes a search of an addon export's other items and loadouts. The rest applies only with it.
	TopGear bool `json:"top_gear,omitempty"`
	// Lock names the slots that stay as they are, and LeaveOut the items that are not tried. See SplitNames.
	Lock     string `json:"lock,omitempty"`
	LeaveOut string `json:"leave_out,omitempty"`
	// NoEnchantCopy leaves an item without an enchant as it is.
	NoEnchantCopy bool `json:"no_enchant_copy,omitempty"`

	// Engine is the name that the caller gave, if any. The record's Engine is the build that runs.
	Engine string `json:"engine,omitempty"`
	// Reuse counts the samples of earlier sims again. In a record it says whether that is in effect.
	Reuse bool `json:"reuse,omitempty"`
	// Label is the user's note, by which the sim can be found in the history.
	Label string `json:"label,omitempty"`
	// Webhook is the URL that is told when the sim ends.
	Webhook string `json:"webhook,omitempty"`
}

// These bound options that are part of the sim's record, in bytes.
const (
	maxUserBytes    = 128
	maxEngineBytes  = 64
	maxLabelBytes   = 200
	maxWebhookBytes = 2000
)

func isPrintable(text string, maxBytes int) bool {
	return len(text) <= maxBytes && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

// maxNamesBytes bounds Lock and LeaveOut together, which are part of the sim's record.
const maxNamesBytes = 8 << 10

// SplitNames returns the names of a list with commas, sorted and each once.
func SplitNames(list string) (names []string) {
	for name := range strings.SplitSeq(list, ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Check reports the first option that is out of range.
func (o Options) Check() error {
	switch {
	case o.Top < 0:
		return errors.New("top must be 1 or more")
	case math.IsNaN(o.TargetError) || o.TargetError < 0 || o.TargetError > 100 || (o.TargetError > 0 && o.TargetError < 0.001):
		return errors.New("target-error is a percentage from 0.001 to 100, such as 0.05")
	case o.Iterations < 0 || o.Iterations > math.MaxInt32:
		return fmt.Errorf("iterations must be from 1 to %d", math.MaxInt32)
	case o.ChunkSize < 0:
		return errors.New("chunk-size must be 1 or more")
	case !isPrintable(o.User, maxUserBytes):
		return fmt.Errorf("user must be at most %d bytes of printable text", maxUserBytes)
	case !isPrintable(o.Engine, maxEngineBytes):
		return errors.New("engine must be a name from `simfleet engine list`")
	case !isPrintable(o.Label, maxLabelBytes):
		return fmt.Errorf("label must be one line of at most %d bytes of printable text", maxLabelBytes)
	case !isPrintable(o.Webhook, maxWebhookBytes):
		return fmt.Errorf("webhook must be a URL of at most %d bytes", maxWebhookBytes)
	case !o.TopGear && (o.Lock != "" || o.LeaveOut != "" || o.NoEnchantCopy):
		return errors.New("lock, leave-out and no-enchant-copy only apply to Top Gear: add top-gear")
	case len(o.Lock)+len(o.LeaveOut) > maxNamesBytes:
		return fmt.Errorf("lock and leave-out hold more than the limit of %d bytes: remove the items from the export instead", maxNamesBytes)
	}
	return nil
}

// CheckTop reports a Top that has no effect. A search is smart without being told, which only its input shows.
func (o Options) CheckTop(isSearch bool) error {
	if o.Top > 1 && !o.Smart && !isSearch {
		return errors.New("top only applies to a smart sim: add smart, or leave top out")
	}
	return nil
}

// WithDefaults fills in what a smart sim leaves open, so that two spellings of
// one request compare equal.
func (o Options) WithDefaults() Options {
	o.LeaveOut = strings.Join(SplitNames(o.LeaveOut), ",")
	if !o.Smart {
		o.Top = 0
		return o
	}
	o.Top = max(o.Top, 1)
	if o.TargetError == 0 {
		o.TargetError = DefaultTargetError
	}
	return o
}

// SameResult reports whether both options ask for the same figures. Chunk
// size, tier, user and reuse only affect how soon the figures arrive, and the label and
// the webhook nothing about them. The engine is compared by its hash, which the record has.
func (o Options) SameResult(p Options) bool {
	return o.Smart == p.Smart && o.Top == p.Top && o.TargetError == p.TargetError && o.Iterations == p.Iterations &&
		o.TopGear == p.TopGear && o.Lock == p.Lock && o.LeaveOut == p.LeaveOut && o.NoEnchantCopy == p.NoEnchantCopy
}
