package harness

import "fmt"

// Search returns an input whose 1,024 combinations are just too many to list, and the choices of its best one on the stand-in.
func Search(options ...string) (input string, best []string) {
	for _, stat := range []string{"agility", "strength", "haste_rating", "mastery_rating", "versatility_rating"} {
		for _, amount := range []int{100, 200, 300} {
			options = append(options, fmt.Sprintf("choice.%s.%d=gear_%[1]s=%[2]d", stat, amount))
		}
		best = append(best, stat+".300")
	}
	return Input(0, options...), best
}
