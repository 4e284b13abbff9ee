package input

import "github.com/simfleet/simfleet/internal/domain/sim"

// Study returns what the base asks SimC to work out. One that asks for both counts as stat weights.
func (in *Input) Study() sim.Study {
	switch {
	case in.facts.stated.scaleFactors:
		return sim.StatWeights
	case in.facts.dpsPlot || in.facts.reforgePlot:
		return sim.Plot
	}
	return ""
}
