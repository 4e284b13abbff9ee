// Command simfleet runs SimulationCraft sims on a Nomad cluster.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/simfleet/simfleet/internal/commands/cli"
)

func main() {
	stopSignals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // Under nohup it is ignored, and must stay so.
		stopSignals = append(stopSignals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), stopSignals...)
	code := cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
