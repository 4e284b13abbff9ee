package input

import "bytes"

// plotPrefixes start the options of SimC's two kinds of plot.
var plotPrefixes = [...]string{"dps_plot_", "reforge_plot_"}

// notePlotPrecision takes in an option if it gives a plot its own iterations or target_error.
func (f *baseFacts) notePlotPrecision(name, value []byte) {
	for i, prefix := range plotPrefixes {
		if option, ok := bytes.CutPrefix(name, []byte(prefix)); ok && isPrecision(option) {
			f.plotPrecision[i].set(option, value) // SimC refuses what does not parse
		}
	}
}

// PlotIterations is the most iterations that the input asks for at each point of a
// plot, or 0 if its plots follow the base's precision.
func (in *Input) PlotIterations() (most int) {
	for i, plotted := range [...]bool{in.facts.dpsPlot, in.facts.reforgePlot} {
		if plotted {
			most = max(most, in.facts.plotPrecision[i].Iterations)
		}
	}
	return most
}

// partOptions follow the base in a chunk that is a part of the baseline, and override the user's.
func (in *Input) partOptions(part func(whole Precision) Precision) []byte {
	// With the user's seed, every part would repeat the same samples. 0 has SimC pick one.
	out := []byte("seed=0\n")
	for i, prefix := range plotPrefixes {
		whole := in.facts.plotPrecision[i].Precision
		if whole.Iterations > 0 {
			out = appendIterations(append(out, prefix...), part(whole).Iterations)
		}
		if whole.TargetError > 0 {
			out = appendTargetError(append(out, prefix...), part(whole).TargetError)
		}
	}
	return out
}
