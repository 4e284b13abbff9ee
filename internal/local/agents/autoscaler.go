package agents

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/simfleet/simfleet/nomad"
)

// AutoscalerConfig is what a local Nomad Autoscaler has in place of the values
// in nomad/autoscaler.hcl.
type AutoscalerConfig struct {
	Port int
	// PluginDir holds simfleet-autoscaler.
	PluginDir string
	NomadAddr string
	// Dispatchers are URLs, separated by commas. Without any, they are found through Nomad.
	Dispatchers string
	// Calendar is a path, and Policy the text of the only policy.
	Calendar string
	Policy   []byte
}

// Autoscaler is a Nomad Autoscaler agent.
type Autoscaler struct{ Process }

// NewAutoscaler describes an agent that lives in dir, an absolute path. Each start
// first kills the plugins of the previous one, but not the tasks on their nodes.
func NewAutoscaler(binary, dir string, cfg AutoscalerConfig) *Autoscaler {
	return &Autoscaler{Process{
		name: "autoscaler", dir: dir, binary: binary,
		ports: []int{cfg.Port},
		prepare: func(context.Context) ([]string, []string, error) {
			plugins, err := agentProcesses(dir)
			policies := filepath.Join(dir, "policies")
			if err := errors.Join(err, killAgentProcesses(dir, plugins), os.MkdirAll(policies, 0o700)); err != nil {
				return nil, nil, err
			}
			if err := os.WriteFile(filepath.Join(policies, "policy.hcl"), cfg.Policy, 0o600); err != nil {
				return nil, nil, err
			}
			configs, err := writeConfigs(dir, "-config", nomad.Autoscaler, cfg.overrides(policies))
			// A killed plugin leaves its socket behind, whose path must be short:
			// this one is relative to dir, where the agent and its plugins run.
			sockets := filepath.Join(dir, "sockets")
			err = errors.Join(err, os.RemoveAll(sockets), os.Mkdir(sockets, 0o700))
			return append([]string{"agent"}, configs...), []string{"PLUGIN_UNIX_SOCKET_DIR=sockets"}, err
		},
		ready: func(ctx context.Context) error { return Probe(ctx, URL(cfg.Port)+"/v1/health", "") },
	}}
}

func (cfg AutoscalerConfig) overrides(policies string) string {
	file := hclwrite.NewEmptyFile()
	body := file.Body()
	body.SetAttributeValue("plugin_dir", cty.StringVal(cfg.PluginDir))
	body.AppendNewBlock("nomad", nil).Body().SetAttributeValue("address", cty.StringVal(cfg.NomadAddr))
	body.AppendNewBlock("http", nil).Body().SetAttributeValue("bind_port", cty.NumberIntVal(int64(cfg.Port)))
	body.AppendNewBlock("policy", nil).Body().SetAttributeValue("dir", cty.StringVal(policies))
	apm := body.AppendNewBlock("apm", []string{"simfleet"}).Body()
	apm.SetAttributeValue("driver", cty.StringVal("simfleet-autoscaler"))
	apm.SetAttributeValue("config", cty.MapVal(map[string]cty.Value{
		"address": cty.StringVal(cfg.Dispatchers), "calendar": cty.StringVal(cfg.Calendar),
	}))
	return string(file.Bytes())
}
