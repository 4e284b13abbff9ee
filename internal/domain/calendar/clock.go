package calendar

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // the autoscaler's container image has no zone files
)

// maxOffset is more than any zone's distance from UTC.
const maxOffset = 24 * time.Hour

// Zone finds a time zone by its IANA name.
func Zone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	// "Local" would mean one thing where a calendar is written and another where it runs.
	if err != nil || name == "" || name == "Local" {
		return nil, fmt.Errorf(`%q is not a time zone: use a name such as "Europe/Berlin" or "UTC"`, name)
	}
	return zone, nil
}

// ParseTime reads a date with an optional time of day. Text without a UTC offset is
// local time in zone, and is an error if zone is nil.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	iso := strings.Replace(strings.TrimSpace(text), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04Z07:00"} {
		if t, err := time.Parse(layout, iso); err == nil {
			return t, nil
		}
	}
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		wall, err := time.Parse(layout, iso)
		if err != nil {
			continue
		}
		if zone == nil {
			return time.Time{}, fmt.Errorf("%q has no offset, and %w", text, errNoZone)
		}
		return wallToInstant(wall, zone), nil
	}
	return time.Time{}, fmt.Errorf(`%q is not a time: write it like "2027-03-02 18:00" or "2027-03-02T18:00:00+01:00"`, text)
}

var errNoZone = errors.New("there is no time_zone: set one in the block or at the top of the calendar")

// wallToInstant returns the moment at which the clocks of zone show the date and time
// that wall has in UTC. When the clocks go back, a time that occurs twice means the
// first. When they go forward, a skipped time moves on by the length of the gap.
// time.Date guarantees neither.
func wallToInstant(wall time.Time, zone *time.Location) time.Time {
	offset := func(t time.Time) time.Duration {
		_, seconds := t.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := offset(wall.Add(-maxOffset)), offset(wall.Add(maxOffset))
	if offset(wall.Add(-before)) != before && offset(wall.Add(-after)) == after {
		return wall.Add(-after).In(zone)
	}
	return wall.Add(-before).In(zone)
}
