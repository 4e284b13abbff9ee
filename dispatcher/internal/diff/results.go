package diff

import (
	"bufio"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/input"
)

// readResults gives the sets and the actors their results.
func (s *side) readResults(ctx context.Context, on *scale) error {
	addActor := func(row ranking.Row, failed bool) {
		name := clip([]byte(row.Name), maxName)
		actor := entry{name: maphash.String(s.seed, name), place: int32(len(s.actors))}
		if !failed {
			on.measure(&actor, row)
		}
		s.actors, s.actorNames = append(s.actors, actor), append(s.actorNames, name)
	}
	switch summary := s.Summary; {
	case summary.OfActors:
		return s.eachRow(ctx, func(row ranking.Row, failed bool) {
			// The apostrophe keeps a spreadsheet from taking the name for a formula.
			if name, marked := strings.CutPrefix(row.Name, "'"); marked && strings.IndexAny(name, "=+-@") == 0 {
				row.Name = name
			}
			addActor(row, failed)
		})
	case summary.Actors != nil && len(summary.Scenarios) == 0:
		for _, row := range summary.Actors.Top {
			addActor(row, false)
		}
	case summary.Baseline != nil:
		addActor(s.baselineRow(), false)
	}
	if len(s.sets) == 0 {
		return nil
	}
	return s.eachRow(ctx, func(row ranking.Row, failed bool) {
		set := findByName(s.sets, maphash.String(s.seed, row.Name))
		if name, marked := strings.CutPrefix(row.Name, "'"); set == nil && marked {
			set = findByName(s.sets, maphash.String(s.seed, name))
		}
		if set != nil && !failed {
			on.measure(set, row)
		}
	})
}

// baselineRow is for a sim that has one.
func (s *side) baselineRow() ranking.Row {
	row := *s.Summary.Baseline
	// The first release wrote 0 for an error that it did not know.
	row.ErrorUnknown = row.ErrorUnknown || s.fromFirstRelease() && row.Error == 0
	return row
}

// eachRow visits the sim's ranked sets or actors. They come from ranking.csv, or from data.csv if the sim is older than that file.
func (s *side) eachRow(ctx context.Context, visit func(row ranking.Row, failed bool)) error {
	file, parse := api.RankingCSV, (*table).rankingRow
	if !slices.Contains(s.Summary.Files, file) {
		file, parse = api.DataCSV, (*table).dataRow
	}
	key := s3store.Sim(s.Record.ID).Result(s.Record.Result, file)
	body, _, err := s.store.Read(ctx, key)
	if err != nil {
		return err
	}
	defer body.Close()
	source := &recordLimit{source: body}
	records := csv.NewReader(bufio.NewReaderSize(source, 64<<10))
	records.ReuseRecord = true
	t := &table{scenarios: s.Summary.Scenarios}
	for t.line = 0; ; t.line++ {
		source.read = 0
		t.cells, err = records.Read()
		switch _, malformed := errors.AsType[*csv.ParseError](err); {
		case source.err != nil: // A file that broke off looks malformed too.
			return source.err
		case malformed:
			return s3store.Damaged(key, err)
		case err != nil:
			return nil // The file has ended.
		case t.line == 0:
			continue
		}
		row, state := parse(t)
		if t.err != nil {
			return s3store.Damaged(key, t.err)
		}
		if state != "baseline" || s.Summary.OfActors {
			visit(row, state == "failed")
		}
	}
}

// recordLimit keeps a CSV reader from holding a record of any length. Its user sets read to 0 before each.
type recordLimit struct {
	source io.Reader
	read   int
	// err is the first error other than the end of the file.
	err error
}

func (r *recordLimit) Read(p []byte) (int, error) {
	const maxRecord = 256 << 10
	n, err := r.source.Read(p)
	if r.read += n; r.read > maxRecord {
		err = input.ErrLongName
	}
	if err != nil && err != io.EOF {
		r.err = err
	}
	return n, err
}

// table parses the current record of a result file. docs/reports.md has the columns.
type table struct {
	scenarios []ranking.Scenario
	line      int
	cells     []string
	err       error
}

func (t *table) text(column int) string {
	if column >= len(t.cells) {
		t.err = fmt.Errorf("line %d has no column %d", t.line+1, column+1)
		return ""
	}
	return t.cells[column]
}

// number is 0 for an empty cell.
func (t *table) number(column int) float64 {
	if t.text(column) == "" {
		return 0
	}
	x, err := strconv.ParseFloat(t.text(column), 64)
	if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
		t.err = fmt.Errorf("line %d has no number in column %d", t.line+1, column+1)
	}
	return x
}

func (t *table) rankingRow() (row ranking.Row, state string) {
	const name, stateColumn, mean, meanError, iterations, firstScenario, scenarioColumns = 1, 2, 5, 6, 9, 12, 5
	state = t.text(stateColumn)
	row = ranking.Row{
		Name: t.text(name), Eliminated: state == "eliminated", Iterations: int(t.number(iterations)),
		Mean: t.number(mean), Error: t.number(meanError), ErrorUnknown: t.text(meanError) == "",
	}
	if len(t.scenarios) == 0 {
		return row, state
	}
	each := make([]ranking.InScenario, len(t.scenarios))
	for i, scenario := range t.scenarios {
		at := firstScenario + i*scenarioColumns
		each[i] = ranking.InScenario{Scenario: scenario.Name, Mean: t.number(at), Error: t.number(at + 1), ErrorUnknown: t.text(at+1) == "", Iterations: int(t.number(at + 4))}
	}
	row.Scenarios = &each
	return row, state
}

// dataRow works out the number of samples from the two deviations, and with it an error that allows for few.
func (t *table) dataRow() (row ranking.Row, state string) {
	const name, mean, stdDev, meanStdDev = 0, 1, 4, 5
	row = ranking.Row{Name: t.text(name), Mean: t.number(mean), ErrorUnknown: true}
	if t.number(meanStdDev) > 0 {
		row.Iterations = int(min(math.Round(math.Pow(t.number(stdDev)/t.number(meanStdDev), 2)), math.MaxInt32))
	}
	if row.Iterations > 1 {
		row.Error, row.ErrorUnknown = stats.FromStdDev(row.Iterations, row.Mean, t.number(stdDev)).StudentError(), false
	}
	if t.line == 1 {
		state = "baseline"
	}
	return row, state
}
