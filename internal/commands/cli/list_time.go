package cli

import (
	"errors"
	"time"

	"github.com/prometheus/common/model"

	"github.com/simfleet/simfleet/internal/domain/calendar"
)

// pastTime is a flag that takes a time as people type it.
type pastTime struct {
	at *time.Time
	// endOfDay makes a day without a time stand for its end, and not its start.
	endOfDay bool
}

func (*pastTime) String() string { return "" }
func (*pastTime) Type() string   { return "time" }

func (p *pastTime) Set(text string) (err error) {
	*p.at, err = p.parse(text, time.Now())
	return err
}

func (p *pastTime) parse(text string, now time.Time) (time.Time, error) {
	if ago, err := model.ParseDuration(text); err == nil {
		return now.Add(-time.Duration(ago)), nil
	}
	switch text {
	case "today":
		text = now.Format(time.DateOnly)
	case "yesterday":
		text = now.AddDate(0, 0, -1).Format(time.DateOnly)
	}
	if day, err := time.Parse(time.DateOnly, text); err == nil && p.endOfDay {
		text = day.AddDate(0, 0, 1).Format(time.DateOnly)
	}
	at, err := calendar.ParseTime(text, now.Location())
	if err != nil {
		return at, errors.New(`write a time like 2027-03-02, "2027-03-02 18:00" or yesterday, or how long ago, like 90m, 24h or 7d`)
	}
	return at, nil
}
