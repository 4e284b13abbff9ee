package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-viper/mapstructure/v2"
)

// ProviderName names what runs the instances.
type ProviderName string

// The providers.
const (
	AWS   ProviderName = "aws"
	Local ProviderName = "local"
)

// The defaults of a target block.
const (
	defaultNodePool    = "spot"
	defaultJoinTimeout = 10 * time.Minute
)

// Target is a policy's block for our target. docs/scaling.md describes the keys.
type Target struct {
	Provider       ProviderName  `mapstructure:"provider"`
	Groups         []string      `mapstructure:"groups"`
	NodePool       string        `mapstructure:"node_pool"`
	ScaleInDelay   time.Duration `mapstructure:"scale_in_delay"`
	JoinTimeout    time.Duration `mapstructure:"join_timeout"`
	MirrorCalendar string        `mapstructure:"mirror_calendar"`
	// DryRun is a key that the agent defines. As in the agent, only "true" turns it on.
	DryRun string `mapstructure:"dry-run"`

	AWSRegion       string `mapstructure:"aws_region"`
	AWSEndpoint     string `mapstructure:"aws_endpoint"`
	AWSInstanceRole bool   `mapstructure:"aws_instance_role"`

	LocalDir        string `mapstructure:"local_dir"`
	LocalNomad      string `mapstructure:"local_nomad"`
	LocalServerPort int    `mapstructure:"local_server_port"`
	LocalPorts      []int  `mapstructure:"local_ports"`
}

// ParseTarget reads and checks a target block.
func ParseTarget(block map[string]string) (Target, error) {
	block = maps.Clone(block)
	maps.DeleteFunc(block, func(key, _ string) bool { return strings.HasPrefix(key, "_nomad_autoscaler_") })
	cfg := Target{NodePool: defaultNodePool, JoinTimeout: defaultJoinTimeout, DryRun: "false"}
	var found mapstructure.Metadata
	decoder, err := mapstructure.NewDecoder(&mapstructure.DecoderConfig{
		Result: &cfg, Metadata: &found, WeaklyTypedInput: true,
		MatchName:  func(key, field string) bool { return key == field },
		DecodeHook: mapstructure.ComposeDecodeHookFunc(mapstructure.StringToTimeDurationHookFunc(), mapstructure.StringToWeakSliceHookFunc(",")),
	})
	if err == nil {
		err = decoder.Decode(block)
	}
	if bad, ok := errors.AsType[*mapstructure.DecodeError](err); ok {
		return Target{}, keyError{bad.Name(), bad}
	} else if err != nil {
		return Target{}, err
	}
	if slices.Sort(found.Unused); len(found.Unused) > 0 {
		return Target{}, keyErrorf(found.Unused[0], "the target has no key %s: see docs/scaling.md for its keys", strings.Join(found.Unused, " or "))
	}
	for i, group := range cfg.Groups {
		cfg.Groups[i] = strings.TrimSpace(group)
	}
	return cfg, cfg.check()
}

// keyError is a mistake in a target block, with the key to blame.
type keyError struct {
	key string
	error
}

func keyErrorf(key, format string, args ...any) error {
	return keyError{key, fmt.Errorf(format, args...)}
}

func (t Target) check() error {
	switch {
	case t.Provider != AWS && t.Provider != Local:
		return keyErrorf("provider", "provider is %q: give %q or %q", t.Provider, AWS, Local)
	case len(t.Groups) == 0 || slices.Contains(t.Groups, ""):
		return keyErrorf("groups", "groups lacks a name: give the groups in order of preference, separated by commas")
	case len(slices.Compact(slices.Sorted(slices.Values(t.Groups)))) < len(t.Groups):
		return keyErrorf("groups", "groups names a group twice")
	case t.NodePool == "":
		return keyErrorf("node_pool", "node_pool is empty: give the pool that the instances join")
	case t.ScaleInDelay < 0:
		return keyErrorf("scale_in_delay", "scale_in_delay cannot be negative")
	case t.JoinTimeout <= 0:
		return keyErrorf("join_timeout", "join_timeout must be longer than an instance takes to boot and join")
	case t.DryRun != "true" && t.DryRun != "false":
		return keyErrorf("dry-run", `dry-run is %q: give "true" or "false"`, t.DryRun)
	case t.Provider == Local && t.MirrorCalendar != "":
		return keyErrorf("mirror_calendar", "mirror_calendar needs the provider aws: local groups have no scheduled actions")
	case t.Provider == Local && (t.LocalDir == "" || t.LocalNomad == "" || t.LocalServerPort == 0 || len(t.LocalPorts) == 0):
		return keyErrorf("provider", "the provider local needs local_dir, local_nomad, local_server_port and local_ports: `simfleet dev --autoscale` sets them")
	}
	return nil
}

// Dry reports whether the target is to log its actions instead of taking them.
func (t Target) Dry() bool { return t.DryRun == "true" }
