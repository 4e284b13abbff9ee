package sizing

import (
	"math"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// maxCrashesPerChunk bounds the crashes that a chunk may expect. At one half, a
// set runs about 1.3 times on average, however cheap sets are beside a dispatch.
const maxCrashesPerChunk = 0.5

// crashLimit is the most pieces that a chunk from the front of w should hold.
//
// A crash leaves no report, so it loses the chunk's finished sets too. In chunks
// of n sets that take t seconds each and crash with chance p, each set pays
// about n*p*t/2 for repeats and overhead/n for its dispatch. The sum is least at
// n = sqrt(2*overhead/(p*t)).
func (s *Sizer) crashLimit(w sim.Work) int {
	if s.CrashRate == 0 || w.Span.Len() == 0 {
		return math.MaxInt
	}
	best := math.Sqrt(2 * s.overhead() / (s.CrashRate * s.pieceSeconds(w.Span.Lo)))
	return max(int(math.Round(min(best, maxCrashesPerChunk/s.CrashRate))), 1)
}

// CrashFactor is how many times longer the round's work is expected to take
// because crashed chunks run again. It is 1 for a sim that does not crash.
func (s *Sizer) CrashFactor() float64 {
	if s.CrashRate == 0 || s.Round.Pieces() == 0 {
		return 1
	}
	// A higher rate comes from bad sets, which are given up and not run until they work.
	p := min(s.CrashRate, 0.5)
	seconds := s.pieceSeconds(0)
	sets := min(s.crashLimit(sim.Work{Span: sim.SpanOf(0)}), int(min(math.Ceil(s.Target/seconds), maxPieces)))

	// firstTry is the time of a chunk of n sets until it ends, or crashes halfway through a set.
	firstTry := func(n int) (time, crashChance float64) {
		crashChance = 1 - math.Pow(1-p, float64(n))
		return s.overhead() + (crashChance/p-crashChance/2)*seconds, crashChance
	}
	time, _ := firstTry(1)
	alone := time / (1 - p)
	// After a crash the suspect runs alone, and the others as a chunk that is one set smaller.
	total := alone
	for n := 2; n <= sets; n++ {
		time, crashChance := firstTry(n)
		total = time + crashChance*(alone+total)
	}
	// A forecast adds the turnaround of the first try by itself.
	return (total - Turnaround) / (float64(sets) * seconds)
}

// overhead is the seconds of a slot that a chunk takes before its first iteration.
func (s *Sizer) overhead() float64 { return Turnaround + s.Startup }

func (s *Sizer) pieceSeconds(position int) float64 {
	return s.Seconds(sim.Work{Span: sim.SpanOf(position)})
}
