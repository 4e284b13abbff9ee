package simulate

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// checkedPredictions is about how many forecasts a comparison checks.
const checkedPredictions = 4000

// CompareOrders plays a scenario on a fixed pool, with simfleet's queue and
// with first come, first served.
func CompareOrders(ctx context.Context, s Scenario, nodes int) ([]Column, error) {
	s.Pool.Policy = Fixed(nodes)
	naive := s
	naive.FirstComeFirstServed = true
	s.PredictOneIn = max(s.Load.Sims/checkedPredictions, 1)
	return compare(ctx, []string{"simfleet", "first come, first served"}, s, naive)
}

// ComparePolicies plays a scenario on a fixed pool, on one that has a node for
// every so many live sims, and on one that simfleet's policy sizes.
func ComparePolicies(ctx context.Context, s Scenario, nodes int, simsPerNode float64) ([]Column, error) {
	fixed, byLength := s, s
	fixed.Pool.Policy = Fixed(nodes)
	byLength.Pool.Policy = QueueLength(simsPerNode)
	s.Pool.Policy = DemandAndCalendar(s.Load, s.Pool.Boot+evaluateEvery)
	return compare(ctx, []string{"fixed pool", "queue length", "simfleet"}, fixed, byLength, s)
}

func compare(ctx context.Context, names []string, scenarios ...Scenario) ([]Column, error) {
	columns := make([]Column, len(scenarios))
	group, ctx := errgroup.WithContext(ctx)
	for i, s := range scenarios {
		columns[i].Name = names[i]
		group.Go(func() (err error) {
			columns[i].Result, err = Run(ctx, s)
			return err
		})
	}
	return columns, group.Wait()
}
