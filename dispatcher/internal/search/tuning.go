package search

// MaxListed is the most combinations that are raced in full. A search would try about as many.
const MaxListed = 1000

// MaxEnrolled is the most combinations that a search takes over from earlier ones. One search proposes fewer.
const MaxEnrolled = 4096

// How much a search does before its race.
const (
	// The budget is a multiple of the iterations that take one winner to the final error. The multiple is 1 for a
	// space of 2^unitBudgetBits combinations, and grows by 1 each time that their number is squared.
	unitBudgetBits       = 20.0
	minBudget, maxBudget = 0.5, 8.0
	// minBatch keeps a round wide enough for a pool, and maxBatch bounds the time to plan it.
	minBatch, maxBatch = 16, 192
	// These count the opening, in which each choice is tried alone.
	minRounds, maxRounds = 9, 16
	// costPerRound is the least that a round should cost, in iterations, if there are to be more than minRounds.
	costPerRound = 3000

	// Iterations is the length of the first rounds' runs. SimC's shorter runs are biased.
	Iterations = 24
	// lastIterations is about the length of the last round's.
	lastIterations = 100
)

// The model.
const (
	// maxPoints bounds its memory, and with maxLearnedPoints the time to fit it.
	maxPoints, maxLearnedPoints = 900, 400
	// learningWork divided by the square of the points is the steps in which a round improves the prior.
	learningWork                       = 3 * maxLearnedPoints * maxLearnedPoints
	minLearningSteps, maxLearningSteps = 2, 20
	// farNoise is the share of a score's gap to the best that counts as further noise, so that the model is most exact near the top.
	farNoise = 0.03
	// lowestShare of the highest mean stands in for any mean below it, since 0 has no logarithm.
	lowestShare = 0.05
)

// How combinations are proposed.
const (
	// minCandidates is the fewest that a batch is chosen from.
	minCandidates, candidatesPerPlace = 320, 2
	// perClimb is how many candidates one climb gives.
	perClimb = 4
	// A climb has this many steps for each group, from a good combination or from anywhere.
	shortClimb, longClimb = 4, 12
	minClimb, maxClimb    = 200, 600
	// freshStarts is the share of climbs that start anywhere, in the first round.
	freshStarts = 0.6
	// startingShare is the best part of the points from which the others start, in the last round.
	startingShare = 0.15
	// The random amounts that a climb adds to the picks have deviations up to these, in the last and the first round.
	minJitter, maxJitter = 0.002, 0.01
	// The optimism with which a batch is chosen, in the last and the first round.
	minOptimism, maxOptimism = 1.5, 3.0
	// A combination is settled once the variance of its prediction is below this share of one run's.
	settledVariance = 0.1
	// settledPenalty is more than any difference between the scores of good combinations.
	settledPenalty = 1.0
)

// How much is spent on rivals.
const (
	// rivalsPerRound divide rivalShare of a batch among them.
	rivalsPerRound, rivalShare = 3, 0.6
	// minRivalCandidates is the fewest that one rival's part of a batch is chosen from.
	minRivalCandidates = 64
	// minRivalBoldness keeps the last rounds for the best combinations.
	minRivalBoldness = 0.15
)
