package standin

import (
	"cmp"
	"fmt"
	"html"
	"os"
	"slices"
	"strings"
)

func (e *engine) printBanner() {
	s := e.base.settings
	e.console.printf("SimulationCraft %s for no game at all (git build %[1]s %s, no-networking)\n\n", version, s.build)
	e.console.printf("Simulating... ( iterations=%d, threads=%d, target_error=%.3f, max_time=%.0f, vary_combat_length=%.2f, optimal_raid=1, fight_style=%s )\n\n",
		s.iterations, s.threads, s.targetError, s.maxTime, s.varyLength, s.fightStyle)
}

// writeReports writes the text report, to stdout unless output= names a file, and those that were asked for.
func (e *engine) writeReports() error {
	e.console.printf("\nGenerating reports...\n")
	r := e.report()
	text := textReport(r)
	if e.base.output == "" {
		e.console.printf("%s\n", text)
	}
	data, err := e.encode(r)
	if err != nil {
		return err
	}
	page := `<!doctype html><meta charset="utf-8"><pre>` + html.EscapeString(Notice+"\n"+text) + "</pre>\n"
	for path, content := range map[string]string{e.base.output: text, e.base.json: string(data), e.base.html: page} {
		if path == "" {
			continue
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			return simcErrorf("Unable to open output file '%s'.", path)
		}
	}
	return nil
}

func textReport(r report) string {
	var b strings.Builder
	stats := r.Sim.Statistics
	fmt.Fprintf(&b, "\nDPS Ranking:\n%7.0f 100.0%%  Raid\n", stats.RaidDPS.Mean)
	for _, p := range r.Sim.Players {
		mean := p.CollectedData.DPS.Mean
		fmt.Fprintf(&b, "%7.0f  %4.1f%%  %s\n", mean, 100*mean/max(stats.RaidDPS.Mean, 1), p.Name)
	}
	for _, p := range r.Sim.Players {
		dps := p.CollectedData.DPS
		halfWidth := confidenceEstimator * dps.MeanStdDev
		fmt.Fprintf(&b, "\nPlayer: %s %s\n  DPS=%v DPS-Error=%v/%.2f%%\n", p.Name, p.Specialization, dps.Mean, halfWidth, 100*halfWidth/max(dps.Mean, 1))
	}
	if sets := r.Sim.Sets; sets != nil {
		fmt.Fprintf(&b, "\n\nProfilesets (median %s):\n", sets.Metric)
		ranked := slices.SortedFunc(slices.Values(sets.Results), func(x, y reportSet) int {
			return cmp.Or(cmp.Compare(y.Median, x.Median), cmp.Compare(x.Name, y.Name))
		})
		for _, s := range ranked {
			fmt.Fprintf(&b, "    %10.3f : %s\n", s.Median, s.Name)
		}
	}
	fmt.Fprintf(&b, "\n\nBaseline Performance:\n  Iterations    = %d\n  TotalEvents   = %d\n  CpuSeconds    = %v\n  WallSeconds   = %v\n",
		r.Sim.Options.Iterations, stats.Events, stats.CPUSeconds, stats.WallSeconds)
	return b.String()
}
