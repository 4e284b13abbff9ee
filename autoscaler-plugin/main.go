// Command simfleet-autoscaler is simfleet's plugin for the Nomad Autoscaler,
// which runs it once as a target and once as an APM.
package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/nomad-autoscaler/plugins"

	"github.com/simfleet/simfleet/autoscaler-plugin/apm"
	"github.com/simfleet/simfleet/autoscaler-plugin/target"
	"github.com/simfleet/simfleet/internal/support/version"
)

func main() {
	go exitWithAgent(os.Getppid())
	switch strings.Join(os.Args[1:], " ") {
	case "target":
		var t *target.Target
		plugins.Serve(func(log hclog.Logger) any {
			t = target.New(log, openProvider)
			return t
		})
		t.Close()
	case "apm":
		plugins.Serve(func(log hclog.Logger) any { return apm.New(log) })
	case "version", "--version":
		fmt.Println("simfleet-autoscaler", version.String())
	default:
		fmt.Fprintln(os.Stderr, `simfleet-autoscaler is a plugin of the Nomad Autoscaler. Give it args = ["target"] or args = ["apm"] in the agent's configuration: see nomad/autoscaler.hcl.`)
		os.Exit(2)
	}
}

// exitWithAgent exits once the parent process, the autoscaler agent, is gone. An agent
// that is killed cannot stop its plugins, so they would run for ever.
func exitWithAgent(agent int) {
	for os.Getppid() == agent {
		time.Sleep(time.Second)
	}
	os.Exit(1)
}
