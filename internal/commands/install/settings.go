package install

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/simfleet/simfleet/jobs"
)

// setting is one thing that an installation remembers, other than a secret or a tenant.
type setting struct {
	// name is that of its flag, if it has one.
	name string
	// variable is the jobspec variable that it sets in each of jobs. The first of
	// them that is installed says what the setting is now.
	variable string
	jobs     []string
	// field is nil for a variable that only `nomad job run -var` sets.
	field field
}

// values has settings by their names. One that is absent or empty is at its default.
type values map[string]string

// The settings that need code of their own.
const (
	settingBinary      = "binary"
	settingChunkBinary = "chunk-binary"
	settingDriver      = "driver"
	settingImage       = "image"
	settingCloud       = "cloud"
	settingCA          = "api-ca"
)

// settings lists all settings, with their fields in cfg.
func (cfg *Config) settings() []setting {
	var (
		chunk      = []string{jobs.ChunkID}
		dispatcher = []string{jobs.DispatcherID}
		follower   = []string{jobs.SubmitID}
		watcher    = []string{jobs.SpotWatchID}
		services   = []string{jobs.DispatcherID, jobs.SubmitID, jobs.SpotWatchID}
	)
	return []setting{
		{settingBinary, "binary", services, textField{&cfg.Binary}},
		{"service-driver", "driver", services, textField{(*string)(&cfg.ServiceDriver)}},
		{settingCA, "api_ca", []string{jobs.DispatcherID, jobs.ChunkID, jobs.SubmitID}, textField{&cfg.CA}},

		{settingDriver, "driver", chunk, textField{(*string)(&cfg.Driver)}},
		{settingImage, "image", chunk, textField{&cfg.Image}},
		{settingChunkBinary, "binary", chunk, textField{&cfg.ChunkBinary}},
		{"simc", "simc", chunk, textField{&cfg.Simc}},
		{"node-pool", "node_pool", []string{jobs.ChunkID, jobs.SpotWatchID}, textField{&cfg.NodePool}},
		{"slot-network", "slot_network", chunk, textField{&cfg.SlotNetwork}},
		{"slot-port", "slot_port", chunk, nil},
		{"engine-volume", "engine_volume", chunk, textField{&cfg.EngineVolume}},
		{"threads", "threads", chunk, numberField{&cfg.Threads}},
		{"memory", "memory", chunk, numberField{&cfg.Memory}},

		{"ports", "ports", dispatcher, numbersField{&cfg.Ports}},
		{"nomad-addr", "nomad_addr", []string{jobs.DispatcherID, jobs.SpotWatchID}, textField{&cfg.NomadAddr}},
		{"consul-addr", "consul_addr", dispatcher, textField{&cfg.ConsulAddr}},
		{"s3-endpoint", "s3_endpoint", dispatcher, textField{&cfg.S3Endpoint}},
		{"s3-region", "s3_region", dispatcher, textField{&cfg.S3Region}},
		{"bucket", "bucket", dispatcher, textField{&cfg.Bucket}},
		{"profiles", "profiles", dispatcher, textField{&cfg.Profiles}},
		{"dispatcher-memory", "memory", dispatcher, numberField{&cfg.DispatcherMemory}},
		{"public-url", "public_url", dispatcher, textField{&cfg.PublicURL}},
		{"allow-unauthenticated", "allow_unauthenticated", dispatcher, switchField{&cfg.AllowUnauthenticated}},
		{"allow-host", "allow_hosts", dispatcher, textsField{&cfg.AllowHosts}},

		{"follower-memory", "memory", follower, nil},

		{settingCloud, "cloud", watcher, textField{(*string)(&cfg.SpotWatch.Cloud)}},
		{"metadata-addr", "metadata_addr", watcher, textField{&cfg.SpotWatch.MetadataAddr}},
		{"autoscaling-endpoint", "autoscaling_endpoint", watcher, textField{&cfg.SpotWatch.AutoScalingEndpoint}},
		{"hook", "hook", watcher, textField{&cfg.SpotWatch.Hook}},
		{"flush-hook", "flush_hook", watcher, textField{&cfg.SpotWatch.FlushHook}},
		{"hook-timeout", "hook_timeout", watcher, nil},
		{"watcher-memory", "memory", watcher, nil},
	}
}

func allSettings() []setting { return new(Config).settings() }

func (s setting) isWatchers() bool { return s.jobs[0] == jobs.SpotWatchID }

// values returns the settings that cfg names.
func (cfg *Config) values() values {
	named := values{}
	for _, s := range cfg.settings() {
		if s.field != nil && s.field.get() != "" {
			named[s.name] = s.field.get()
		}
	}
	return named
}

// KeepOnly empties the fields whose flags were not given, so that the flags' defaults
// change nothing. A flag that was given as empty, 0 or false joins Reset.
func (cfg *Config) KeepOnly(given func(flag string) bool) {
	for _, s := range cfg.settings() {
		switch {
		case s.field == nil:
		case !given(s.name):
			s.field.set("")
		case s.field.get() == "":
			cfg.Reset = append(cfg.Reset, s.name)
		}
	}
}

// checkReset refuses a name that is no setting's, or that cfg also gives a value.
func (cfg *Config) checkReset() error {
	var known []string
	for _, s := range allSettings() {
		known = append(known, s.name)
	}
	for name := range resettableItems {
		known = append(known, name)
	}
	slices.Sort(known)
	named := cfg.values()
	for _, name := range cfg.Reset {
		if !slices.Contains(known, name) {
			return fmt.Errorf("--reset %q: the settings are %s", name, strings.Join(known, ", "))
		}
		if named[name] != "" {
			return fmt.Errorf("--reset %s contradicts --%[1]s: give one of them", name)
		}
	}
	return nil
}

// field is a field of Config as text, in which its zero value is "".
// The texts come from get or from a job's numbers, so set need not refuse any.
type field interface {
	get() string
	set(text string)
}

type (
	textField    struct{ value *string }
	numberField  struct{ value *int }
	switchField  struct{ value *bool }
	textsField   struct{ value *[]string }
	numbersField struct{ value *[]int }
)

func (f textField) get() string     { return *f.value }
func (f textField) set(text string) { *f.value = text }

func (f numberField) get() string     { return numberText(*f.value) }
func (f numberField) set(text string) { *f.value, _ = strconv.Atoi(text) }

func (f switchField) get() string     { return switchText(*f.value) }
func (f switchField) set(text string) { *f.value = text != "" }

func (f textsField) get() string     { return strings.Join(*f.value, ",") }
func (f textsField) set(text string) { *f.value = splitList(text) }

func (f numbersField) get() string {
	var texts []string
	for _, n := range *f.value {
		texts = append(texts, strconv.Itoa(n))
	}
	return strings.Join(texts, ",")
}

func (f numbersField) set(text string) {
	*f.value = nil
	for _, part := range splitList(text) {
		n, _ := strconv.Atoi(part)
		*f.value = append(*f.value, n)
	}
}

func numberText(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

func switchText(on bool) string {
	if !on {
		return ""
	}
	return "true"
}

func splitList(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(text, ",")
}
