package ranking

import "slices"

// StandInWarning is what the stand-in engine says of itself in every run.
const StandInWarning = "Warning: This is simc-standin, a stand-in for SimulationCraft. Its numbers are not real."

// RanOnStandIn is StandIn, also for a summary that was stored before it had that field.
func (s Summary) RanOnStandIn() bool {
	return s.StandIn || slices.Contains(s.Warnings, StandInWarning)
}
