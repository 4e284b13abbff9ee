// Package httpapi is the dispatcher's HTTP API, as the leader answers it. It
// checks who is calling, turns requests into the leader's commands, and answers
// reads from the leader's snapshot and from S3. It never touches the scheduler.
//
// New lists the routes. A sim is admitted in submit.go.
package httpapi

import (
	"context"
	"net/http"

	"github.com/hashicorp/go-hclog"

	"github.com/simfleet/simfleet/dispatcher/intake"
	"github.com/simfleet/simfleet/dispatcher/internal/access"
	"github.com/simfleet/simfleet/dispatcher/internal/diff"
	"github.com/simfleet/simfleet/dispatcher/internal/engines"
	"github.com/simfleet/simfleet/dispatcher/internal/expiry"
	"github.com/simfleet/simfleet/dispatcher/internal/forecaster"
	"github.com/simfleet/simfleet/dispatcher/internal/health"
	"github.com/simfleet/simfleet/dispatcher/internal/leader"
	"github.com/simfleet/simfleet/dispatcher/internal/usage"
	"github.com/simfleet/simfleet/dispatcher/task"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/input"
)

// Leader is what the API needs of the leader's loop. leader.Leader implements it, and describes the methods.
type Leader interface {
	// These read the snapshot, and never wait for the loop.
	Find(ctx context.Context, id string) (leader.Sim, error)
	LiveSims() leader.List
	Slots() int
	Settings() settings.Settings

	// These are commands, which return once their effect is stored.
	LockID(id string) (unlock func())
	CheckLimits(ctx context.Context, record *sim.Record) error
	Admit(ctx context.Context, record *sim.Record, follower string) error
	Follow(ctx context.Context, id, jobID string) error
	Cancel(ctx context.Context, id string) error
	Reconfigure(ctx context.Context) error
	RecordProgress(ctx context.Context, a sim.Attempt, p api.Progress) (stop bool, err error)
}

// Results gives access to what chunks upload, and takes new inputs. task.Runner implements it.
type Results interface {
	Drop(ctx context.Context, a sim.Attempt) (api.Drop, error)
	Downloads(ctx context.Context, a sim.Attempt, engine sim.Engine) (api.Downloads, error)
	NewBoard() *task.Board
	diff.Searches
	KeepInput(record *sim.Record, in *input.Input)
}

// Config is all that the API works with.
type Config struct {
	// PublicURL is the one by which users reach the cluster, or empty.
	PublicURL string
	// Advertise is this replica's URL.
	Advertise string
	Leader    Leader
	// Outlook returns the latest forecast, or nil before the first.
	Outlook func() *forecaster.Outlook
	Intake  *intake.Intake
	Engines *engines.Registry
	Results Results
	Sweeper *expiry.Sweeper
	Usage   *usage.Ledger
	Store   *s3store.Store
	Consul  *consulstore.Store
	Nomad   *nomadclient.Client
	// Gate is nil if Nomad has no ACLs.
	Gate   *access.Gate
	Health *health.Tracker
	// Outages returns the services that this replica has not reached for some time.
	Outages func() consulstore.Outages
	Log     hclog.Logger

	Webhooks Webhooks
}

type handlers struct {
	Config
	boards *boards
	lists  *lists
}

// New returns the API for one term, which lasts until ctx ends.
func New(ctx context.Context, cfg Config) http.Handler {
	// These routes need no Nomad token. The first two have a secret of their own,
	// and the others show no more than the metrics do, or a public key.
	const (
		progressRoute = "POST /v1/attempts/{attempt}/progress"
		sharedRoute   = "GET /v1/shared/{id}/{key}/{name}"
		queueRoute    = "GET /v1/queue"
		healthRoute   = "GET /v1/health"
		keyRoute      = "GET /v1/webhook-key"
	)
	h := &handlers{Config: cfg, lists: newLists(), boards: newBoards(ctx, cfg.Results)}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/sims", answerJSON(h.submit))
	mux.Handle("GET /v1/sims", http.HandlerFunc(h.listSims))
	mux.Handle("GET /v1/sims/{id}", answerJSON(h.status))
	mux.Handle("DELETE /v1/sims/{id}", answerJSON(h.deleteSim))
	mux.Handle("POST /v1/sims/{id}/cancel", answerJSON(h.cancel))
	mux.Handle("POST /v1/sims/{id}/retry", answerJSON(h.retry))
	mux.Handle("GET /v1/sims/{id}/files/{name}", answerFile(h.resultFile))
	mux.Handle("GET /v1/sims/{id}/chunks/{chunk}/{name}", answerFile(h.chunkFile))
	mux.Handle("GET /v1/sims/{id}/log", answerFile(h.simLog))
	mux.Handle("GET /v1/sims/{id}/leaders", answerJSON(h.rankingSoFar))
	mux.Handle("GET /v1/sims/{id}/diff/{other}", answerJSON(h.diffWith(diff.New(cfg.Store, cfg.Results))))
	mux.Handle("GET /v1/sims/{id}/tail", answerJSON(h.tail))
	mux.Handle("GET /v1/sims/{id}/notices", answerJSON(h.notices))
	mux.Handle("POST /v1/sims/{id}/share", answerJSON(h.share))
	mux.Handle("DELETE /v1/sims/{id}/share", answerJSON(h.revoke))
	mux.Handle(sharedRoute, answerFile(h.sharedFile))
	mux.Handle("POST /v1/uploads", answerJSON(h.upload))
	mux.Handle("POST /v1/gear", answerJSON(h.listGear))
	mux.Handle(progressRoute, answerJSON(h.progress))
	mux.Handle(queueRoute, answerJSON(h.showQueue))
	mux.Handle("GET /v1/queue/users", answerJSON(h.showUsers))
	mux.Handle("GET /v1/usage", answerJSON(h.showUsage))
	mux.Handle("GET /v1/engines", answerJSON(h.listEngines))
	mux.Handle("PUT /v1/engines/{name}", answerJSON(h.addEngine))
	mux.Handle("GET /v1/engines/{name}/addition", answerJSON(h.showAddition))
	mux.Handle("DELETE /v1/engines/{name}", answerJSON(h.removeEngine))
	mux.Handle("PUT /v1/default-engine", answerJSON(h.setDefaultEngine))
	mux.Handle("GET /v1/settings", answerJSON(h.showSettings))
	mux.Handle("PUT /v1/settings", answerJSON(h.replaceSettings))
	mux.Handle("PUT /v1/settings/{key}", answerJSON(h.changeSetting))
	mux.Handle(keyRoute, answerJSON(h.showWebhookKey))
	mux.Handle(healthRoute, answerJSON(h.showHealth))
	return explainBadLinks(h.authenticate(mux, progressRoute, sharedRoute, queueRoute, healthRoute, keyRoute))
}
