package stats

import (
	"cmp"
	"slices"
)

// Pooling is the rule for combining several runs of one set into one result.
type Pooling int

const (
	// AddRuns adds up the runs' samples, which are independent of each other.
	AddRuns Pooling = iota
	// KeepLongest keeps only the run with the most samples. With deterministic=1 every run starts from the same
	// seed, so a longer run repeats the samples of a shorter one, and adding them would count those twice.
	KeepLongest
)

// PoolingFor returns the rule for a sim that has, or does not have, deterministic=1.
func PoolingFor(deterministic bool) Pooling {
	if deterministic {
		return KeepLongest
	}
	return AddRuns
}

// Add returns a set's total after one more run. Under KeepLongest, a run as long as the total replaces it.
func (p Pooling) Add(total, run Sample) Sample {
	switch {
	case p == AddRuns:
		return total.Add(run)
	case run.N >= total.N:
		return run
	default:
		return total
	}
}

// Counted returns the runs that count toward a set's result: all of them, or under KeepLongest the first of the
// longest. It is for callers that also combine other figures of each run.
func Counted[Run any](p Pooling, runs []Run, sample func(Run) Sample) []Run {
	if p == AddRuns || len(runs) == 0 {
		return runs
	}
	return []Run{slices.MaxFunc(runs, func(a, b Run) int { return cmp.Compare(sample(a).N, sample(b).N) })}
}
