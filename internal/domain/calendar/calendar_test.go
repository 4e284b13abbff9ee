package calendar

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const kinds = `time_zone = "Europe/Berlin"
kind "raid" {
  nodes    = 30
  lead     = "10m"
  duration = "1h"
}
`

// inBlock writes a block of the kind "raid" with one attribute a line.
func inBlock(blockType string, attributes ...string) string {
	text := blockType + " \"x\" {\n  kind = \"raid\"\n"
	for _, a := range attributes {
		text += "  " + a + "\n"
	}
	return text + "}\n"
}

func utc(text string) time.Time {
	t, err := time.Parse(time.DateTime, text+":00")
	if err != nil {
		panic(err)
	}
	return t
}

func TestSteps(t *testing.T) {
	// Berlin's clocks go from 02:00 to 03:00 on 28 March 2027, and from 03:00 to 02:00 on 31 October.
	for _, c := range []struct {
		name, blocks, from, to string
		want                   []string // in UTC
	}{
		{
			"an evening keeps its local time when the clocks go forward", inBlock("recurring", `cron = "0 20 * * *"`),
			"2027-03-27 12:00", "2027-03-29 00:00", []string{"27 12:00 0", "27 18:50 30", "27 20:00 0", "28 17:50 30", "28 19:00 0"},
		},
		{
			"an evening keeps its local time when the clocks go back", inBlock("recurring", `cron = "0 20 * * *"`),
			"2027-10-30 12:00", "2027-11-01 00:00", []string{"30 12:00 0", "30 17:50 30", "30 19:00 0", "31 18:50 30", "31 20:00 0"},
		},
		{
			"a skipped time moves forward", inBlock("recurring", `cron = "30 2 * * SUN"`),
			"2027-03-27 12:00", "2027-03-29 00:00", []string{"27 12:00 0", "28 01:20 30", "28 02:30 0"},
		},
		{
			"a repeated time counts once", inBlock("recurring", `cron = "30 2 * * SUN"`, `duration = "15m"`),
			"2027-10-30 12:00", "2027-11-01 00:00", []string{"30 12:00 0", "31 00:20 30", "31 00:45 0"},
		},
		{
			"a skipped time moves forward west of UTC", inBlock("recurring", `cron = "30 2 * * SUN"`, `time_zone = "America/New_York"`),
			"2027-03-13 12:00", "2027-03-15 00:00", []string{"13 12:00 0", "14 07:20 30", "14 08:30 0"},
		},
		{
			"a skipped midnight is not lost", inBlock("recurring", `cron = "0 0 * * SUN"`, `time_zone = "America/Santiago"`),
			"2026-09-05 12:00", "2026-09-07 00:00", []string{"05 12:00 0", "06 03:50 30", "06 05:00 0"},
		},
		{
			"a duration is elapsed time", inBlock("event", `start = "2027-10-31 01:00"`, `duration = "3h"`),
			"2027-10-30 12:00", "2027-11-01 00:00", []string{"30 12:00 0", "30 22:50 30", "31 02:00 0"},
		},
		{
			"a lead time reaches into the day before", inBlock("recurring", `cron = "0 0 * * WED"`, `time_zone = "UTC"`),
			"2027-01-05 00:00", "2027-01-06 00:00", []string{"05 00:00 0", "05 23:50 30"},
		},
		{
			"an event lasts past midnight", inBlock("recurring", `cron = "30 23 31 12 *"`, `time_zone = "UTC"`),
			"2027-01-01 00:00", "2027-01-02 00:00", []string{"01 00:00 30", "01 00:30 0"},
		},
		{
			"the weekday is that of the event's zone", inBlock("recurring", `cron = "0 5 * * MON"`, `time_zone = "Asia/Tokyo"`),
			"2027-01-03 00:00", "2027-01-05 00:00", []string{"03 00:00 0", "03 19:50 30", "03 21:00 0"},
		},
		{
			"the largest of overlapping events counts",
			inBlock("event", `start = "2027-01-05T10:00Z"`, `end = "2027-01-05T16:00Z"`) +
				inBlock("event", `start = "2027-01-05T12:00Z"`, `nodes = 50`) +
				inBlock("event", `start = "2027-01-05T15:30Z"`, `nodes = 5`),
			"2027-01-05 00:00", "2027-01-06 00:00", []string{"05 00:00 0", "05 09:50 30", "05 11:50 50", "05 13:00 30", "05 16:00 5", "05 16:30 0"},
		},
		{
			"events that touch leave no gap", inBlock("recurring", `cron = "0 20,21 * * *"`, `lead = "0s"`),
			"2027-01-05 00:00", "2027-01-06 00:00", []string{"05 00:00 0", "05 19:00 30", "05 21:00 0"},
		},
		{
			"a date alone is its midnight", inBlock("event", `start = "2027-01-06"`),
			"2027-01-05 00:00", "2027-01-07 00:00", []string{"05 00:00 0", "05 22:50 30", "06 00:00 0"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			doc, err := parse([]byte(kinds+c.blocks), "events.hcl")
			require.NoError(t, err)
			var got []string
			for _, step := range doc.declared.Steps(utc(c.from), utc(c.to)) {
				got = append(got, fmt.Sprint(step.At.Format("02 15:04 "), step.Nodes))
			}
			require.Equal(t, c.want, got)
		})
	}
}

func TestAnEventMayLastSeconds(t *testing.T) {
	text := kinds + inBlock("event", `start = "2027-01-05 11:00:07"`, `end = "2027-01-05T10:00:10Z"`, `lead = "2s"`)
	doc, err := parse([]byte(text), "events.hcl")
	require.NoError(t, err)
	for second, want := range map[int]int{4: 0, 5: 30, 9: 30, 10: 0} {
		require.Equal(t, want, doc.declared.Nodes(utc("2027-01-05 10:00").Add(time.Duration(second)*time.Second)), "second %d", second)
	}
}

func TestStepsAgreeWithNodes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(label string, least, most int) int { return rapid.IntRange(least, most).Draw(t, label) }
		text := kinds
		for range draw("events", 0, 4) {
			text += inBlock("recurring",
				fmt.Sprintf(`cron = "30 %d * * *"`, draw("hour", 0, 23)), fmt.Sprintf("nodes = %d", draw("nodes", 0, 3)),
				fmt.Sprintf(`lead = "%dm"`, 30*draw("lead", 0, 4)), fmt.Sprintf(`duration = "%dh"`, draw("duration", 1, 30)))
		}
		doc, err := parse([]byte(text), "events.hcl")
		require.NoError(t, err)
		from := utc(rapid.SampledFrom([]string{"2027-03-27 12:00", "2027-10-30 12:00"}).Draw(t, "from"))
		var want []Step
		for at := from; at.Before(from.Add(24 * time.Hour)); at = at.Add(30 * time.Minute) {
			if nodes := doc.declared.Nodes(at); want == nil || want[len(want)-1].Nodes != nodes {
				want = append(want, Step{at, nodes})
			}
		}
		require.Equal(t, want, doc.declared.Steps(from, from.Add(24*time.Hour)))
	})
}

func TestMistakesNameTheirLine(t *testing.T) {
	const start = `start = "2027-01-05 10:00"`
	const noZone = "kind \"raid\" { nodes = 1 }\n"
	for _, c := range []struct{ text, want string }{
		{" \n", `:1: the file is empty`},
		{kinds + "event \"x\" {\n", `:7,.*Unclosed`},
		{kinds + kinds[len(`time_zone = "Europe/Berlin"`):], `:8,.*Duplicate kind`},
		{`kind "raid" {}`, `:1,.*Missing nodes`},
		{`time_zone = "Local"`, `:1,.*not a time zone`},
		{kinds + `event "x" { kind = "riad" }`, `:7,.*no kind block "riad"; the kinds are \["raid"\]`},
		{kinds + inBlock("event"), `:7,.*Missing start`},
		{kinds + inBlock("event", start, `node = 3`), `:10,.*Did you mean "nodes"`},
		{kinds + inBlock("event", start, `nodes = 2.5`), `:10,.*whole number`},
		{kinds + inBlock("event", start, `nodes = -1`), `:10,.*whole number`},
		{kinds + inBlock("event", start, `nodes = null`), `:10,.*null`},
		{kinds + inBlock("event", start, `lead = 10`), `:10,.*not a duration`},
		{kinds + inBlock("event", start, `end = "2027-01-05"`), `:10,.*must come after the start`},
		{kinds + inBlock("event", start, `end = "2027-01-06"`, `duration = "1h"`), `:7,.*not both`},
		{kinds + inBlock("event", `start = "01/02/2027"`), `:9,.*not a time`},
		{kinds + inBlock("event", `start = "2027-02-30"`), `:9,.*not a time`},
		{kinds + inBlock("recurring", `cron = "0 0 20 * * *"`), `:9,.*five fields`},
		{kinds + inBlock("recurring", `cron = "0 20 * * FRI-SUN"`), `:9,.*beyond end of range`},
		{kinds + inBlock("recurring", `cron = "0 20 30 2 *"`), `:9,.*matches no day`},
		{noZone + inBlock("event", start), `:4,.*no offset`},
		{noZone + inBlock("event", `start = "2027-01-05T10:00Z"`), `:2,.*Missing end`},
		{noZone + inBlock("recurring", `cron = "0 20 * * *"`), `:2,.*Missing time zone`},
		{noZone + inBlock("recurring", `cron = "0 20 * * *"`, `time_zone = "UTC"`), `:2,.*Missing duration`},
		{`master_data "x" {}`, `:1,.*either file or url`},
		{`master_data "x" { url = "events.json" }`, `:1,.*starts with https://`},
	} {
		_, err := parse([]byte(c.text), "events.hcl")
		require.Error(t, err, c.text)
		require.Regexp(t, `^events\.hcl`+c.want, err.Error(), c.text)
	}
}
