package merger

import "iter"

// blockSize is how many sets the page parses at once. The page opens after parsing the first block, so a large
// report opens as fast as a small one.
const blockSize = 1000

// The bits of a block's Flags. page/sets.js reads them.
const (
	flagEliminated = 1 << iota
	flagSidegrade
)

// block is up to blockSize consecutive sets of the page's list. It is stored by column, so that the JSON keys
// are not repeated for each set. Ranked sets come first and have figures. Failed sets follow, and have
// Failures instead.
type block struct {
	Names []string `json:"names"`
	// Options are indexes into Lines, since sets mostly combine the same few items.
	Options [][]int  `json:"options"`
	Lines   []string `json:"lines"`

	Means      []float64 `json:"means"`
	Errors     []float32 `json:"errors"`
	Gains      []float32 `json:"gains"`
	GainErrors []float32 `json:"gain_errors"`
	Iterations []int     `json:"iterations"`
	Rounds     []int     `json:"rounds"`
	Flags      []int     `json:"flags"`

	Failures []string `json:"failures"`

	lineIndex map[string]int
}

// blocks yields the ranking and then the failed sets. Every block but the last is full.
func (r *Result) blocks() iter.Seq[*block] {
	return func(yield func(*block) bool) {
		base, failedIndex := r.emptySummary().Baseline, r.failedIndexes()
		total := len(r.ranking) + len(r.failed)
		for start := 0; start < total; start += blockSize {
			b := &block{lineIndex: map[string]int{}}
			for at := start; at < min(start+blockSize, total); at++ {
				if at < len(r.ranking) {
					s := r.ranking[at]
					b.addRanked(r.row(s, base), r.options(s.index))
				} else {
					f := r.failed[at-len(r.ranking)]
					b.addFailed(f, r.options(failedIndex[f.Name]))
				}
			}
			if !yield(b) {
				return
			}
		}
	}
}

// noSet is the index of a failed set whose name is not in Sim.Names.
const noSet = -1

func (r *Result) failedIndexes() map[string]int {
	indexes := make(map[string]int, len(r.failed))
	for _, f := range r.failed {
		indexes[f.Name] = noSet
	}
	for index, name := range r.sim.Names {
		if _, failed := indexes[name]; failed {
			indexes[name] = index
		}
	}
	return indexes
}

func (r *Result) options(set int) iter.Seq[[]byte] {
	if r.sim.Options == nil || set == noSet {
		return func(func([]byte) bool) {}
	}
	return r.sim.Options(set)
}

func (b *block) addRanked(row Row, options iter.Seq[[]byte]) {
	b.add(row.Name, options)
	flags := 0
	if row.Eliminated {
		flags |= flagEliminated
	}
	if row.Sidegrade {
		flags |= flagSidegrade
	}
	b.Means = append(b.Means, row.Mean)
	b.Errors = append(b.Errors, float32(row.Error))
	b.Gains = append(b.Gains, float32(row.Gain))
	b.GainErrors = append(b.GainErrors, float32(row.GainError))
	b.Iterations = append(b.Iterations, row.Iterations)
	b.Rounds = append(b.Rounds, row.Round)
	b.Flags = append(b.Flags, flags)
}

func (b *block) addFailed(f FailedSet, options iter.Seq[[]byte]) {
	b.add(f.Name, options)
	b.Failures = append(b.Failures, truncate(f.Error))
}

func (b *block) add(name string, options iter.Seq[[]byte]) {
	var indexes []int
	for line := range options {
		index, known := b.lineIndex[string(line)]
		if !known {
			index = len(b.Lines)
			b.Lines = append(b.Lines, string(line))
			b.lineIndex[b.Lines[index]] = index
		}
		indexes = append(indexes, index)
	}
	b.Names = append(b.Names, name)
	b.Options = append(b.Options, indexes)
}
