package strategy

import (
	"math"

	"github.com/simfleet/simfleet/dispatcher/internal/race"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// maxGroups bounds what a round adds to the sim's record.
const maxGroups = 32

// Plan is a strategy's state at the start of a round. Together with that round's
// results it is all that the next plan depends on. It grows with the input, so
// it is stored in S3, and is in memory only while the next one is made.
type Plan struct {
	// Rounds counts the race's finished rounds, which Tallies sum up.
	Rounds  int          `json:"rounds"`
	Tallies race.Tallies `json:"tallies"`
	// Sets and Iterations are the round's pieces, by position. There are none once the race is over.
	Sets       []int `json:"sets,omitempty"`
	Iterations []int `json:"iterations,omitempty"`
	// Finalists are the sets that ran to the end, once the race is over.
	Finalists []int `json:"finalists,omitempty"`
	// Measured comes from the runs of the race's finished rounds.
	Measured Measured `json:"measured,omitzero"`
	// Search is nil unless the sim is a search.
	Search *Search `json:"search,omitempty"`
	// Scoring is nil unless the sim has scenarios.
	Scoring *Scoring `json:"scoring,omitempty"`
}

// Piece is what a plan says of one position.
type Piece struct {
	Set, Iterations int
	// Spent is the iterations that the set has had in earlier rounds.
	Spent int
}

// groupByIterations summarises the pieces of a round for the scheduler. It takes their
// iterations in descending order, and merges neighbours that differ by less than
// a fixed ratio, which is chosen so that there are at most maxGroups.
func groupByIterations(iterations []int) []sim.Group {
	const smallestRatio = 1.1
	if len(iterations) == 0 {
		return nil
	}
	ratio := max(math.Pow(float64(iterations[0])/float64(iterations[len(iterations)-1]), 1.0/(maxGroups-1)), smallestRatio)
	var all []sim.Group
	for rest := iterations; len(rest) > 0; {
		n, sum := 0, 0
		for ; n < len(rest) && float64(rest[n])*ratio >= float64(rest[0]); n++ {
			sum += rest[n]
		}
		all, rest = append(all, sim.Group{Pieces: n, Iterations: (sum + n/2) / n}), rest[n:]
	}
	return all
}
