//go:build hosts && drill

package hosts

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// drillSets is the size of the sims that run during a drill.
const drillSets = 24

// deployed returns a cluster from the README's commands, with a finished sim called "first".
func deployed(t *testing.T) *network {
	n := newBareHosts(t, slices.Concat(servers, spotNodes)...)
	n.must(t, strings.Join(readmeCommands(t)[:3], "\n")+" "+oneThread)
	n.finishFirstSim(t)
	return n
}

func (n *network) finishFirstSim(t *testing.T) {
	n.submit(t, "first", 2, 2)
	n.requireWhole(t, "first", 2)
}

// drill does something to the cluster while a user always has a sim running or waiting.
// Every sim that was accepted must end with the numbers of one bare run, and the files
// of the sim "first" must keep their bytes.
func (n *network) drill(t *testing.T, name string, act func(t *testing.T)) {
	n.stage(t, name, func(t *testing.T) {
		id := func(i int) string { return fmt.Sprint(name, "-", i) }
		n.submit(t, id(0), drillSets, drillSets/2)
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		accepted := make(chan int, 1)
		go func() {
			// The user's variables go stale in a rotation, so they load them again and repeat the command.
			insist := func(args string) bool {
				for ; ctx.Err() == nil; time.Sleep(time.Second) {
					if _, err := n.run(ctx, simfleet(args)); err == nil {
						return true
					}
				}
				return false
			}
			count := 1
			for insist(fmt.Sprintf("submit %s.simc --id %s --chunk-size %d", id(0), id(count), drillSets/2)) {
				count++
				insist("wait " + id(count-2))
			}
			accepted <- count
		}()
		act(t)
		stop()
		count := <-accepted
		for i := range count {
			n.requireWhole(t, id(i), drillSets)
		}
		n.must(t, "rm -rf again; "+simfleet("fetch first --out again")+"; diff -r first again")
		t.Logf("%d sims ended whole", count)
	})
}

// rotate replaces a secret, and keeps the folder as it was under the name old.
func (n *network) rotate(t *testing.T, secret string, vars ...string) {
	n.must(t, "rm -rf old; cp -r cluster old; sed -i s,/cluster/,/old/, old/env")
	began := time.Now()
	out := n.must(t, strings.Join(vars, " ")+" bin/simfleet rotate "+secret+" cluster 2>&1")
	t.Logf("%srotate %s took %s", out, secret, time.Since(began).Round(time.Second))
}

// rotateBehindAFirewall keeps the operator from the agents' ports meanwhile, as the AWS template does.
func (n *network) rotateBehindAFirewall(t *testing.T, secret string) {
	const rules = "for port in 4646 8501; do ip rule %s ipproto tcp dport $port prohibit; done"
	n.must(t, fmt.Sprintf(rules, "add"))
	n.refused(t, ". cluster/env; nomad node status")
	n.rotate(t, secret)
	n.must(t, fmt.Sprintf(rules, "delete"))
}

// served returns the certificate that a port presents.
func (n *network) served(t *testing.T, address string) string {
	return n.must(t, "{ openssl s_client -connect "+address+" </dev/null 2>/dev/null || true; } | openssl x509")
}

func (n *network) leaderAddress(t *testing.T) string {
	return strings.TrimPrefix(strings.TrimSpace(n.must(t, ". cluster/env; consul kv get simfleet/leader")), "https://")
}

func TestDrillUpgradeAndRestore(t *testing.T) {
	released := filepath.Join(testenv.Root(t), "bin", "release-7dd00db", "simfleet")
	require.FileExists(t, released, "`go test ./e2e/compat` builds it")
	n := newBareHosts(t, slices.Concat(servers, spotNodes)...)
	n.must(t, strings.Join(readmeCommands(t)[:2], "\n")+"\nbin/simfleet bootstrap up cluster --no-jobs")
	put := func(host, source, name string) {
		n.must(t, ssh(host, "cd /usr/local/bin; cat >.new; chmod 755 .new; mv .new "+name)+" <"+quote(source))
	}
	for _, host := range slices.Concat(servers, spotNodes) {
		put(host, released, "simfleet")
	}
	for _, host := range spotNodes {
		put(host, "simc", "simc")
	}
	n.on(t, servers[0], `. /etc/simfleet/env; AWS_ENDPOINT_URL=$AWS_ENDPOINT_URL_S3 simfleet install --driver exec --slot-network slot --threads 1 \
  --simc /usr/local/bin/simc --tls-cert /etc/simfleet/tls/api.pem --tls-key /etc/simfleet/tls/api-key.pem`)
	n.finishFirstSim(t)

	n.drill(t, "upgrade", func(t *testing.T) {
		n.refused(t, simfleet("engine add new simc")) // The release has no engines.
		t.Log(n.must(t, "bin/simfleet bootstrap up cluster --engine simc 2>&1"))
		for _, server := range servers {
			assert.NotContains(t, n.on(t, server, "ls -l /proc/[0-9]*/exe 2>/dev/null || true"), "simfleet (deleted)")
		}
		assert.Contains(t, n.must(t, ". cluster/env; nomad job inspect -namespace simfleet simfleet-chunk"), `"Driver": "exec"`)
	})

	n.drill(t, "restore", func(t *testing.T) {
		n.must(t, simfleet("backup backup.tar.gz"))
		n.submit(t, "after-the-backup", drillSets, drillSets/2)
		n.must(t, ". cluster/env; consul kv delete -recurse simfleet/")
		n.weedShell(t, "fs.rm -r /buckets/simfleet/sims/first")
		assert.NotContains(t, n.must(t, simfleet("restore backup.tar.gz")), "nothing to restore")
		n.requireWhole(t, "after-the-backup", drillSets)
		assert.Contains(t, n.must(t, simfleet("engine list")), "simc (default)")
	})
}

func TestDrillCertificates(t *testing.T) {
	n := deployed(t)
	n.drill(t, "certificates", func(t *testing.T) {
		n.rotate(t, "certificates")
		for port, name := range map[string]string{":4646": "nomad-server", ":8501": "consul-server"} {
			for _, server := range servers {
				assert.Equal(t, n.on(t, server, "cat /etc/simfleet/tls/"+name+".pem"), n.served(t, server+port))
			}
		}
		n.refused(t, "cmp old/tls/nomad-cli.pem cluster/tls/nomad-cli.pem")
	})
	n.drill(t, "api-certificate", func(t *testing.T) {
		before := n.served(t, n.leaderAddress(t))
		n.rotate(t, "api-certificate")
		assert.NotEqual(t, before, n.served(t, n.leaderAddress(t)))
	})
}

func TestDrillAuthorities(t *testing.T) {
	n := deployed(t)
	n.drill(t, "authorities", func(t *testing.T) {
		n.rotate(t, "authorities")
		n.must(t, ". cluster/env; nomad node status; consul kv get simfleet/leader")
		n.refused(t, ". old/env; NOMAD_CACERT=cluster/tls/nomad-ca.pem nomad node status")
		n.refused(t, ". old/env; CONSUL_CACERT=cluster/tls/consul-ca.pem consul kv get simfleet/leader")
		assert.Contains(t, n.refused(t, ". old/env; bin/simfleet list"), "certificate")
	})
}

func TestDrillKeysAndTokens(t *testing.T) {
	n := deployed(t)
	const consulManagement = `CONSUL_HTTP_TOKEN=$(jq -r .tokens.consul_management %s/secrets.json) `
	n.drill(t, "gossip-keys", func(t *testing.T) {
		n.rotateBehindAFirewall(t, "gossip-keys")
		for agent, keyring := range map[string]string{"nomad": "/var/lib/nomad/server/serf.keyring", "consul": "/var/lib/consul/serf/local.keyring"} {
			n.refused(t, fmt.Sprintf("cmp <(jq .gossip.%s old/secrets.json) <(jq .gossip.%[1]s cluster/secrets.json)", agent))
			for _, server := range servers {
				assert.JSONEq(t, n.must(t, "jq [.gossip."+agent+"] cluster/secrets.json"), n.on(t, server, "cat "+keyring))
			}
		}
	})
	n.drill(t, "tokens", func(t *testing.T) {
		n.rotateBehindAFirewall(t, "tokens")
		n.must(t, ". cluster/env; nomad node status; "+fmt.Sprintf(consulManagement, "cluster")+"consul acl token list")
		for _, script := range []string{"nomad node status", "consul kv get simfleet/leader", fmt.Sprintf(consulManagement, "old") + "consul acl token list"} {
			assert.Contains(t, n.refused(t, ". old/env; "+script), "403")
		}
	})
	n.drill(t, "s3-keys", func(t *testing.T) {
		n.configureS3(t, "second", s3Rights)
		n.rotate(t, "s3-keys", "AWS_ACCESS_KEY_ID=second", "AWS_SECRET_ACCESS_KEY=second-secret")
		n.configureS3(t, "first", "-delete")
		assert.Contains(t, n.refused(t, ". old/env; for try in $(seq 20); do bin/simfleet backup refused.tar.gz; sleep 0.5; done"), "no backup was written")
	})
}

func TestDrillChangesToTheServers(t *testing.T) {
	n := deployed(t)
	n.drill(t, "reverted-configuration", func(t *testing.T) {
		const file = "cluster/custom/server/nomad.d/wrong.hcl"
		n.write(t, file, "ports {\n  http = 4700\n}\n")
		// This `up` waits in vain at the usual port, and the operator interrupts it.
		n.must(t, "setsid bin/simfleet bootstrap up cluster >/dev/null 2>&1 & until : </dev/tcp/"+servers[0]+"/4700; do sleep 0.2; done; kill -- -$!; wait")
		assert.Contains(t, n.must(t, "rm "+file+"; bin/simfleet bootstrap up cluster"), servers[0]+": nomad restarted")
	})

	const successor = "10.0.0.8"
	n.boot(t, successor, "nomad")
	n.drill(t, "retired-server", func(t *testing.T) {
		assert.Contains(t, n.must(t, "bin/simfleet bootstrap init cluster --servers "+strings.Join([]string{servers[0], servers[1], successor}, ",")), servers[2]+" is no longer listed")
		n.must(t, "bin/simfleet bootstrap up cluster")
		n.must(t, `. cluster/env; nomad node drain -enable -yes $(nomad node status | awk '/host-7/ {print $1}')`)
		n.on(t, servers[2], "systemctl stop nomad; systemctl stop consul")
		const management = ". cluster/env; export CONSUL_HTTP_TOKEN=$(jq -r .tokens.consul_management cluster/secrets.json); "
		for _, agent := range []string{"nomad", "consul"} {
			n.until(t, management+"peers=$("+agent+" operator raft list-peers); [ $(grep -c true <<<$peers) = 3 ] && ! grep "+servers[2]+" <<<$peers")
		}
	})
}
