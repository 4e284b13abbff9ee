package race

// These values were tuned on the replayed races of this package's benchmark.
// confidence and skewAllowance trade iterations against the chance of missing
// the best set. The others trade iterations against the number of rounds.

// When a set is dropped.
const (
	// confidence is how many standard errors below the bar a set's mean must be.
	confidence = 3.1
	// skewAllowance, divided by the square root of the set's samples, is added to
	// confidence. It allows for skewed samples, whose effect on a mean fades at that rate.
	skewAllowance = 0.5
)

// How the variance of all sets helps to estimate that of one.
const (
	// priorWeight is how many samples the sets' common variance counts for.
	priorWeight = 30.0
	// minSetsForPrior is how many sets must have a deviation before there is a prior.
	minSetsForPrior = 5
)

// The first round.
const (
	// openingBudget is the iterations that all sets share. It is small beside a
	// winner's run, and enough that most sets never need a second run.
	openingBudget = 4500
	// minOpeningIterations is the fewest iterations of a set that give a deviation.
	minOpeningIterations = 3
	maxOpeningIterations = 24
)

// How a rival's samples grow in one round.
const (
	// The samples grow by a factor between these two.
	minRivalGrowth = 1.5
	maxRivalGrowth = 3.0
	// earlyRivalStep is how many samples a rival may always gain. It matters while
	// the rival has so few that maxRivalGrowth would allow less.
	earlyRivalStep = 32.0
	// gapDiscount scales down the samples that a rival's gap to the bar calls for.
	// A set that survived was more likely lucky than not, so its true gap is
	// probably wider than it looks.
	gapDiscount = 0.9
)

// How a front-runner's samples grow in one round.
const (
	// frontRunnerLead is a front-runner's samples as a multiple of the most that any rival has.
	frontRunnerLead = 2.0
	// minFrontRunnerGrowth is the least factor by which its samples grow.
	minFrontRunnerGrowth = 4.0
	// unrivalledGrowth is the factor once no rival is left.
	unrivalledGrowth = 16.0
)

// How a race ends.
const (
	// maxOvershoot is the share of a winner's iterations that may be wasted to save a round.
	maxOvershoot = 0.01
	// minFinalSamples is the fewest samples with which a set counts as having reached the final error.
	minFinalSamples = 64
	// After speedUpAfterRounds rounds, the steps double with each further round.
	speedUpAfterRounds = 13
)

// How a piece is divided into short runs.
const (
	// winnersRuns is how many runs the winners should have together, so that an offset would show.
	winnersRuns = 32
	// minComparisons is how many runs a race compares with others before it ends.
	minComparisons = 24
	// maxRunLength keeps the cost of the starts near 2%.
	maxRunLength = 440
	// minRunLength keeps it near 14% at worst.
	minRunLength = 64
	// minThreadIterations keeps the iterations that a run's threads discard at 3%.
	minThreadIterations = 32
)
