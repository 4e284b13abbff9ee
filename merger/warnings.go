package merger

import (
	"fmt"
	"strings"
)

// Warnings travel in every status response, and an input can cause one for each of a million sets.
const (
	maxWarnings = 50
	maxTextSize = 1000 // bytes of one name, error or warning in a Summary
)

// warnings returns the given warnings in order, without repeats, and limited in number and size. If the sim
// ran on several builds, a warning about that comes first.
func warnings(builds, given []string) []string {
	list := []string{}
	if len(builds) > 1 {
		list = append(list, truncate(fmt.Sprintf(
			"This sim ran on %d different SimC builds, so its results may not be comparable. Run it again once all nodes have the same build. The builds: %s.",
			len(builds), strings.Join(builds, "; "))))
	}
	seen := map[string]bool{"": true}
	omitted := 0
	for _, warning := range given {
		warning = truncate(strings.TrimSpace(warning))
		switch {
		case seen[warning]:
		case len(list) < maxWarnings:
			list = append(list, warning)
		default:
			omitted++
		}
		seen[warning] = true
	}
	if omitted > 0 {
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
