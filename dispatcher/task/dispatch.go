package task

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/strategy"
	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/input"
)

// Token is what proves that progress comes from the worker of an attempt.
func Token(secret string, a sim.Attempt) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(a.String()))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// Dispatch stores a chunk's input and hands Nomad a ticket for it, which sends
// progress to the given dispatchers. It returns the job's ID.
func (r *Runner) Dispatch(ctx context.Context, t schedule.Dispatch, cfg settings.Settings, dispatchers []string) (string, error) {
	in, chunk, err := r.chunk(ctx, t.Order)
	if err != nil {
		return "", err
	}
	text, err := s3store.NewSpool(func(w io.Writer) error { return in.RenderTo(w, chunk) })
	if err != nil {
		return "", err
	}
	defer text.Close()
	key := s3store.Sim(t.Attempt.Sim).ChunkInput(t.Attempt.Chunk)
	if err := r.store.PutSpool(ctx, key, text); err != nil {
		return "", err
	}
	ticket := api.Ticket{
		Format: api.TicketFormat, Attempt: t.Attempt.String(), InputHash: text.Hash,
		Dispatchers: dispatchers, Token: Token(t.Secret, t.Attempt),
		Sets: len(chunk.Pieces), ExtraRuns: max(len(chunk.Pieces)-t.Work.Span.Len(), 0), Parallel: t.Parallel, Threads: t.Threads,
		Stall: stallTimeout(cfg.StallTimeout, t.Order, in, chunk), LogLimit: cfg.MaxLogKB << 10,
	}
	askForEngineFiles(&ticket, in, chunk)
	if err := in.Err(); err != nil {
		return "", err
	}
	downloads, err := r.Downloads(ctx, t.Attempt, t.Engine)
	if err != nil {
		return "", err
	}
	ticket.InputURL = downloads.InputURL
	if ticket.Drop, err = r.Drop(ctx, t.Attempt); err != nil {
		return "", err
	}
	if e := t.Engine; e.Pinned() {
		ticket.Format, ticket.Engine = api.PinnedTicketFormat, &api.TicketEngine{Hash: e.Hash, Platform: e.Platform, URL: downloads.EngineURL}
	}
	payload, err := json.Marshal(ticket)
	if err != nil {
		return "", err
	}
	return r.nomad.Dispatch(ctx, t.Attempt, payload, t.Urgent)
}

// Downloads returns new presigned URLs from which a worker can fetch an attempt's input, and its engine if that is pinned.
func (r *Runner) Downloads(ctx context.Context, a sim.Attempt, engine sim.Engine) (urls api.Downloads, err error) {
	urls.InputURL, err = r.store.URLToGet(ctx, s3store.Sim(a.Sim).ChunkInput(a.Chunk), schedule.TicketLife)
	if err == nil && engine.Pinned() {
		urls.EngineURL, err = r.store.URLToGet(ctx, s3store.Build(engine.Hash).Program(), schedule.TicketLife)
	}
	return urls, err
}

// Drop returns a new presigned URL to which a worker can upload an attempt's result.
func (r *Runner) Drop(ctx context.Context, a sim.Attempt) (api.Drop, error) {
	url, expires, err := r.store.ExpiringURLToPut(ctx, s3store.Sim(a.Sim).Drop(a), schedule.TicketLife)
	return api.Drop{URL: url, RenewAfter: time.Now().Add(time.Until(expires) / 2)}, err
}

// stallTimeout is how long SimC may make no progress before the worker takes it
// for hung. Without a target error SimC prints progress once per hundredth of a
// run, so a long run gets more time. So does work that was taken for hung before.
func stallTimeout(base time.Duration, o schedule.Order, in *input.Input, c input.Chunk) time.Duration {
	const longRun = 100_000
	factor := 1
	note := func(p input.Precision) {
		if p.TargetError == 0 {
			factor = max(factor, p.Iterations/longRun)
		}
	}
	note(strategy.Spec{Input: in, Options: o.Options}.Precision())
	if c.Baseline || len(c.Actors) > 0 {
		note(c.Precision)
	}
	for precision := range in.Precisions(c) {
		note(precision)
	}
	return base * time.Duration(factor*min(max(o.Work.Strikes, 1), 2))
}
