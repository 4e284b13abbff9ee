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
	text := e.textReport(r)
	// An abort loses what SimC has buffered for stdout, which is the end of the text report or all of it.
	aborts := e.base.html != "" && e.base.fault == faultNoLocale && e.base.faultFires()
	if e.base.output == "" && !aborts {
		e.console.printf("%s\n", text)
	}
	data, err := e.encode(r)
	if err != nil {
		return err
	}
	if err := cmp.Or(writeFile(e.base.output, e.combatLog+text), writeFile(e.base.json, string(data))); err != nil {
		return err
	}
	if e.base.html == "" {
		return nil
	}
	if aborts {
		_ = writeFile(e.base.html, "") // SimC has opened the file by then.
		e.abortForLocale()
	}
	page := `<!DOCTYPE html><html><meta charset="utf-8"><title>Stand-in report</title><body><pre>` +
		html.EscapeString(Notice+"\n"+text) + "</pre></body></html>\n"
	return writeFile(e.base.html, page)
}

// writeFile does nothing if no path was given.
func writeFile(path, content string) error {
	if path != "" && os.WriteFile(path, []byte(content), 0o600) != nil {
		return simcErrorf("Unable to open output file '%s'.", path)
	}
	return nil
}

func (e *engine) textReport(r report) string {
	var b strings.Builder
	stats := r.Sim.Statistics
	awake := slices.DeleteFunc(slices.Clone(r.Sim.Players), func(p reportPlayer) bool { return p.CollectedData.DPS.Count == 0 })
	fmt.Fprintf(&b, "\nDPS Ranking:\n%7.0f 100.0%%  Raid\n", stats.RaidDPS.Mean)
	for _, p := range slices.SortedStableFunc(slices.Values(awake), func(x, y reportPlayer) int {
		return cmp.Compare(y.CollectedData.DPS.Mean, x.CollectedData.DPS.Mean)
	}) {
		mean := p.CollectedData.DPS.Mean
		fmt.Fprintf(&b, "%7.0f  %4.1f%%  %s\n", mean, 100*mean/max(stats.RaidDPS.Mean, 1), p.Name)
	}
	for i, p := range r.Sim.Players {
		dps := p.CollectedData.DPS
		if dps.Count == 0 {
			continue
		}
		halfWidth := confidenceEstimator * dps.MeanStdDev
		fmt.Fprintf(&b, "\nPlayer: %s %s\n  DPS=%v DPS-Error=%v/%.2f%%\n", p.Name, p.Specialization, dps.Mean, halfWidth, 100*halfWidth/max(dps.Mean, 1))
		if e.base.scaling.enabled {
			fmt.Fprintf(&b, "  Scale Factors:\n    Weights :%s\n", e.base.scaling.text(e.baseline[i], "%v"))
		}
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
	if e.base.scaling.enabled {
		width := 0
		for _, a := range e.base.actors {
			width = max(width, len(a.name))
		}
		b.WriteString("\nScale Factors:\n")
		for i, a := range e.base.actors {
			fmt.Fprintf(&b, "  %-*s%s\n", width, a.name, e.base.scaling.text(e.baseline[i], "%f"))
		}
	}
	return b.String()
}
