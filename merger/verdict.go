package merger

import (
	"cmp"
	"fmt"
	"math"

	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/simc/report"
)

const (
	// contenderWidth is how many errors of the gap a set may be behind the best, and still have had a chance to be first.
	contenderWidth = 2
	// shortfall is the multiple of the target error above which an error has missed it. Errors are estimates
	// themselves, and the merger's differ a little from those by which SimC or a race stopped.
	shortfall = 1.15
)

// finishers sums up the sets that ran to the end, for the verdict and for the warning about the target error.
type finishers struct {
	count int
	best  rankedSet
	// contenders counts those that are about as good as the best.
	contenders int
	// short counts those that missed the target error, and worstError is the largest of their errors, in percent.
	short      int
	worstError float64
}

// addFinisher takes in the sets in the order of the ranking. behind says how far one is behind the best, and the error of that.
func (r *Result) addFinisher(row ranking.Row, behind, behindError float64) {
	f := &r.finishers
	f.count++
	if behind <= contenderWidth*behindError {
		f.contenders++
	}
	if percent, short := r.missesTarget(row); short {
		f.short, f.worstError = f.short+1, max(f.worstError, percent)
	}
}

// decide gives a summary its verdict, if there is anything to choose from.
func (r *Result) decide(s *ranking.Summary) {
	if r.ranking.records == 0 || r.ofActors() && r.ranking.records == 1 || r.unmeasuredActorsLead() {
		return
	}
	if r.sim.Search != nil && r.finishers.best.index == 0 { // Any gain of the base over the baseline is luck.
		s.Verdict, s.KeepBaseline = "Keep what you have: the search found nothing better.", true
		return
	}
	best := r.row(r.finishers.best, s.Baseline)
	best.Name = truncate(best.Name)
	s.Decide(best, r.finishers.contenders)
}

// unmeasuredActorsLead reports whether some actors rank first only because their metric is missing, and so reads 0.
func (r *Result) unmeasuredActorsLead() bool {
	return r.ofActors() && report.LowerIsBetter(r.sim.Metric) && r.baseline.Report.Lacks(r.sim.Metric)
}

// metricNotices warn of what SimC's figures in the sim's metric do not mean.
func (r *Result) metricNotices() (notices []string) {
	if r.sim.Metric == "deaths" {
		notices = append(notices, "SimC's deaths is not a count: it is the mean second of the fight at which the actor died, and 0 if it never did. "+
			"So 0 is best, but the order and the gains of the other figures do not say who is safer.")
	}
	if cmp.Or(r.actors, r).unmeasuredActorsLead() {
		notices = append(notices, fmt.Sprintf("SimC reports %s only for tanks. The other actors show 0, which is no measurement.", r.sim.Metric))
	}
	return notices
}

// missesTarget returns a row's error in percent of its mean, and whether that is clearly above the sim's target error.
func (r *Result) missesTarget(row ranking.Row) (percent float64, short bool) {
	if r.sim.TargetError == 0 || row.Mean == 0 {
		return 0, false
	}
	percent = 100 * row.Error / math.Abs(row.Mean)
	return percent, row.ErrorUnknown || percent > shortfall*r.sim.TargetError
}

// shortfallNotice says so if the baseline, or a set that ran to the end, has not reached the target error.
func (r *Result) shortfallNotice() []string {
	f, who := r.finishers, ""
	if f.short > 0 {
		who = fmt.Sprintf("%d of the %d %ss that ran to the end", f.short, f.count, ranking.Noun(r.ofActors()))
		if f.count == 1 {
			who = "the best " + ranking.Noun(r.ofActors())
		}
	}
	if base := r.baselineRow(); base != nil && !r.ofActors() {
		if percent, short := r.missesTarget(*base); short {
			if f.worstError = max(f.worstError, percent); who != "" {
				who = " and " + who
			}
			who = "the baseline" + who
		}
	}
	if who == "" {
		return nil
	}
	size := "Too few iterations ran to give an error"
	if f.worstError > 0 {
		size = fmt.Sprintf("The largest error is ±%.3g%%", f.worstError)
	}
	advice := "A limit on the iterations is the usual cause."
	if r.sim.Race == nil && !r.sim.ByActors {
		advice = "SimC stops at the limit on iterations, or by its own error of DPS, whichever comes first."
	}
	return []string{fmt.Sprintf("This sim stopped short of its target error of %g%% for %s. %s. %s", r.sim.TargetError, who, size, advice)}
}
