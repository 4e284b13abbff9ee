package report

import (
	"bufio"
	"io"
	"math"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/simfleet/simfleet/internal/domain/stats"
)

// MeanError is the half-width of the 95% interval around the set's mean, with what WithOffset has added.
func (s Set) MeanError() float64 {
	return stats.Z95 * math.Hypot(s.Sample.MeanStdDev(), s.offsetStdDev)
}

// WithOffset returns the set with an error that SimC cannot see added to that of its
// first metric's mean. stdDev is that error's deviation. Sample stays as it is.
func (s Set) WithOffset(stdDev float64) (Set, error) {
	entry, err := parseObject(s.raw)
	if err != nil {
		return Set{}, err
	}
	meanStdDev := math.Hypot(s.Figures.MeanStdDev, stdDev)
	entry.setFloat("mean_stddev", meanStdDev)
	entry.setFloat("mean_error", meanStdDev*s.confidence)
	widened, _, err := parseSet(entry.bytes())
	widened.Sample, widened.confidence, widened.offsetStdDev = s.Sample, s.confidence, stdDev
	return widened, err
}

// BaselineError replaces the deviation of the base actor's mean in one profileset_metric. The zero value changes nothing.
type BaselineError struct {
	Metric     string
	MeanStdDev float64
}

// collectedKeys has the key in an actor's collected_data for each metric that stands there as it is.
var collectedKeys = map[string]string{
	"dps": "dps", "dpse": "dpse", "prioritydps": "prioritydps", "hps": "hps", "hpse": "hpse", "aps": "aps",
	"htps": "htps", "dmg_taken": "dtps", "deaths": "deaths", "time": "fight_length",
}

// replaceIn changes the player with that index in a report's sim.
func (e BaselineError) replaceIn(sim *object, player int) error {
	key, at := collectedKeys[strings.ToLower(e.Metric)], sim.index("players")
	if key == "" || at < 0 || (*sim)[at].source == nil {
		return nil
	}
	players := (*sim)[at].source
	start, end, err := locateElement(players, player)
	if err != nil || start == end {
		return err
	}
	actor, err := outline(io.NewSectionReader(players, start, end-start))
	if err != nil {
		return err
	}
	data, err := actor.child("collected_data")
	if err != nil {
		return err
	}
	metric, err := data.child(key)
	if err != nil || metric == nil {
		return err
	}
	metric.setFloat("mean_std_dev", e.MeanStdDev)
	metric.setFloat("mean_variance", e.MeanStdDev*e.MeanStdDev)
	data.setWriter(key, metric.write)
	actor.setWriter("collected_data", data.write)
	sim.setWriter("players", func(out *bufio.Writer) error {
		if _, err := io.Copy(out, io.NewSectionReader(players, 0, start)); err != nil {
			return err
		}
		if err := actor.write(out); err != nil {
			return err
		}
		_, err := io.Copy(out, io.NewSectionReader(players, end, players.Size()-end))
		return err
	})
	return nil
}

// locateElement returns the offsets of one element of a JSON array. They are equal if it has no such element.
func locateElement(array *io.SectionReader, index int) (start, end int64, err error) {
	dec := jsontext.NewDecoder(bufio.NewReaderSize(fromStart(array), writeBufferSize), lenient)
	if _, err := dec.ReadToken(); err != nil {
		return 0, 0, err
	}
	for i := 0; dec.PeekKind() != ']'; i++ {
		start = nextValueOffset(dec)
		if err := dec.SkipValue(); err != nil || i == index {
			return start, dec.InputOffset(), err
		}
	}
	return 0, 0, nil
}
