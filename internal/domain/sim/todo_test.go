package sim_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

func TestRequeuedWorkGoesFirstExceptForAWaitingBaseline(t *testing.T) {
	piece := func(p int) sim.Work { return sim.Work{Span: sim.SpanOf(p)} }
	baseline := sim.Work{Baseline: &sim.Baseline{Units: 1}}
	r := sim.Record{Todo: []sim.Work{baseline, piece(9)}}

	r.Requeue(piece(1), sim.Work{}, piece(2))

	assert.Equal(t, []sim.Work{baseline, piece(1), piece(2), piece(9)}, r.Todo)
}
