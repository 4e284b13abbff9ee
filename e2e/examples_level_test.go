package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// SimulationCraft's profiles/MID1/MID1_Mage_Frost.simc has level 90. FellowSimc refuses any above 80.
func TestExamplesHaveTheirGamesTopLevel(t *testing.T) {
	t.Parallel()
	topLevel := map[string]string{"mage": "90", "rime": "80"}
	actor := regexp.MustCompile(`(?m)^(mage|rime)=.*\nlevel=(\d+)$`)
	found := 0
	for _, pattern := range []string{"examples/*.simc", "docs/*.md"} {
		paths, err := filepath.Glob(filepath.Join(testenv.Root(t), pattern))
		require.NoError(t, err)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			for _, match := range actor.FindAllStringSubmatch(string(text), -1) {
				found++
				assert.Equal(t, topLevel[match[1]], match[2], path)
			}
		}
	}
	assert.NotZero(t, found)
}
