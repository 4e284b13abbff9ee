package sim

import "time"

// Usage is an amount of the pool's work.
type Usage struct {
	// NodeSeconds is the time for which attempts held a slot, whether or not their results count.
	NodeSeconds float64 `json:"node_seconds"`
	// Iterations counts the fights that were simulated for results that count.
	Iterations int64 `json:"iterations"`
}

// Plus returns the sum of both.
func (u Usage) Plus(v Usage) Usage {
	return Usage{NodeSeconds: u.NodeSeconds + v.NodeSeconds, Iterations: u.Iterations + v.Iterations}
}

// Day is a date in UTC, as the number of days since 1970. Its text is like 2026-12-30.
type Day int

const secondsInDay = 24 * 60 * 60

// DayOf returns the day on which t falls.
func DayOf(t time.Time) Day { return Day(t.Truncate(24*time.Hour).Unix() / secondsInDay) }

// ParseDay is the inverse of Day.String.
func ParseDay(text string) (Day, error) {
	t, err := time.Parse(time.DateOnly, text)
	return DayOf(t), err
}

// Start is the midnight at which the day begins.
func (d Day) Start() time.Time { return time.Unix(int64(d)*secondsInDay, 0).UTC() }

func (d Day) String() string { return d.Start().Format(time.DateOnly) }

// MarshalText implements encoding.TextMarshaler.
func (d Day) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Day) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDay(string(text))
	return err
}

// DayUsage is the part of a sim's usage that fell on one day.
type DayUsage struct {
	Day Day `json:"day"`
	Usage
}

// DailyUsage has one item for each day on which a sim has used the pool.
type DailyUsage []DayUsage

// Add counts usage on the day of the given time.
func (d *DailyUsage) Add(at time.Time, u Usage) {
	day := DayOf(at)
	for i, known := range *d {
		if known.Day == day {
			(*d)[i].Usage = known.Plus(u)
			return
		}
	}
	*d = append(*d, DayUsage{day, u})
}

// Total is the usage of all days together.
func (d DailyUsage) Total() (total Usage) {
	for _, day := range d {
		total = total.Plus(day.Usage)
	}
	return total
}
