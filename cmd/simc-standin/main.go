// Command simc-standin behaves like SimC and makes its numbers up. It serves
// tests, benchmarks and the demo; docs/stand-in.md lists its options.
package main

import (
	"os"

	"github.com/simfleet/simfleet/internal/simc/standin"
)

func main() {
	os.Exit(standin.Main(os.Args[1:]))
}
