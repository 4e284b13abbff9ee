package process

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const actorsInput = "rime=Base\ntypo.a=1\n" + LeftOutStart + "\nactive=none\ntypo.a=1\ntalent.b=\"x y\"\n" + LeftOutEnd + "\ncopy=Haste\n" + MeasuredActor + "Haste\n"

func TestOnlyTheWarningsAboutLeftOutActorsAreDropped(t *testing.T) {
	const typo = "Warning: Unknown option 'typo.a' with value '1', ignoring"
	parser := stderrParser{marks: readActorMarks([]byte(actorsInput))}
	for _, line := range []string{typo, typo, "Warning: Unknown option 'talent.b' with value 'x y', ignoring"} {
		parser.read(line)
	}
	assert.Equal(t, []string{typo}, parser.warnings)
}

func TestAMeasuredActorProgressesAsASetAndASleeperDoesNot(t *testing.T) {
	tracker := tracker{actors: readActorMarks([]byte(actorsInput)).measured}
	tracker.read("Baseline\tBase\t1\t2\t200\t200\t1851.857\t0.075")
	assert.Zero(t, tracker.Sets)
	tracker.read("Baseline\tHaste\t2\t2\t50\t200\t1851.857\t0.075")
	assert.Equal(t, Progress{Baseline: 1, Sets: 0.25, Current: "Haste"}, tracker.Progress)
}
