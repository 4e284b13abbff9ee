package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

func TestListTakesTimesAsPeopleTypeThem(t *testing.T) {
	now := time.Date(2027, 3, 10, 1, 30, 0, 0, time.FixedZone("", 2*3600))
	for text, want := range map[string][2]string{
		"90m":                  {"03-10 00:00", "03-10 00:00"},
		"7d":                   {"03-03 01:30", "03-03 01:30"},
		"1d12h":                {"03-08 13:30", "03-08 13:30"},
		"today":                {"03-10 00:00", "03-11 00:00"},
		"yesterday":            {"03-09 00:00", "03-10 00:00"},
		"2027-02-28":           {"02-28 00:00", "03-01 00:00"},
		"2027-03-02 18:00":     {"03-02 18:00", "03-02 18:00"},
		"2027-03-02T18:00:00Z": {"03-02 20:00", "03-02 20:00"},
	} {
		for i, flag := range []pastTime{{}, {endOfDay: true}} {
			at, err := flag.parse(text, now)
			require.NoError(t, err, text)
			assert.Equal(t, want[i], at.In(now.Location()).Format("01-02 15:04"), text)
		}
	}
}

func TestListsBadFiltersAreBadUsage(t *testing.T) {
	for flags, want := range map[string]string{
		"--since 7": "24h or 7d", "--until -1h": "24h or 7d", "--state finished": "done, failed or cancelled",
		"--since 1h --until 2h": "must be earlier", "--limit -1": "--limit",
	} {
		code, _, stderr := run(t, strings.Fields("list "+flags)...)
		assert.Equal(t, exitUsage, code, flags)
		assert.Contains(t, stderr, want)
	}
}

func TestListShowsAnUnknownErrorAsUnknownAndKeepsNamesInTheirCell(t *testing.T) {
	var out strings.Builder
	printHistory(&out, []api.Status{{ID: "gear", State: sim.Done, Winner: &api.Winner{Name: "a\tb\n" + strings.Repeat("c", 100), Gain: new(1.5), KeepBaseline: true}}})
	assert.Regexp(t, `\ta\\tb\\nc+…\t\+1\.50% ± \? \(no clear gain\)\n$`, out.String())
}
