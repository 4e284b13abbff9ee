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
	endings := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // Asking for it would undo nohup.
		endings = append(endings, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), endings...)
	code := cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
