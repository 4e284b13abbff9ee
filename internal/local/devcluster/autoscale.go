package devcluster

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/policies"
)

const (
	autoscalerName = "nomad-autoscaler"
	pluginName     = "simfleet-autoscaler"
	shippedPolicy  = "both.hcl"
	// noEvents is the calendar of a cluster that was given none.
	noEvents = "# Events for this cluster: see docs/calendar.md. Edits apply at once.\ntime_zone = \"UTC\"\n"
)

// newAutoscaler describes the agent that runs the spot nodes.
func (c *Cluster) newAutoscaler(cfg Config, nomadBinary string, id identity) (*agents.Autoscaler, error) {
	agent, agentErr := findProgram(cfg, autoscalerName)
	plugin, pluginErr := findProgram(cfg, pluginName)
	if err := cmp.Or(agentErr, pluginErr); err != nil {
		return nil, err
	}
	if cfg.Calendar == "" {
		cfg.Calendar = c.dir.calendar()
		if _, err := os.Stat(cfg.Calendar); errors.Is(err, os.ErrNotExist) {
			if err := os.WriteFile(cfg.Calendar, []byte(noEvents), 0o600); err != nil {
				return nil, err
			}
		}
	}
	var ports []string
	for _, port := range id.Nodes[:cfg.AutoscaleTo] {
		ports = append(ports, strconv.Itoa(port))
	}
	policy, err := devPolicy(cfg.AutoscaleTo, [][2]string{
		{"provider", "local"},
		{"groups", "spot"},
		{"scale_in_delay", "5s"},
		{"join_timeout", "1m"},
		{"local_dir", c.dir.dataDir()},
		{"local_nomad", nomadBinary},
		{"local_server_port", strconv.Itoa(id.Nomad.RPC)},
		{"local_ports", strings.Join(ports, ",")},
	})
	if err != nil {
		return nil, fmt.Errorf("adapt policies/%s: %w", shippedPolicy, err)
	}
	return agents.NewAutoscaler(agent, c.dir.service("autoscaler"), agents.AutoscalerConfig{
		Port: id.Autoscaler, PluginDir: filepath.Dir(plugin), NomadAddr: c.Server.Addr,
		Calendar: cfg.Calendar, Policy: policy,
	}), nil
}

// findProgram looks beside simfleet, then on PATH, for a program that simfleet cannot fetch.
func findProgram(cfg Config, name string) (string, error) {
	if path, err := exec.LookPath(filepath.Join(filepath.Dir(cfg.Binary), name)); err == nil {
		return path, nil
	}
	path, err := lookPathAbs(name)
	if err != nil {
		return "", fmt.Errorf("--autoscale needs %s beside %s or on PATH: an archive has simfleet-autoscaler, nomad-autoscaler is "+
			"HashiCorp's, and in a checkout `make build tools` builds both", name, cfg.Binary)
	}
	return path, nil
}

// devPolicy is the shipped policy with another target and maximum, and short timers.
func devPolicy(maxNodes int, targetKeys [][2]string) ([]byte, error) {
	text, err := policies.FS.ReadFile(shippedPolicy)
	if err != nil {
		return nil, err
	}
	file, diagnostics := hclwrite.ParseConfig(text, shippedPolicy, hcl.InitialPos)
	if diagnostics.HasErrors() {
		return nil, diagnostics
	}
	scaling := file.Body().Blocks()[0].Body()
	scaling.SetAttributeValue("max", cty.NumberIntVal(int64(maxNodes)))
	policy := scaling.FirstMatchingBlock("policy", nil).Body()
	for _, timer := range []string{"evaluation_interval", "cooldown", "cooldown_on_scale_up"} {
		policy.SetAttributeValue(timer, cty.StringVal("1s"))
	}
	target := policy.FirstMatchingBlock("target", []string{"simfleet"}).Body()
	target.Clear()
	target.AppendNewline()
	for key := range target.Attributes() {
		target.RemoveAttribute(key)
	}
	for _, pair := range targetKeys {
		target.SetAttributeValue(pair[0], cty.StringVal(pair[1]))
	}
	return file.Bytes(), nil
}
