package agents

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	consulapi "github.com/hashicorp/consul/api"
)

// Certificate is the paths of a certificate, its key and its authority.
type Certificate struct{ CA, Cert, Key string }

const securedNomad = `acl {
  enabled = true
}
tls {
  http = true
  rpc = true
  verify_server_hostname = true
  verify_https_client = true
  ca_file = %q
  cert_file = %q
  key_file = %q
}
`

const securedConsul = `acl {
  enabled = true
  default_policy = "deny"
}
verify_incoming = true
verify_outgoing = true
ca_file = %q
cert_file = %q
key_file = %q
ports {
  http = -1
  https = %d
}
`

// Secure turns on ACLs and mutual TLS. Call it before Start, which then does not wait
// for the agent's node, because only a token could see it.
func (n *Nomad) Secure(c Certificate) {
	n.Addr = strings.Replace(n.Addr, "http:", "https:", 1)
	n.secure("-config", fmt.Sprintf(securedNomad, c.CA, c.Cert, c.Key), c, n.Addr+"/v1/status/leader")
}

// Secure turns on ACLs and mutual TLS. Call it before Start.
func (c *Consul) Secure(cert Certificate) {
	c.Addr = strings.Replace(c.Addr, "http:", "https:", 1)
	c.secure("-config-file", fmt.Sprintf(securedConsul, cert.CA, cert.Cert, cert.Key, c.ports[0]), cert, c.Addr+"/v1/status/leader")
}

func (p *Process) secure(flag, config string, c Certificate, leaderURL string) {
	prepare, path := p.prepare, filepath.Join(p.dir, "secured.hcl")
	p.prepare = func(ctx context.Context) ([]string, []string, error) {
		args, env, err := prepare(ctx)
		if err != nil {
			return nil, nil, err
		}
		return append(args, flag, path), env, os.WriteFile(path, []byte(config), 0o600)
	}
	p.ready = func(ctx context.Context) error {
		mutual, err := consulapi.SetupTLSConfig(&consulapi.TLSConfig{CAFile: c.CA, CertFile: c.Cert, KeyFile: c.Key})
		if err != nil {
			return err
		}
		client := &http.Client{Timeout: probeTimeout, Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: mutual}}
		return probeWith(ctx, client, leaderURL, "127.0.0.1")
	}
}
