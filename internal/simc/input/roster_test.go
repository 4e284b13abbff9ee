package input_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/simfleet/simfleet/internal/simc/input"
)

const batch = "single_actor_batch=1\n"

func TestActorsAreKnownOnlyWhereTheTextLeavesNoDoubt(t *testing.T) {
	for text, want := range map[string][]string{
		batch + "anyclass=A\nweapon=staff\ncopy=B\ncopy=\"C D\",A\n":      {"A", "B", "C D"},
		"rime=A\nrime=B\nenemy=Boss\nsleeping=1\n" + batch:                {"A", "B"},
		batch + "rime=A\nmage=B\ncopy=A2,A\nrelative_difference_base=B\n": {"A", "B", "A2"},
		batch + "rime=A\nring9=band,id=1\ncopy=B\n":                       {"A", "B"},

		batch + "rime=A\n": {},
		"rime=A\ncopy=B\n": {},
		batch + "rime=A\ncopy=B\nsingle_actor_batch=0\n": {},
		batch + "rime=A\nmage=B\n":                       {}, // mage could be any option
		batch + "rime=A\ncopy=B\ncopy=B\n":               {},
		batch + "rime=A\ncopy=B\nname=C\n":               {},
		batch + "rime=A\nsleeping=1\ncopy=B\n":           {},
		batch + "rime=A\ncopy=B\nactive=A\nlevel=1\n":    {},
		batch + "rime=A\ncopy=B,Nobody\n":                {},
		batch + "rime=A\ncopy=B\nenemy=Boss\ncopy=C\n":   {},
		batch + "rime=A\ncopy=none\n":                    {},
		batch + "rime=A\nptr=1\ncopy=B\n":                {},
	} {
		assert.Equal(t, want, read(t, text).ActorNames(), text)
	}
}

func TestAChunkOfActorsHasThoseTheirSourcesAndEveryOptionOfTheSim(t *testing.T) {
	in := read(t, batch+`iterations=5000
rime=Base
level=80
copy=Other
race=human
max_time=60
copy=Another,Base
talent.icy=1
enemy=Boss
copy="The source",Base
gear_haste_rating=1
copy=Wanted
target_error=0.1
copy=Last,Base
actions+=/wait
`)
	assert.Equal(t, `item_db_source=local
iterations=70
target_error=0
single_actor_batch=1
rime=Base
level=80
# other actors
active=none
max_time=60
talent.icy=1
# end of other actors
enemy=Boss
copy="The source,Base"
gear_haste_rating=1
copy=Wanted
# other actors
active=none
# end of other actors
active=none
active=Base
sleeping=1
active=none
active="The source"
sleeping=1
# measured: Wanted
seed=0
`, string(in.Render(input.Chunk{Actors: []int{4}, Precision: input.Precision{Iterations: 70}})))

	assert.True(t, in.Copies(4, "Base"))
	assert.False(t, in.Copies(4, "Other"))
	var lines []string
	for line := range in.ActorLines(2) {
		lines = append(lines, string(line))
	}
	assert.Equal(t, "copy=Another,Base talent.icy=1", strings.Join(lines, " "))
}
