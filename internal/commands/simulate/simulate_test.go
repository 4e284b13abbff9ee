package simulate

import (
	"encoding/xml"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/domain/settings"
)

func TestTheBusyDayHasItsStatedShape(t *testing.T) {
	load := BusyDay(1)
	require.InDelta(t, 5, load.Rate()(peakHour), 1e-9)
	var sims, premium float64
	kinds := make([]float64, len(Kinds()))
	for a := range load.arrivals() {
		sims++
		kinds[a.kind]++
		if a.premium {
			premium++
		}
	}
	require.InEpsilon(t, 190_000, sims, 0.01)
	require.InEpsilon(t, 0.2, premium/sims, 0.02)
	for i, kind := range Kinds() {
		require.InEpsilon(t, kind.Share, kinds[i]/sims, 0.15)
	}
}

func TestARushTriplesTheArrivalsWithinAMinute(t *testing.T) {
	calm, rushed := BusyDay(1), BusyDay(1)
	rushed.Rushes = ThreeRushes()
	for at, factor := range map[time.Duration]float64{8 * time.Hour: 1, 9*time.Hour + time.Minute: 3, 9*time.Hour + 31*time.Minute: 1} {
		require.InDelta(t, factor, rushed.Rate()(at)/calm.Rate()(at), 1e-9)
	}
}

func TestTiersKeepTheirGoalsWhereOrderOfArrivalDoesNot(t *testing.T) {
	s := Scenario{Load: BusyDay(0.2), Settings: settings.Default(), Pool: Pool{Boot: time.Minute, LossPerHour: 0.2}}
	s.Load.From, s.Load.To = peakHour, peakHour+15*time.Minute
	s.Load.Sims *= 2 // checks fewer forecasts, and changes nothing at the peak
	columns, err := CompareOrders(t.Context(), s, 36)
	require.NoError(t, err)
	ours, naive := columns[0], columns[1]
	require.Equal(t, ours.Sims(), naive.Sims())
	require.Greater(t, ours.Sims(), 800)
	for _, tier := range ours.Tiers {
		require.Greater(t, float64(tier.Started), 0.95*float64(tier.Sims()), tier.Name)
	}
	require.Less(t, float64(naive.Tiers[0].Started), 0.7*float64(naive.Tiers[0].Sims()))
	require.Greater(t, ours.NodeHours(), ours.WorkHours)

	var table strings.Builder
	require.NoError(t, WriteTable(&table, columns...))
	require.Regexp(t, `premium: started in time +\d+\.\d% +\d+\.\d%`, table.String())
}

func TestABigBusyPoolWithdrawsFewChunksForNewSims(t *testing.T) {
	s := Scenario{Load: BusyDay(4), Settings: settings.Default(), Pool: Pool{Policy: Fixed(600)}}
	s.Load.From, s.Load.To = peakHour, peakHour+3*time.Minute
	result, err := Run(t.Context(), s)
	require.NoError(t, err)
	require.Positive(t, result.Counters.Withdrawn)
	require.Less(t, result.Counters.Withdrawn, result.Sims()/2)
}

func TestTheCalendarMeetsARushThatQueueLengthIsLateFor(t *testing.T) {
	s := Scenario{Load: BusyDay(0.2), Settings: settings.Default(), Pool: Pool{Boot: 90 * time.Second, LossPerHour: 0.05}}
	s.Load.Rushes = []Rush{{peakHour + 8*time.Minute, 4 * time.Minute, 3}}
	s.Load.From, s.Load.To = peakHour, peakHour+12*time.Minute
	columns, err := ComparePolicies(t.Context(), s, 200, 2)
	require.NoError(t, err)
	fixed, byLength, ours := columns[0], columns[1], columns[2]
	const rushBegins = 8 * time.Minute / sampleEvery
	require.Greater(t, ours.Pool[rushBegins], 125, "three sims a second of 44 s each")
	require.Less(t, byLength.Pool[rushBegins], 100)
	require.Greater(t, ours.Tiers[0].Both, byLength.Tiers[0].Both)
	require.Less(t, ours.NodeHours(), fixed.NodeHours())

	var chart struct {
		Lines []struct {
			Points string `xml:"points,attr"`
		} `xml:"polyline"`
	}
	require.NoError(t, xml.Unmarshal(Chart(columns...), &chart))
	require.Len(t, chart.Lines, 3)
	require.Len(t, strings.Fields(chart.Lines[2].Points), len(ours.Pool))
}

func TestTheSettingsOfAPausedClusterStillPlay(t *testing.T) {
	s := Scenario{Load: BusyDay(0.001), Settings: settings.Default(), Pool: Pool{Policy: Fixed(2)}}
	want, err := Run(t.Context(), s)
	require.NoError(t, err)
	require.Positive(t, want.Counters.Done)
	s.Settings.Paused = true
	got, err := Run(t.Context(), s)
	require.NoError(t, err)
	require.Equal(t, want.Counters, got.Counters)
}
