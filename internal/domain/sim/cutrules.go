package sim

// CutRules say how a sim's rounds may be cut into chunks and how those may use
// threads. They are all that the scheduler learns of the differences between
// sims. The zero value lets it group whole pieces as it likes.
type CutRules struct {
	// OneChunk keeps all pieces of a round in a single chunk.
	OneChunk bool
	// PiecesPerChunk, if above 0, fixes the size of a chunk. OneChunk overrides it.
	PiecesPerChunk int
	// SplitPieces allows one piece's iterations to be spread over several chunks.
	SplitPieces bool
	// FixedThreads runs every chunk with the same number of threads, all on one
	// piece at a time, because the results depend on the threading.
	FixedThreads bool
	// OnePrecision says that the pieces of a chunk are a single run of SimC. They
	// must all be of one group, and cannot have a thread each.
	OnePrecision bool
}

// SizedByTime reports whether the scheduler chooses the size of chunks, from
// the time that they are expected to take.
func (c CutRules) SizedByTime() bool { return !c.OneChunk && c.PiecesPerChunk == 0 }

// CutRules derives the sim's rules from its input and options.
func (r *Record) CutRules() CutRules {
	return CutRules{
		OneChunk:       r.Input.Whole && !r.Input.OnePrecision,
		PiecesPerChunk: r.Options.ChunkSize,
		SplitPieces:    r.Input.Divisible,
		FixedThreads:   r.Input.Deterministic,
		OnePrecision:   r.Input.OnePrecision,
	}
}
