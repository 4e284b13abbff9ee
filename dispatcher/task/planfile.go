package task

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/simfleet/simfleet/dispatcher/internal/bundles"
	"github.com/simfleet/simfleet/dispatcher/internal/race"
	"github.com/simfleet/simfleet/dispatcher/internal/strategy"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/support/format"
)

// A stored plan is the document that s3store.Save would write. But its tallies are
// one base64 string, 35 MB for a million sets, which a JSON library would hold several
// times over. So this file streams that string, a batch of tallies at a time.
const (
	talliesStart = `"tallies":"`
	// tallyBatch is a multiple of three, so its base64 has no padding and batches can be joined.
	tallyBatch = 3 * 512
	// tallyBatchText is the length of that base64: three tallies take 104 characters.
	tallyBatchText = tallyBatch / 3 * 104
)

// savePlan stores a plan under its hash, and returns that.
func (r *Runner) savePlan(ctx context.Context, id string, plan *strategy.Plan) (string, error) {
	spool, err := s3store.NewSpool(func(w io.Writer) error { return encodePlan(cancellableWriter{ctx, w}, plan) })
	if err != nil {
		return "", err
	}
	defer spool.Close()
	return spool.Hash, r.store.PutSpool(ctx, s3store.Sim(id).Plan(spool.Hash), spool)
}

func encodePlan(w io.Writer, plan *strategy.Plan) error {
	out := bufio.NewWriter(w) // It keeps its first error for Flush.
	_, _ = fmt.Fprintf(out, `{"format":%d,"data":{"rounds":%d,%s`, s3store.DocumentFormat, plan.Rounds, talliesStart)
	for batch := range slices.Chunk(plan.Tallies, tallyBatch) {
		quoted, err := batch.MarshalJSON()
		if err != nil {
			return err
		}
		_, _ = out.Write(quoted[1 : len(quoted)-1])
	}
	_ = out.WriteByte('"')
	encodeList(out, "sets", plan.Sets)
	encodeList(out, "iterations", plan.Iterations)
	encodeList(out, "finalists", plan.Finalists)
	if plan.Measured.Threads > 0 || plan.Measured.Scatter.Comparisons() > 0 {
		measured, err := json.Marshal(plan.Measured)
		if err != nil {
			return err
		}
		_, _ = fmt.Fprintf(out, `,"measured":%s`, measured)
	}
	if plan.Search != nil {
		_, _ = out.WriteString(`,"search":`)
		if err := json.MarshalWrite(out, plan.Search); err != nil {
			return err
		}
	}
	if plan.Scoring != nil {
		_, _ = out.WriteString(`,"scoring":`)
		if err := json.MarshalWrite(out, plan.Scoring); err != nil {
			return err
		}
	}
	_, _ = out.WriteString("}}")
	return out.Flush()
}

// encodeList writes one more member of an object, unless the list is empty.
func encodeList(out *bufio.Writer, key string, list []int) {
	separator := `,"` + key + `":[`
	for _, n := range list {
		_, _ = out.Write(strconv.AppendInt(append(out.AvailableBuffer(), separator...), int64(n), 10))
		separator = ","
	}
	if len(list) > 0 {
		_ = out.WriteByte(']')
	}
}

// loadPlan returns the whole plan of a sim's round. A first round has an empty one.
func (r *Runner) loadPlan(ctx context.Context, id string, round sim.Round, sets int) (*strategy.Plan, error) {
	if round.Plan == "" {
		return &strategy.Plan{}, nil
	}
	tallies := make(race.Tallies, 0, sets)
	plan, err := r.readPlan(ctx, id, round, func(batch race.Tallies) { tallies = append(tallies, batch...) })
	if err != nil {
		return nil, err
	}
	plan.Tallies = tallies
	return plan, nil
}

// readPlan hands the tallies of a round's plan to visit, and returns the rest of the plan.
func (r *Runner) readPlan(ctx context.Context, id string, round sim.Round, visit func(race.Tallies)) (*strategy.Plan, error) {
	key := s3store.Sim(id).Plan(round.Plan)
	// The plan is copied first, so that a broken connection is not taken for a damaged plan.
	spool, err := s3store.NewSpool(func(w io.Writer) error {
		return r.store.ReadVerified(ctx, key, round.Plan, math.MaxInt64, func(body io.Reader) error {
			_, err := io.Copy(w, body)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	defer spool.Close()
	plan, err := decodePlan(bundles.Cancellable(ctx, spool.Reader()), round.Pieces(), visit)
	return plan, bundles.AsDamage(ctx, key, err)
}

func decodePlan(source io.Reader, pieces int, visit func(race.Tallies)) (*strategy.Plan, error) {
	in := bufio.NewReaderSize(source, streamBufferSize)
	start, err := in.Peek(streamBufferSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	// The JSON library gets the document with an empty string for the tallies.
	var head []byte
	if at := bytes.Index(start, []byte(talliesStart)); at >= 0 {
		head = make([]byte, at+len(talliesStart))
		if _, err := io.ReadFull(in, head); err != nil {
			return nil, err
		}
		if err := decodeTallies(in, visit); err != nil {
			return nil, err
		}
	}
	plan := &strategy.Plan{Sets: make([]int, 0, pieces), Iterations: make([]int, 0, pieces)}
	document := struct {
		Format int            `json:"format"`
		Data   *strategy.Plan `json:"data"`
	}{Data: plan}
	if err := json.UnmarshalRead(io.MultiReader(bytes.NewReader(head), in), &document); err != nil {
		return nil, err
	}
	return plan, format.Check(document.Format, s3store.DocumentFormat)
}

// decodeTallies reads base64 up to its closing quote, which it leaves unread.
func decodeTallies(in *bufio.Reader, visit func(race.Tallies)) error {
	for {
		text, err := in.Peek(tallyBatchText)
		text, _, ended := bytes.Cut(text, []byte(`"`))
		if !ended && err != nil {
			return err
		}
		var batch race.Tallies
		if err := batch.UnmarshalJSON(fmt.Appendf(nil, `"%s"`, text)); err != nil {
			return err
		}
		visit(batch)
		if _, err := in.Discard(len(text)); err != nil || ended {
			return err
		}
	}
}
