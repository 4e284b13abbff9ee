package leader

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/internal/strategy"
	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// services are the fakes of Consul, Nomad and S3 that one term's Leader calls.
// The methods run on the Leader's goroutines, and pass all work to the world.
type services struct{ l *term }

var errNoAnswer = errors.New("the answer was lost")

// exchange has the world serve a call, and waits for its reply.
func exchange[T any](ctx context.Context, l *term, name string, serve func(reply func(T, error))) (answer T, err error) {
	type response struct {
		answer T
		err    error
	}
	if ctx.Err() != nil {
		return answer, ctx.Err()
	}
	responses := make(chan response, 1)
	l.post(l.name(name), func() {
		serve(func(answer T, err error) {
			if !l.ended {
				responses <- response{answer, err}
			}
		})
	})
	select {
	case r := <-responses:
		return r.answer, r.err
	case <-ctx.Done():
		return answer, ctx.Err()
	}
}

// read is a call that changes nothing. What it returns is true at some moment during the call.
func read[T any](ctx context.Context, l *term, name string, look func() (T, error)) (T, error) {
	return exchange(ctx, l, name, func(reply func(T, error)) { respond(l, look, reply) })
}

func respond[T any](l *term, look func() (T, error), reply func(T, error)) {
	l.after(l.latency(), func() {
		answer, err := look()
		l.after(l.latency(), func() { reply(answer, err) })
	})
}

// watch is a blocking query: it waits for a change unless the index has passed after.
func watch[T any](ctx context.Context, l *term, t topic, after uint64, index func() uint64, look func() T) (T, uint64, error) {
	type seen struct {
		value T
		index uint64
	}
	answer, err := exchange(ctx, l, fmt.Sprint("watch ", t), func(reply func(seen, error)) {
		answer := func() { respond(l, func() (seen, error) { return seen{look(), index()}, nil }, reply) }
		if index() > after {
			answer()
		} else {
			l.watchers[t] = append(l.watchers[t], answer)
		}
	})
	return answer.value, answer.index, err
}

// write is a task's call. The term may end before or after its effect, the
// effect may outlive the term, and the answer may be lost, so that it is repeated.
func write[T any](ctx context.Context, l *term, name string, effect func() (T, error)) (T, error) {
	return exchange(ctx, l, name, func(reply func(T, error)) {
		l.nomad.arriving++
		l.after(l.latency(), func() {
			l.nomad.arriving--
			if l.crashes("crash before a task's effect") && !l.strikes("effect after the term", 0.5) {
				return
			}
			answer, err := effect()
			if !l.crashes("crash after a task's effect") && l.strikes("repeated task", l.odds.repeat) {
				err = errNoAnswer
			}
			l.after(l.latency(), func() { reply(answer, err) })
		})
	})
}

// do is write for a call without an answer.
func do(ctx context.Context, l *term, name string, effect func()) error {
	_, err := write(ctx, l, name, func() (struct{}, error) {
		effect()
		return struct{}{}, nil
	})
	return err
}

func (s services) Load(ctx context.Context) ([]*sim.Record, map[string]error, error) {
	records, err := read(ctx, s.l, "load", func() (records []*sim.Record, _ error) {
		for _, id := range slices.Sorted(maps.Keys(s.l.consul)) {
			records = append(records, s.l.stored(s.l.story(id)))
		}
		return records, nil
	})
	return records, nil, err
}

func (s services) Save(ctx context.Context, records []*sim.Record, deleted []string) error {
	s.l.nodesAside.Store(new(s.l.core.SetAside()))
	if len(records)+len(deleted) == 0 {
		return nil
	}
	_, err := read(ctx, s.l, "save", func() (struct{}, error) { return struct{}{}, s.l.save(records, deleted) })
	return err
}

// save writes a step record by record, as a large one is.
func (l *term) save(records []*sim.Record, deleted []string) error {
	if l != l.leader {
		l.seen["fenced write"]++
		return consulstore.ErrDeposed
	}
	for _, r := range records {
		if l.crashes("crash before a record") {
			return errNoAnswer
		}
		l.checkNewAttempts(r)
		data, err := json.Marshal(r)
		require.NoError(l.t, err)
		l.consul[r.ID] = data
		l.checkRecord(r, len(data))
	}
	for _, id := range deleted {
		if l.crashes("crash before a deletion") {
			return errNoAnswer
		}
		delete(l.consul, id)
	}
	l.crashes("crash after saving")
	return nil
}

func (s services) Check(ctx context.Context) error {
	_, err := read(ctx, s.l, "check", func() (struct{}, error) {
		if s.l != s.l.leader {
			return struct{}{}, consulstore.ErrDeposed
		}
		return struct{}{}, nil
	})
	return err
}

// The suspects are read and written at once, without the world. Which tasks share
// a write depends on the order of their goroutines, and must not affect the rest.
func (s services) Suspects(context.Context) (map[string]consulstore.Suspect, error) {
	return *s.l.suspectsInConsul.Load(), nil
}

func (s services) SaveSuspects(ctx context.Context, suspects map[string]consulstore.Suspect) error {
	if ctx.Err() != nil || s.l.deposed.Load() {
		return consulstore.ErrDeposed
	}
	s.l.suspectsInConsul.Store(&suspects)
	return nil
}

func (s services) Settings(ctx context.Context, after uint64) (consulstore.Settings, uint64, error) {
	w := s.l.world
	return watch(ctx, s.l, settingsChanged, after, func() uint64 { return w.settingsIndex },
		func() consulstore.Settings { return consulstore.Settings{Text: w.settingsText} })
}

func (s services) ChunkJobs(ctx context.Context, _ uint64) ([]sim.Job, uint64, error) {
	l := s.l
	jobs, err := exchange(ctx, l, "list", func(reply func([]sim.Job, error)) {
		l.after(l.within(l.nomad.pause()), func() { respond(l, func() ([]sim.Job, error) { return l.list(), nil }, reply) })
	})
	return jobs, 0, err
}

func (s services) Pool(ctx context.Context, after uint64) (sim.Pool, uint64, error) {
	n := &s.l.nomad
	return watch(ctx, s.l, poolChanged, after, func() uint64 { return n.poolIndex },
		func() sim.Pool {
			pool := sim.Pool{Slots: len(n.nodes), Cores: 4}
			for _, node := range n.nodes {
				pool.NodeIDs = append(pool.NodeIDs, node.id)
			}
			return pool
		})
}

func (s services) NodeOf(ctx context.Context, jobID string) (sim.Node, error) {
	return read(ctx, s.l, "node of "+jobID, func() (sim.Node, error) {
		for _, j := range s.l.nomad.jobs {
			if j.ID == jobID && len(j.placed) == 1 {
				return sim.Node{ID: j.placed[0].id, Name: j.placed[0].id}, nil
			}
		}
		return sim.Node{}, nil
	})
}

func (s services) StoppedFollowers(ctx context.Context, after uint64) ([]string, uint64, error) {
	n := &s.l.nomad
	return watch(ctx, s.l, followersChanged, after, func() uint64 { return uint64(len(n.stoppedFollowers)) },
		func() []string { return slices.Clone(n.stoppedFollowers) })
}

func (services) AwaitEnd(context.Context, string) {}

func (s services) Purge(ctx context.Context, jobID string) error {
	return do(ctx, s.l, "purge "+jobID, func() { s.l.purge(jobID) })
}

func (s services) Archived(ctx context.Context, id string) (*sim.Record, error) {
	return read(ctx, s.l, "archived "+id, func() (*sim.Record, error) {
		if record := s.l.archived(s.l.story(id)); record != nil {
			return record.Clone(), nil
		}
		return nil, s3store.ErrMissing
	})
}

// readInput fails while a sim's input is lost.
func (w *world) readInput(id string) error {
	if w.story(id).inputLost {
		return s3store.ErrMissing
	}
	return nil
}

func (s services) Dispatch(ctx context.Context, t schedule.Dispatch, _ settings.Settings, _ []string) (string, error) {
	l := s.l
	return write(ctx, l, "dispatch "+t.Attempt.String(), func() (string, error) {
		l.checkDispatch(t)
		if err := l.readInput(t.Attempt.Sim); err != nil {
			// An earlier try may have made a job. The leader learns of it from the next listing.
			for _, j := range l.nomad.jobs {
				if j.Attempt == t.Attempt {
					j.sender = nil
				}
			}
			return "", err
		}
		return l.dispatch(t.Order, l), nil
	})
}

// Collect pins an attempt's upload: it copies it to where no later one can change it.
func (s services) Collect(ctx context.Context, t schedule.Collect) (*schedule.Outcome, error) {
	l := s.l
	return write(ctx, l, "collect "+t.Attempt.String(), func() (*schedule.Outcome, error) {
		drop := l.s3.drops[t.Attempt]
		if drop == nil || drop.truncated {
			return nil, nil
		}
		if drop.byBadNode && l.lackedGoodNode(l.story(t.Attempt.Sim)) {
			l.story(t.Attempt.Sim).excused = true
		}
		outcome := drop.Outcome
		outcome.Bundle = put(l.s3.bundles, drop)
		return &outcome, l.readInput(t.Attempt.Sim)
	})
}

func (s services) Tidy(ctx context.Context, a sim.Attempt) error {
	return do(ctx, s.l, "tidy "+a.String(), func() { delete(s.l.s3.drops, a) })
}

func (s services) Seal(ctx context.Context, r *sim.Record) (string, error) {
	return write(ctx, s.l, "seal "+r.ID, func() (string, error) {
		s.l.seen["page"]++
		return put(s.l.s3.pages, r.Journal), nil
	})
}

func (s services) Plan(ctx context.Context, r *sim.Record) (sim.Round, *sim.Baseline, error) {
	next, err := write(ctx, s.l, "plan "+r.ID, func() (next strategy.Step, _ error) {
		next.Round, next.Baseline = s.l.plan(r)
		return next, s.l.readInput(r.ID)
	})
	return next.Round, next.Baseline, err
}

// Merge takes the sim's mergeTime, and ends as its mergeFault says.
func (s services) Merge(ctx context.Context, r *sim.Record) (string, error) {
	l := s.l
	story, err := exchange(ctx, l, "begin to merge "+r.ID, func(reply func(*story, error)) {
		story := l.story(r.ID)
		l.after(story.mergeTime, func() {
			if ctx.Err() == nil && story.mergeFault == killsTheLeader && l == l.leader {
				l.seen["merge kills the leader"]++
				l.killLeader()
			}
			reply(story, nil)
		})
	})
	if err != nil {
		return "", err
	}
	if story.mergeFault != noMergeFault {
		panic("index out of range")
	}
	return write(ctx, l, "merge "+r.ID, func() (string, error) {
		l.checkWhole(r)
		return "result", l.readInput(r.ID)
	})
}

func (s services) Archive(ctx context.Context, r *sim.Record) error {
	w := s.l.world
	return do(ctx, s.l, "archive "+r.ID, func() {
		w.checkEnding(r)
		if w.s3.archive[r.ID] == nil {
			w.s3.archive[r.ID] = map[int]*sim.Record{}
		}
		w.s3.archive[r.ID][r.Life] = r
	})
}

func (services) SimStarted(*sim.Record) {}
func (services) SimEnded(*sim.Record)   {}

func (services) PoolChanged([]string)                            {}
func (services) AttemptReported(sim.Attempt, string)             {}
func (services) AttemptCollected(sim.Attempt, *schedule.Outcome) {}
