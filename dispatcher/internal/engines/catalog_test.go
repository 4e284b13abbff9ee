package engines

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/simfleet/simfleet/internal/api"
)

func TestReplacedBuildsAreKeptForRetriesAndDoNotPileUp(t *testing.T) {
	c, now := (&catalog{}).clone(), time.Now()
	const builds = 20
	for i := range builds {
		now = now.Add(time.Minute)
		c.put(api.StoredEngine{Name: "nightly", Hash: fmt.Sprint(i)}, now)
	}
	inUse := map[string]bool{"0": true}
	c.expire(inUse, now)
	assert.Len(t, c.Replaced, maxReplaced+1)
	assert.True(t, c.keeps("18"), "the newest that was replaced")
	assert.False(t, c.keeps("1"))

	now = now.Add(keepReplaced)
	c.expire(inUse, now)
	c.expire(nil, now.Add(time.Hour))
	assert.Len(t, c.Replaced, 1)
	assert.True(t, c.keeps("0"), "its sim has only just ended")

	c.expire(nil, now.Add(keepReplaced))
	assert.Empty(t, c.Replaced)
	assert.True(t, c.keeps("19"), "it has a name")
}
