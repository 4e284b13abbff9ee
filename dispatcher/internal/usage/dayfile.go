package usage

import (
	"context"
	"encoding/csv"
	"errors"
	"io"
	"strconv"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// A closed day is CSV, with a row for each account: user, tier, sims, node-seconds and iterations.
// A report reads millions of rows, which would take several times as long in JSON.
const dayColumns = 5

func saveDay(ctx context.Context, store *s3store.Store, day sim.Day, sums map[Account]amount) error {
	return store.Write(ctx, s3store.UsageDay(day), func(w io.Writer) error {
		out := csv.NewWriter(w)
		for account, sum := range sums {
			seconds := strconv.FormatFloat(sum.NodeSeconds, 'f', 3, 64)
			_ = out.Write([]string{account.User, account.Tier, strconv.Itoa(sum.Sims), seconds, strconv.FormatInt(sum.Iterations, 10)}) // out keeps its first error
		}
		out.Flush()
		return out.Error()
	})
}

// loadDay returns the sums of the wanted accounts on a closed day, or s3store.ErrMissing.
func loadDay(ctx context.Context, store *s3store.Store, day sim.Day, wanted func(Account) bool) (map[Account]amount, error) {
	key := s3store.UsageDay(day)
	body, _, err := store.Read(ctx, key)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	in, sums := csv.NewReader(body), map[Account]amount{}
	in.FieldsPerRecord, in.ReuseRecord = dayColumns, true
	for {
		row, err := in.Read()
		if errors.Is(err, io.EOF) {
			return sums, nil
		} else if err != nil {
			return nil, err
		}
		if account := (Account{User: row[0], Tier: row[1]}); wanted(account) {
			if sums[account], err = parseAmount(row[2], row[3], row[4]); err != nil {
				return nil, s3store.Damaged(key, err)
			}
		}
	}
}

func parseAmount(sims, seconds, iterations string) (a amount, _ error) {
	var errs [3]error
	a.Sims, errs[0] = strconv.Atoi(sims)
	a.NodeSeconds, errs[1] = strconv.ParseFloat(seconds, 64)
	a.Iterations, errs[2] = strconv.ParseInt(iterations, 10, 64)
	return a, errors.Join(errs[:]...)
}
