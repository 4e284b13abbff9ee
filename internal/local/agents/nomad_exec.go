package agents

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/simfleet/simfleet/nomad"
)

// installedPath matches the entries of chroot_env that an operator puts on a node.
var installedPath = regexp.MustCompile(`(?m)^( +")(/usr/local/|/var/lib/)`)

// NewExecClient is NewClient for a node that is set up as in production: its only
// driver is exec, which needs root privileges. The node's programs, libraries and cache of engines are
// below the directory root instead of "/".
func (n *Nomad) NewExecClient(name, dir, root string, httpPort int) *Nomad {
	c := n.NewClient(name, dir, httpPort)
	c.prepare = func(context.Context) ([]string, []string, error) {
		overrides := fmt.Sprintf("data_dir = %q\nports {\n  http = %d\n}\nclient {\n  servers = [%q]\n  options {\n    %q = %q\n  }\n}\n",
			c.dataDir(), httpPort, hostPort(n.rpcPort), "driver.allowlist", "exec")
		role := installedPath.ReplaceAllString(nomad.SpotClient, "${1}"+root+"${2}")
		cache := strings.Replace(nomad.EngineCache, `path = "`, `path = "`+root, 1)
		return c.configure([]string{"agent"}, role, cache, overrides)
	}
	return c
}
