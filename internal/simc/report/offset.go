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
// For a short run it is wider than SimC's mean_error.
func (s Set) MeanError() float64 {
	return math.Hypot(s.Sample.StudentError(), stats.Z95*s.offsetStdDev)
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

// BaselineError replaces the deviation of players' means in one profileset_metric. The zero value changes nothing.
type BaselineError struct {
	Metric string
	// MeanStdDev has the new deviations, by index in sim.players.
	MeanStdDev map[int]float64
}

// collectedKeys has the key in an actor's collected_data for each metric that stands there as it is.
var collectedKeys = map[string]string{
	"dps": "dps", "dpse": "dpse", "prioritydps": "prioritydps", "hps": "hps", "hpse": "hpse", "aps": "aps",
	"htps": "htps", "dmg_taken": "dtps", "deaths": "deaths", "time": "fight_length",
}

// replaceIn changes the players of a report's sim. It reads them one at a time, as they are written.
func (e BaselineError) replaceIn(sim *object) {
	key, players := collectedKeys[strings.ToLower(e.Metric)], sim.reader("players")
	if key == "" || players == nil {
		return
	}
	sim.setWriter("players", func(out *bufio.Writer) error {
		dec := jsontext.NewDecoder(bufio.NewReaderSize(fromStart(players), writeBufferSize), lenientJSON)
		if _, err := dec.ReadToken(); err != nil {
			return err
		}
		var written int64
		for i := 0; dec.PeekKind() != ']'; i++ {
			start := nextValueOffset(dec)
			if err := dec.SkipValue(); err != nil {
				return err
			}
			meanStdDev, changed := e.MeanStdDev[i]
			if !changed {
				continue
			}
			if _, err := io.Copy(out, io.NewSectionReader(players, written, start-written)); err != nil {
				return err
			}
			written = dec.InputOffset()
			if err := writeWithMeanStdDev(out, io.NewSectionReader(players, start, written-start), key, meanStdDev); err != nil {
				return err
			}
		}
		_, err := io.Copy(out, io.NewSectionReader(players, written, players.Size()-written))
		return err
	})
}

// writeWithMeanStdDev copies a player, with another deviation of the mean under that key of its collected_data.
func writeWithMeanStdDev(out *bufio.Writer, player *io.SectionReader, key string, meanStdDev float64) error {
	actor, err := outline(player)
	if err != nil {
		return err
	}
	data, err := actor.child("collected_data")
	if err != nil {
		return err
	}
	metric, err := data.child(key)
	if err != nil {
		return err
	}
	if metric != nil {
		metric.setFloat("mean_std_dev", meanStdDev)
		metric.setFloat("mean_variance", meanStdDev*meanStdDev)
		data.setWriter(key, metric.write)
		actor.setWriter("collected_data", data.write)
	}
	return actor.write(out)
}
