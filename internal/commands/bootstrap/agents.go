package bootstrap

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"text/template"

	"github.com/hashicorp/go-version"

	"github.com/simfleet/simfleet/nomad"
)

// shipped has the agents' configuration and the systemd units.
//
//go:embed files
var shipped embed.FS

// The files that hold a gossip key. An agent reads its key only at its first start, and
// then keeps a keyring in its data. So a change to these calls for no restart.
const (
	nomadGossipFile  = "nomad.d/20-gossip.hcl"
	consulGossipFile = "consul.d/20-gossip.hcl"
)

// hostFacts are what the templates in files/ know of a host.
type hostFacts struct {
	Settings
	Role   role
	Tokens tokens
	// Address is the host's own in the cluster's network, and Interface the one that has it.
	Address, Interface string
	// ConsulVersion matters because Consul refuses a key that it does not know.
	ConsulVersion *version.Version
}

func (h hostFacts) IsServer() bool { return h.Role == serverRole }

func (h hostFacts) ConsulAtLeast(least string) bool {
	return h.ConsulVersion.Core().GreaterThanOrEqual(version.Must(version.NewVersion(least)))
}

// SkippedFingerprints spares only the named cloud, and only on spot nodes: the autoscaler knows them by their instances' IDs.
func (h hostFacts) SkippedFingerprints() string {
	all := []string{"env_aws", "env_gce", "env_azure", "env_digitalocean", "consul", "vault"}
	return strings.Join(slices.DeleteFunc(all, func(name string) bool { return h.Role == spotRole && name == "env_"+h.Cloud }), ",")
}

// agentFiles returns the configuration of the host's agents.
func (f *Folder) agentFiles(facts hostFacts) (files, error) {
	facts.Settings, facts.Role, facts.Tokens = f.settings, f.secrets.Role, f.secrets.Tokens
	made := files{"nomad.d/20-spot-client.hcl": []byte(nomad.SpotClient), "nomad.d/20-engine-cache.hcl": []byte(nomad.EngineCache)}
	agents := []string{"nomad"}
	if facts.IsServer() {
		agents = append(agents, "consul")
		made = files{
			"nomad.d/20-templates.hcl": []byte(nomad.Templates),
			nomadGossipFile:            fmt.Appendf(nil, "server {\n  encrypt = %q\n}\n", f.secrets.Gossip.Nomad),
			consulGossipFile:           fmt.Appendf(nil, "encrypt = %q\n", f.secrets.Gossip.Consul),
		}
	}
	templates, err := template.New("").Funcs(template.FuncMap{"list": hclList}).ParseFS(shipped, "files/*.tmpl")
	if err != nil {
		return nil, err
	}
	for _, agent := range agents {
		var config bytes.Buffer
		if err := templates.ExecuteTemplate(&config, agent+".hcl.tmpl", facts); err != nil {
			return nil, err
		}
		made[agent+".d/10-host.hcl"] = config.Bytes()
	}
	return made, nil
}

func hclList(items []string) (string, error) {
	text, err := json.Marshal(items)
	return string(text), err
}
