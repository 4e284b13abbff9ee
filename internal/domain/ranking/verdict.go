package ranking

import (
	"fmt"
	"math"

	"github.com/simfleet/simfleet/internal/domain/stats"
)

// rounding is the part of a mean within which two means are the same number, summed in another order.
const rounding = 1e-9

// Lead is how much better r's mean is than the other's, in the metric's unit, and the 95% error of that.
// The error is infinite if either row's is unknown.
func (r Row) Lead(other Row, lowerIsBetter bool) (lead, leadError float64) {
	lead = r.Mean - other.Mean
	if math.Abs(lead) <= rounding*math.Abs(other.Mean) {
		lead = 0
	} else if lowerIsBetter {
		lead = -lead
	}
	if r.ErrorUnknown || other.ErrorUnknown {
		return lead, math.Inf(1)
	}
	return lead, math.Hypot(r.Error, other.Error)
}

// Decide fills in Verdict and KeepBaseline from the best row. contenders counts the
// rows, the best included, that luck could have put first: the more, the larger a lead must be to count.
func (s *Summary) Decide(best Row, contenders int) {
	if s.Metric == "deaths" && best.Mean != 0 {
		// The figure is the time of death, so a lower one that is not 0 is no reason to change.
		s.Verdict, s.KeepBaseline = "Keep what you have: no set avoids all deaths.", true
		if s.OfActors {
			s.Verdict = "No actor avoids all deaths."
		}
		return
	}
	if s.Baseline == nil {
		s.Verdict = fmt.Sprintf(`"%s" is the best set. SimC reports no %s for the baseline, so the sim cannot tell whether it beats what you have.`,
			best.Name, s.Metric)
		return
	}
	lead, leadError := best.Lead(*s.Baseline, s.LowerIsBetter)
	s.KeepBaseline = lead <= leadError*stats.LuckiestOf(contenders)
	if s.OfActors {
		s.Verdict = s.actorVerdict(best, lead)
		return
	}
	const keep = "Keep what you have: "
	switch result := s.describe(best); {
	case !s.KeepBaseline:
		s.Verdict = fmt.Sprintf(`Change to "%s": %s.`, best.Name, result)
	case math.IsInf(leadError, 0):
		s.Verdict = fmt.Sprintf(keep+`without errors, the sim cannot tell a gain from luck. The best set is "%s": %s.`, best.Name, result)
	case lead > leadError:
		s.Verdict = fmt.Sprintf(keep+`no set is clearly better. The best is "%s": %s, which the luckiest of %d equal sets could also show.`,
			best.Name, result, contenders)
	case lead < -leadError:
		s.Verdict = fmt.Sprintf(keep+`even the best set is worse. It is "%s": %s.`, best.Name, result)
	default:
		s.Verdict = fmt.Sprintf(keep+`no set is clearly better. The best is "%s": %s.`, best.Name, result)
	}
}

// actorVerdict gives no advice, since actors may be a group that fights together and not alternatives.
func (s *Summary) actorVerdict(best Row, lead float64) string {
	switch {
	case !s.KeepBaseline:
		return fmt.Sprintf(`"%s" is the best actor: %s against "%s".`, best.Name, s.describe(best), s.Baseline.Name)
	case lead > 0:
		return fmt.Sprintf(`No actor is clearly better than "%s". The best is "%s": %s.`, s.Baseline.Name, best.Name, s.describe(best))
	}
	return fmt.Sprintf(`No actor is better than "%s".`, s.Baseline.Name)
}

// describe gives a row's gain, or its mean if the baseline is 0, of which there is no percentage.
func (s *Summary) describe(row Row) string {
	switch {
	case !HasGains(s.Baseline):
		return fmt.Sprintf("%s %s, where the baseline has 0", s.figure(row.Mean), s.Metric)
	case len(s.Scenarios) > 0 && row.GainErrorUnknown:
		return fmt.Sprintf("a score of %+.2f%%", row.Gain)
	case len(s.Scenarios) > 0:
		return fmt.Sprintf("a score of %+.2f%% ± %.2f%%", row.Gain, row.GainError)
	case row.GainErrorUnknown:
		return fmt.Sprintf("a gain of %+.2f%% in %s", row.Gain, s.Metric)
	}
	return fmt.Sprintf("a gain of %+.2f%% ± %.2f%% in %s", row.Gain, row.GainError, s.Metric)
}
