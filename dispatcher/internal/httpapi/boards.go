package httpapi

import (
	"context"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/simfleet/simfleet/dispatcher/internal/leader"
	"github.com/simfleet/simfleet/dispatcher/task"
)

// maxBoards bounds the boards' memory to about 20 MB, since each keeps its sets on disk
// if they take more than 16 KB. A board that is dropped reads its sim's journal again.
const maxBoards = 1024

// boards has a task.Board for the live sims whose rankings were asked for most recently.
type boards struct {
	results Results
	// term ends when this replica stops leading.
	term context.Context

	mu sync.Mutex
	// bySim is keyed by leader.Sim.Archived and not by the sim's ID. A retry may
	// start the journal over, and gets a new channel and so a new board.
	bySim *lru.Cache[<-chan struct{}, cachedBoard]
}

type cachedBoard struct {
	*task.Board
	// stopWatching ends the goroutine that waits for the sim's end.
	stopWatching context.CancelFunc
}

func newBoards(term context.Context, results Results) *boards {
	// This fails only for a size below 1.
	bySim, _ := lru.NewWithEvict(maxBoards, func(_ <-chan struct{}, dropped cachedBoard) { dropped.stopWatching() })
	return &boards{results: results, term: term, bySim: bySim}
}

// of returns a live sim's board, which is kept at most until the sim or the term ends.
func (b *boards) of(live leader.Sim) *task.Board {
	b.mu.Lock()
	defer b.mu.Unlock()
	board, cached := b.bySim.Get(live.Archived)
	if !cached {
		watching, stop := context.WithCancel(b.term)
		board = cachedBoard{Board: b.results.NewBoard(), stopWatching: stop}
		b.bySim.Add(live.Archived, board)
		go b.removeWhenArchived(watching, live.Archived)
	}
	return board.Board
}

func (b *boards) removeWhenArchived(watching context.Context, archived <-chan struct{}) {
	select {
	case <-archived:
		b.bySim.Remove(archived)
	case <-watching.Done():
		if b.term.Err() != nil {
			b.bySim.Remove(archived)
		}
	}
}
