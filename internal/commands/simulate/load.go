package simulate

import (
	"iter"
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	day      = 24 * time.Hour
	peakHour = 20*time.Hour + 30*time.Minute
	// rushRamp is the time that a rush takes to reach its full rate.
	rushRamp = time.Minute
)

// Kind is one size of sim.
type Kind struct {
	// Alone is the time that it takes on one node.
	Alone time.Duration
	Sets  int
	// Share is its fraction of all sims.
	Share float64
}

// Kinds is the mix of a public sim site: quick sims of one actor, which cannot
// be split, and comparisons of gear in three sizes.
func Kinds() []Kind {
	return []Kind{{10 * time.Second, 0, 0.70}, {time.Minute, 30, 0.25}, {6 * time.Minute, 200, 0.049}, {80 * time.Minute, 2000, 0.001}}
}

// Rush multiplies the arrivals for a while.
type Rush struct {
	// At counts from midnight.
	At, Lasts time.Duration
	Factor    float64
}

// Load is a day's arrivals.
type Load struct {
	// Sims is the expected number without rushes, and Peak the most in a second.
	Sims int
	Peak float64
	// Premium is the fraction of sims in that tier; the others are in the default one.
	Premium float64
	Rushes  []Rush
	// From and To, unless both 0, are the part of the day that is played.
	From, To time.Duration
	Seed     uint64
}

// BusyDay is a public sim site's day of 190,000 sims, or a multiple of it.
func BusyDay(times float64) Load {
	return Load{Sims: int(190_000 * times), Peak: 5 * times, Premium: 0.2, Seed: 1}
}

// ThreeRushes triple the arrivals for half an hour in the morning, the afternoon and the evening.
func ThreeRushes() []Rush {
	return []Rush{{9 * time.Hour, 30 * time.Minute, 3}, {15 * time.Hour, 30 * time.Minute, 3}, {20 * time.Hour, 30 * time.Minute, 3}}
}

func (l Load) span() (from, to time.Duration) {
	if l.To == 0 {
		return l.From, day
	}
	return l.From, l.To
}

// Rate returns the arrivals a second by the time of day: a bell around the
// evening peak, as narrow as it must be to give the day's total.
func (l Load) Rate() func(at time.Duration) float64 {
	bell := func(narrowness float64, at time.Duration) float64 {
		return l.Peak * math.Exp(narrowness*(math.Cos(2*math.Pi*float64(at-peakHour)/float64(day))-1))
	}
	low, high := 0.0, 1000.0
	for high-low > 1e-6 {
		middle, total := (low+high)/2, 0.0
		for at := time.Duration(0); at < day; at += time.Minute {
			total += 60 * bell(middle, at)
		}
		if total > float64(l.Sims) {
			low = middle
		} else {
			high = middle
		}
	}
	return func(at time.Duration) float64 {
		rate := bell(low, at)
		for _, r := range l.Rushes {
			if at >= r.At && at < r.At+r.Lasts {
				rate *= 1 + (r.Factor-1)*min(float64(at-r.At)/float64(rushRamp), 1)
			}
		}
		return rate
	}
}

// arrival is a generated sim. Its kind gives its true duration, which the
// scheduler is not told and has to measure.
type arrival struct {
	number  int
	at      time.Duration
	kind    int
	premium bool
	user    int
	// iterations is for each set. It varies at random among sims of one duration,
	// because classes and fights differ in speed.
	iterations int
}

// arrivals yields the load's sims as a Poisson process. The same load always gives the same sims.
func (l Load) arrivals() iter.Seq[arrival] {
	const (
		typicalPace = 0.001 // seconds an iteration
		paceSpread  = 0.5   // the standard deviation of the pace's logarithm
		simsPerUser = 5
	)
	return func(yield func(arrival) bool) {
		random, rate, kinds := rand.New(rand.NewPCG(l.Seed, 1)), l.Rate(), Kinds()
		most := l.Peak
		for _, r := range l.Rushes {
			most = max(most, l.Peak*r.Factor)
		}
		at, end := l.span()
		for number := 1; ; {
			if at += sim.Duration(random.ExpFloat64() / most); at >= end {
				return
			}
			if random.Float64()*most > rate(at) {
				continue
			}
			a := arrival{number: number, at: at, premium: random.Float64() < l.Premium, user: random.IntN(max(l.Sims/simsPerUser, 1))}
			for draw := random.Float64(); a.kind < len(kinds)-1 && draw >= kinds[a.kind].Share; a.kind++ {
				draw -= kinds[a.kind].Share
			}
			kind := kinds[a.kind]
			a.iterations = int(kind.Alone.Seconds() / float64(kind.Sets+1) / (typicalPace * math.Exp(paceSpread*random.NormFloat64())))
			if number++; !yield(a) {
				return
			}
		}
	}
}

// PeakPool is 1.05 times the nodes that the work of the load's busiest clock hour would keep busy.
func (l Load) PeakPool() int {
	var hours [24]float64
	peak, kinds := 0.0, Kinds()
	for a := range l.arrivals() {
		hours[a.at/time.Hour] += kinds[a.kind].Alone.Hours()
		peak = max(peak, hours[a.at/time.Hour])
	}
	return max(int(math.Ceil(1.05*peak)), 1)
}

func (a arrival) record(kind Kind, tier string, now time.Time) *sim.Record {
	return &sim.Record{
		ID: strconv.Itoa(a.number), State: sim.Queued, Submitted: now,
		Options: sim.Options{Tier: tier, User: strconv.Itoa(a.user)},
		Input:   sim.Input{Sets: kind.Sets, Divisible: true},
		Round:   sim.Round{Number: 1, Last: true, Groups: []sim.Group{{Pieces: kind.Sets, Iterations: a.iterations}}},
		Todo:    []sim.Work{{Baseline: &sim.Baseline{Units: float64(a.iterations + sim.StartCost)}, Span: sim.Span{Hi: kind.Sets}}},
	}
}
