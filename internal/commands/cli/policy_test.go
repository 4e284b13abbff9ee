package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/commands/cli"
)

const (
	shippedPolicies = "../../../policies"
	shippedCalendar = shippedPolicies + "/calendars/events.hcl"
)

func runPolicy(t *testing.T, args ...string) (code int, stdout, stderr string) {
	var out, errs strings.Builder
	code = cli.Run(t.Context(), append([]string{"policy"}, args...), nil, &out, &errs)
	return code, out.String(), errs.String()
}

// editedCopy saves a shipped file with pairs of old and new text replaced.
func editedCopy(t *testing.T, shipped string, edits ...string) string {
	text, err := os.ReadFile(shipped)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), filepath.Base(shipped))
	require.NoError(t, os.WriteFile(path, []byte(strings.NewReplacer(edits...).Replace(string(text))), 0o600))
	return path
}

func TestPolicyCheckPassesWhatIsShipped(t *testing.T) {
	code, stdout, stderr := runPolicy(t, "check", shippedPolicies, "--calendar", shippedCalendar)
	require.Zero(t, code, stderr)
	require.Equal(t, 5, strings.Count(stdout, "is valid"), stdout)
	require.Contains(t, stderr, "holds 4 policies")
}

func TestPolicyCheckReportsEveryFile(t *testing.T) {
	code, stdout, stderr := runPolicy(t, "check", editedCopy(t, shippedPolicies+"/both.hcl", `"5s"`, `"0s"`),
		"--calendar", editedCopy(t, shippedCalendar, "America/New_York", "New York"))
	require.Equal(t, 2, code)
	require.Empty(t, stdout)
	require.Regexp(t, `both\.hcl:\d+,.*Zero cooldown`, stderr)
	require.Regexp(t, `events\.hcl:\d+,.*"New York" is not a time zone`, stderr)
}

func TestPolicyPreviewKeepsToMinAndMax(t *testing.T) {
	code, stdout, stderr := runPolicy(t, "preview", editedCopy(t, shippedPolicies+"/calendar.hcl", "= 100", "= 60"),
		"--calendar", shippedCalendar, "--from", "2027-01-12 12:00", "--days", "1", "--time-zone", "Asia/Tokyo")
	require.Zero(t, code, stderr)
	require.Equal(t, `The policy "simfleet-calendar" keeps from 2 to 60 nodes.

FROM                      FOR       NODES  EVENTS
Tue 2027-01-12 12:00 JST  11h45m0s  2      -
Tue 2027-01-12 23:45 JST  6h15m0s   60     Winter patch, weekly-reset-us (80 nodes, cut to max)
Wed 2027-01-13 06:00 JST  3h25m0s   2      -
Wed 2027-01-13 09:25 JST  1h35m0s   40     raid-us
Wed 2027-01-13 11:00 JST  1h0m0s    2      -

That is 470.7 node-hours.
`, stdout)
}

func TestPolicyPreviewUsesTheCalendarOnlyIfThePolicyDoes(t *testing.T) {
	code, stdout, stderr := runPolicy(t, "preview", shippedPolicies+"/queue.hcl", "--calendar", shippedCalendar)
	require.Zero(t, code, stderr)
	require.Contains(t, stdout, "That is 0.0 node-hours. The queue may ask for more.")

	code, _, stderr = runPolicy(t, "preview", shippedPolicies+"/both.hcl")
	require.Equal(t, 2, code)
	require.Contains(t, stderr, "--calendar FILE")
}
