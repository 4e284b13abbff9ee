package reuse

import (
	"bufio"
	"cmp"
	"context"
	"encoding/hex"
	"io"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/simfleet/simfleet/dispatcher/internal/panics"
	"github.com/simfleet/simfleet/dispatcher/internal/strategy"
	"github.com/simfleet/simfleet/internal/domain/choice"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/samples"
)

const maxWarnings, maxWarningBytes = 200, 1000

// Leaves reports whether a sim leaves samples. It does so whether or not it reuses any.
func Leaves(record *sim.Record, in *input.Input) bool {
	return record.Engine.Pinned() && record.Tally.Chunks > 0 && strategy.SpecOf(record, in).SharingObstacle() == ""
}

// Own is what a sim has measured itself.
type Own struct {
	Sets *samples.Collection
	// WholeBaseline says that the sim has reused no run of the baseline.
	WholeBaseline bool
	baselines     []Baseline
	warnings      []string
}

// AddBaseline takes in a run of the baseline.
func (o *Own) AddBaseline(b Baseline) {
	if len(o.baselines) < maxBaselines {
		o.baselines = append(o.baselines, b)
	}
}

// AddWarnings takes in SimC's warnings about a chunk.
func (o *Own) AddWarnings(warnings []string) { o.warnings = addWarnings(o.warnings, warnings) }

// addWarnings adds those that are new to a list, as far as there is room.
func addWarnings(list, warnings []string) []string {
	for _, warning := range warnings {
		if len(list) < maxWarnings && len(warning) <= maxWarningBytes && !slices.Contains(list, warning) {
			list = append(list, strings.Clone(warning))
		}
	}
	return list
}

// Write writes the file that a sim leaves. in must have all the sets that the sim has come to have.
func (o *Own) Write(w io.Writer, record *sim.Record, in *input.Input) error {
	h := header{
		notes:     notes{Scatter: o.Sets.Scatter, MetricTitle: o.Sets.MetricTitle, Warnings: o.warnings},
		Precision: strategy.SpecOf(record, in).Precision(), Baselines: o.baselines, WholeBaseline: o.WholeBaseline,
	}
	var choiceKeys [][]input.Key
	if in.Space() != nil {
		h.Space, h.Top, choiceKeys = in.SpaceKey(), record.Options.Top, in.ChoiceKeys()
	}
	out := bufio.NewWriterSize(w, bufferBytes)
	if err := writeLine(out, headerLabel, &h); err != nil {
		return err
	}
	err := o.Sets.Each(func(set int, runs []samples.Run) error {
		var line setLine
		for _, run := range runs {
			if stored := run.Result.Stored(); len(stored.Entry) <= maxEntryBytes {
				line.Runs = append(line.Runs, storedRun{Purpose: run.Purpose, Effective: run.Effective, StoredSet: stored})
			}
		}
		if choiceKeys != nil {
			_, line.Contender = slices.BinarySearch(o.Sets.Contenders, set)
			for group, pick := range in.Combination(set) {
				if pick != choice.None {
					line.Choices = append(line.Choices, choiceKeys[group][pick])
				}
			}
		}
		key := in.SetKey(set)
		return writeLine(out, hex.EncodeToString(key[:]), &line)
	})
	return cmp.Or(err, out.Flush(), in.Err())
}

// Offer stores the file that Own.Write wrote, and offers it to the sim's family. It can be repeated.
// The offer counts once the sim's record is archived, so the order of the two writes does not matter.
func Offer(ctx context.Context, store *s3store.Store, record *sim.Record, in *input.Input, file *s3store.Spool) error {
	name := family(record, in)
	if err := in.Err(); err != nil {
		return err
	}
	offer := s3store.Offer{Sim: record.ID, Submitted: record.Submitted, Hash: file.Hash, Size: file.Reader().Size()}
	var writes errgroup.Group
	writes.Go(panics.Guard(func() error { return store.PutSpool(ctx, s3store.Sim(record.ID).Samples(file.Hash), file) }))
	writes.Go(panics.Guard(func() error { return store.PutOffer(ctx, name, offer) }))
	return writes.Wait()
}
