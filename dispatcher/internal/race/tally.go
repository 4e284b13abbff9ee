package race

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"

	"github.com/simfleet/simfleet/internal/domain/stats"
)

// minConstantRun is the fewest iterations with which a deviation of 0 is taken to mean a constant metric. A
// shorter run may have kept just one sample, which looks the same in SimC's report.
const minConstantRun = 128

// Tally is one set's results so far in a race.
type Tally struct {
	Sample stats.Sample
	// Iterations is how many SimC was asked for. It exceeds Sample.N by those that SimC's threads discarded.
	Iterations int
	// Round is the last one in which the set ran.
	Round int
	// Failed sets have left the race.
	Failed bool
	// effectiveRuns is how many equal, independent runs the samples are worth. A round adds to it only in a race with short runs.
	effectiveRuns float32
}

func (t Tally) runs() stats.Runs {
	return stats.Runs{Sample: t.Sample, Effective: float64(t.effectiveRuns)}
}

// Record returns the tally after a round in which the set ran that many
// iterations and gave that sample.
func (r Rules) Record(t Tally, round, iterations int, run stats.Sample) Tally {
	if run.M2 == 0 && iterations < minConstantRun {
		run.N = min(run.N, 1)
	}
	t.Round = round
	if r.ShortRuns {
		t.effectiveRuns = float32(t.runs().Add(stats.RunOf(iterations, run)).Effective)
	}
	t.Sample = stats.PoolingFor(r.Deterministic).Add(t.Sample, run)
	if r.Deterministic {
		t.Iterations = iterations // the run started over, so earlier ones do not count toward the cap
	} else {
		t.Iterations += iterations
	}
	return t
}

// Earlier is what another sim has measured of a set, in several runs.
type Earlier struct {
	Runs       stats.Runs `json:"runs"`
	Iterations int        `json:"iterations"`
}

// With returns the tally with earlier samples added. They count as of the first round.
func (t Tally) With(e Earlier) Tally {
	if e.Runs.M2 == 0 && e.Iterations < minConstantRun {
		e.Runs.N = min(e.Runs.N, 1)
	}
	all := t.runs().Add(e.Runs)
	t.Sample, t.effectiveRuns, t.Iterations, t.Round = all.Sample, float32(all.Effective), t.Iterations+e.Iterations, max(t.Round, 1)
	return t
}

// Tallies has a tally for each set. It is stored every round, and as a list of
// JSON objects a million of them would take seconds, so its form is packed.
type Tallies []Tally

// The byte offsets of the fields in one packed tally, and its size.
const (
	meanAt       = 0  // float64
	m2At         = 8  // float64
	samplesAt    = 16 // uint32
	iterationsAt = 20 // uint32
	roundAt      = 24 // byte
	flagsAt      = 25 // byte: Failed in the lowest bit, and packRuns in the others
	packedSize   = 26
)

// stepsPerDoubling is the resolution with which a tally's effective runs are stored.
const stepsPerDoubling = 10

// packRuns fits a number of effective runs into seven bits, as its logarithm. It
// rounds down, which can only widen an error. Format 1 has 0 there, which counts as one run.
func packRuns(runs float32) byte {
	const slack = 1e-4 // so that a value that was unpacked does not lose a further step
	return byte(min(math.Log2(float64(max(runs, 1)))*stepsPerDoubling+slack, 127))
}

func unpackRuns(steps byte) float32 {
	if steps == 0 {
		return 0
	}
	return float32(math.Exp2(float64(steps) / stepsPerDoubling))
}

// MarshalJSON packs the tallies into one base64 string. Only the effective runs are rounded.
func (ts Tallies) MarshalJSON() ([]byte, error) {
	b, le := make([]byte, 0, len(ts)*packedSize), binary.LittleEndian
	for _, t := range ts {
		b = le.AppendUint64(le.AppendUint64(b, math.Float64bits(t.Sample.Mean)), math.Float64bits(t.Sample.M2))
		b = le.AppendUint32(le.AppendUint32(b, uint32(t.Sample.N)), uint32(t.Iterations))
		b = append(b, byte(t.Round), packRuns(t.effectiveRuns)<<1)
		if t.Failed {
			b[len(b)-1] |= 1
		}
	}
	return json.Marshal(b)
}

// UnmarshalJSON is the inverse of MarshalJSON.
func (ts *Tallies) UnmarshalJSON(data []byte) error {
	var b []byte
	if err := json.Unmarshal(data, &b); err != nil {
		return err
	}
	if len(b)%packedSize != 0 {
		return errors.New("the tallies are cut short")
	}
	*ts = make(Tallies, 0, len(b)/packedSize)
	for le := binary.LittleEndian; len(b) > 0; b = b[packedSize:] {
		sample := stats.Sample{
			Mean: math.Float64frombits(le.Uint64(b[meanAt:])),
			M2:   math.Float64frombits(le.Uint64(b[m2At:])),
			N:    int(le.Uint32(b[samplesAt:])),
		}
		*ts = append(*ts, Tally{
			Sample: sample, Iterations: int(le.Uint32(b[iterationsAt:])), Round: int(b[roundAt]),
			Failed: b[flagsAt]&1 != 0, effectiveRuns: unpackRuns(b[flagsAt] >> 1),
		})
	}
	return nil
}
