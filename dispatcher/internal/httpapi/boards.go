package httpapi

import (
	"context"
	"sync"

	"github.com/simfleet/simfleet/dispatcher/internal/leader"
	"github.com/simfleet/simfleet/dispatcher/task"
)

// boards has a task.Board for each live sim whose ranking someone has asked for.
type boards struct {
	results Results
	// termOver is closed when this replica stops leading.
	termOver <-chan struct{}

	mu sync.Mutex
	// bySim is keyed by leader.Sim.Archived and not by the sim's ID. A retry may
	// start the journal over, and gets a new channel and so a new board.
	bySim map[<-chan struct{}]*task.Board
}

func newBoards(term context.Context, results Results) *boards {
	return &boards{results: results, termOver: term.Done(), bySim: map[<-chan struct{}]*task.Board{}}
}

// of returns a live sim's board, which is kept until the sim or the term ends.
func (b *boards) of(live leader.Sim) *task.Board {
	b.mu.Lock()
	defer b.mu.Unlock()
	key := live.Archived
	if b.bySim[key] == nil {
		b.bySim[key] = b.results.NewBoard()
		go b.removeWhenArchived(key)
	}
	return b.bySim[key]
}

func (b *boards) removeWhenArchived(archived <-chan struct{}) {
	select {
	case <-archived:
	case <-b.termOver:
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.bySim, archived)
}
