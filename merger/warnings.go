package merger

import (
	"fmt"
	"hash/maphash"
	"strings"
)

// Warnings travel in every status response, and an input can cause one for each of a million sets.
const (
	maxWarnings = 50
	maxTextSize = 1000 // bytes of one name, error or warning in a Summary
	// maxRemembered is how many distinct warnings are told apart. A repeat of a later one is counted again.
	maxRemembered = 50_000
)

// warningList collects warnings in order, without repeats, and limited in number and size.
type warningList struct {
	first    []string
	distinct int
	seen     map[uint64]bool // by hash
}

var warningSeed = maphash.MakeSeed()

func (l *warningList) add(warnings []string) {
	if l.seen == nil {
		l.seen = map[uint64]bool{}
	}
	for _, warning := range warnings {
		warning = truncate(strings.TrimSpace(warning))
		hash := maphash.String(warningSeed, warning)
		if warning == "" || l.seen[hash] {
			continue
		}
		if l.distinct++; l.distinct <= maxRemembered {
			l.seen[hash] = true
		}
		if len(l.first) < maxWarnings {
			l.first = append(l.first, strings.Clone(warning))
		}
	}
}

// has reports whether a warning was added.
func (l *warningList) has(warning string) bool {
	return l.seen[maphash.String(warningSeed, truncate(strings.TrimSpace(warning)))]
}

// list returns the warnings. The merger's own come first: its notices, that the sim ran on several builds, and that some of
// SimC's log entries were dropped.
func (l *warningList) list(notices, builds []string, droppedRemarks bool) []string {
	list := append([]string{}, notices...)
	if len(builds) > 1 {
		list = append(list, truncate(fmt.Sprintf(
			"This sim ran on %d different SimC builds, so its results may not be comparable. Run it again once all nodes have the same build. The builds: %s.",
			len(builds), strings.Join(builds, "; "))))
	}
	if droppedRemarks {
		list = append(list, "SimC's reports had too many log entries or cancelled sets, so data.json lists only the first.")
	}
	shown := l.first[:min(len(l.first), maxWarnings-len(list))]
	list = append(list, shown...)
	if omitted := l.distinct - len(shown); omitted > 0 {
		list = append(list, fmt.Sprintf("... and %d more", omitted))
	}
	return list
}

// truncate cuts text to maxTextSize bytes, and marks the cut.
func truncate(text string) string {
	if len(text) <= maxTextSize {
		return text
	}
	return strings.ToValidUTF8(text[:maxTextSize], "") + "..."
}
