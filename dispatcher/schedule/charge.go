package schedule

import (
	"math"
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/sizing"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// minCorrection is the least change, in seconds, for which the charge of a running
// attempt is corrected. It saves reordering the queue at every progress report.
const minCorrection = 2.0

// charge bills a new attempt to its sim's fair share. The expected seconds may be
// far off, so at most one chunk duration is paid in advance.
func (s *Scheduler) charge(a *attempt, expected float64) {
	a.charged = min(expected, s.settings.ChunkDuration.Seconds()) + sizing.Turnaround
	s.queue.Charge(a.sim.entry, a.charged)
}

// correctCharge brings a running attempt's charge in line with its progress.
func (s *Scheduler) correctCharge(a *attempt, now time.Time) {
	held := now.Sub(a.progress.Placed).Seconds()
	expected := min(held+a.progress.Remaining(a.charged, now), s.settings.ChunkDuration.Seconds())
	if due := max(held, expected) + sizing.Turnaround; math.Abs(due-a.charged) >= minCorrection {
		s.queue.Correct(a.sim.entry, due-a.charged)
		a.charged = due
	}
}

// settleCharge makes the charge of an attempt that has been removed equal to the
// time for which it held a slot. If its worker never made contact, the estimate stands.
func (s *Scheduler) settleCharge(a *attempt) {
	switch st, p := a.sim, &a.progress; {
	case a.phase == sim.JobPending && len(st.attempts) == 0:
		s.queue.ReturnTurn(st.entry, a.charged)
	case a.phase == sim.JobPending:
		s.queue.Correct(st.entry, -a.charged)
	case !p.Placed.IsZero() && p.LastContact.After(p.Placed):
		s.queue.Correct(st.entry, p.LastContact.Sub(p.Placed).Seconds()+sizing.Turnaround-a.charged)
	}
}
