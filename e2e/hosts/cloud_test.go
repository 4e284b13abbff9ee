//go:build hosts && drill

package hosts

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// dryPolicy has the autoscaler say what it would do about the queue.
const dryPolicy = `scaling "dry" {
  enabled = true
  min     = 0
  max     = 5

  policy {
    evaluation_interval = "2s"
    cooldown            = "1s"

    check "queue" {
      source = "simfleet"
      query  = "queue"
      strategy "pass-through" {}
    }

    check "calendar" {
      source = "simfleet"
      query  = "calendar"
      strategy "pass-through" {}
    }

    target "simfleet" {
      provider          = "local"
      groups            = "spot"
      local_dir         = "/tmp/nodes"
      local_nomad       = "/usr/local/bin/nomad"
      local_server_port = "4647"
      local_ports       = "5001,5002,5003,5004,5005"
      dry-run           = "true"
    }
  }
}
`

// All hosts run their user data at once, as in a cloud, and the operator sets none of them up.
func TestDrillHostsSetThemselvesUp(t *testing.T) {
	hosts := slices.Concat(servers, spotNodes[:1])
	n := newBareHosts(t, hosts...)
	n.write(t, "cluster/policy.hcl", dryPolicy)
	n.must(t, strings.Join(readmeCommands(t)[:2], "\n")+" --public-url https://sims.example.com")
	testenv.Autoscaler(t)
	programs := filepath.Dir(testenv.Binary(t, "simfleet"))

	runUserData := func(host string) error {
		send, archive, flags := "simfleet", "spot", ""
		if slices.Contains(servers, host) {
			send, archive, flags = "simfleet consul simfleet-autoscaler nomad-autoscaler", "server", " --start"
		}
		_, err := n.run(t.Context(), "tar -chf - -C "+quote(programs)+" "+send+" | "+ssh(host, "mkdir /tmp/bin; tar -xf - -C /tmp/bin")+"\n"+
			"base64 cluster/"+archive+".tar.gz | "+ssh(host, "/tmp/bin/simfleet bootstrap host -"+flags))
		return err
	}
	var booting errgroup.Group
	for _, host := range hosts {
		booting.Go(func() error { return runUserData(host) })
	}
	require.NoError(t, booting.Wait())

	n.stage(t, "the autoscaler sees the queue", func(t *testing.T) {
		n.must(t, simfleet("engine add simc simc --default"))
		n.submit(t, "long", 2000, 100)
		const logs = ". cluster/env; nomad alloc logs -stderr -namespace simfleet -job simfleet-autoscaler"
		n.until(t, logs+" | grep 'dry run: the pool is left as it is'")
		t.Log(n.must(t, logs))
		assert.NotContains(t, n.must(t, logs), "Permission denied")
		n.must(t, simfleet("cancel long"))
	})

	n.stage(t, "a tenant dispatches a sim through Nomad", func(t *testing.T) {
		n.on(t, servers[1], "simfleet bootstrap start -- --tenant alice=public")
		n.write(t, "gear.simc", slowInput(2))
		link := n.must(t, `. cluster/env
export NOMAD_NAMESPACE=simfleet-alice NOMAD_TOKEN=$(nomad acl token create -policy simfleet-user-alice -t '{{.SecretID}}')
nomad job dispatch -detach -meta id=gear simfleet gear.simc >&2
bin/simfleet fetch gear --out gear >&2
bin/simfleet share gear`)
		assert.Contains(t, link, "https://sims.example.com/")
	})

	// The new host must outlive the stage.
	n.powerOff(t, servers[0])
	n.boot(t, servers[0], "nomad")
	n.stage(t, "a bare host takes a lost server's place", func(t *testing.T) {
		require.NoError(t, runUserData(servers[0]))
		const management = ". cluster/env; export CONSUL_HTTP_TOKEN=$(jq -r .tokens.consul_management cluster/secrets.json); "
		for _, agent := range []string{"nomad", "consul"} {
			n.until(t, management+"[ $("+agent+" operator raft list-peers | grep -c true) = 3 ]")
		}
		n.must(t, simfleet("run gear.simc --out replaced"))
	})
}
