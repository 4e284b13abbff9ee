package install

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/node/spotwatch"
)

// Driver is a task driver of Nomad.
type Driver string

// The drivers that the jobspecs know. RawExec isolates nothing.
const (
	Exec    Driver = "exec"
	Docker  Driver = "docker"
	RawExec Driver = "raw_exec"
)

// BinaryInImage is the chunks' simfleet under Docker, unless another is named: the one on the image's PATH.
const BinaryInImage = "simfleet"

// minMemoryMB is about what simfleet needs to start at all.
const minMemoryMB = 32

// Config says where the jobs find their services and programs. Addresses and
// paths must be valid on the nodes. An empty field keeps what is installed, or else
// takes the jobspec's default; only S3Endpoint and the access to S3 have none.
type Config struct {
	NomadAddr  string
	ConsulAddr string
	S3Endpoint string
	S3Region   string
	Bucket     string
	AccessKey  string
	SecretKey  string
	// SessionToken goes with temporary keys.
	SessionToken string
	// InstanceRole has the dispatcher use the role of its EC2 instance. This, keys, or the
	// Credentials of ReadKeySource replace whichever of them was installed.
	InstanceRole bool
	// Credentials replace the installed ones of the same names.
	Credentials Credentials
	// PublicURL is the one by which users reach the dispatcher.
	PublicURL string
	// CA is the PEM of the authority by which the jobs check the API's certificate.
	CA string
	// Tenants has the tier of each tenant to add or change. They need ACLs.
	Tenants map[sim.Tenant]string
	// AllowUnauthenticated and AllowHosts are the dispatcher's flags.
	AllowUnauthenticated bool
	AllowHosts           []string
	// NodePool is the pool that runs chunks.
	NodePool string
	// SlotNetwork is a host network of that pool's nodes. A node has one slot
	// for each of its addresses there.
	SlotNetwork string
	// EngineVolume is a host volume of those nodes, in which they keep engines under exec and docker.
	EngineVolume string
	// Driver runs the chunks, and ServiceDriver the other jobs.
	Driver        Driver
	ServiceDriver Driver
	// Image is the chunks' image under Docker.
	Image string
	// Binary and Simc are simfleet and SimC: each a path, or a URL with a checksum.
	Binary string
	Simc   string
	// ChunkBinary, if set, replaces Binary for the chunks.
	ChunkBinary string
	// Profiles is the path of SimC's bundled profiles.
	Profiles string
	// Memory is the megabytes of a chunk, and DispatcherMemory those of a replica.
	Memory           int
	DispatcherMemory int
	// Threads is the size of a slot; 0 is all of a node's cores.
	Threads int
	// Ports has one port for each replica of the dispatcher.
	Ports []int
	// SpotWatch, if it is empty, leaves the watcher's job unregistered, or as it is.
	SpotWatch spotwatch.Settings
	// Reset has the settings that return to their defaults, by the names of their flags.
	Reset []string
	// Restart restarts the replicas and the watchers even if nothing has changed.
	Restart bool
}

// Validate refuses a whole installation that cannot work.
func (cfg *Config) Validate() error {
	if err := cfg.CheckValues(); err != nil {
		return err
	}
	switch {
	case cfg.S3Endpoint == "":
		return errors.New("no S3 endpoint: set AWS_ENDPOINT_URL to the URL of the S3 server")
	case cfg.Driver == Docker && cfg.Image == "":
		return errors.New("the docker driver needs an image: give --image")
	case cfg.Driver != Docker && cfg.Image != "":
		return errors.New("only the docker driver takes an image: give --driver docker")
	case cfg.SpotWatch.Empty():
		return nil
	}
	return cfg.SpotWatch.Validate()
}

// CheckValues refuses what cannot work whatever is installed.
func (cfg *Config) CheckValues() error {
	if err := cfg.checkReset(); err != nil {
		return err
	}
	if _, err := api.ParsePublicURL(cfg.PublicURL); err != nil {
		return err
	}
	if cfg.Threads < 0 {
		return fmt.Errorf("%d threads: give a positive number, or 0 for all of a node's cores", cfg.Threads)
	}
	for tenant, tier := range cfg.Tenants {
		if err := tenant.Check(); err != nil {
			return err
		}
		if tier == "" {
			return fmt.Errorf("the tenant %s has no tier: give it as %[1]s=public, for example", tenant)
		}
	}
	for i, port := range cfg.Ports {
		if port < 1 || port > 65535 || slices.Contains(cfg.Ports[:i], port) {
			return fmt.Errorf("port %d: each replica needs a port of its own, from 1 to 65535", port)
		}
	}
	for _, megabytes := range []int{cfg.Memory, cfg.DispatcherMemory} {
		if megabytes != 0 && megabytes < minMemoryMB {
			return fmt.Errorf("%d MB of memory: give at least %d", megabytes, minMemoryMB)
		}
	}
	for _, program := range []string{cfg.Binary, cfg.ChunkBinary, cfg.Simc} {
		if IsURL(program) {
			if _, err := parseDownload(program); err != nil {
				return err
			}
		}
	}
	return cfg.validateDrivers()
}

func (cfg *Config) validateDrivers() error {
	switch {
	case !slices.Contains([]Driver{"", Exec, Docker, RawExec}, cfg.Driver):
		return fmt.Errorf("driver %q: chunks run under exec, docker or raw_exec", cfg.Driver)
	case !slices.Contains([]Driver{"", Exec, RawExec}, cfg.ServiceDriver):
		return fmt.Errorf("service driver %q: the other jobs run under exec or raw_exec", cfg.ServiceDriver)
	}
	return nil
}

// makePathsAbsolute is needed because a task starts in a directory of its own.
func (cfg *Config) makePathsAbsolute() error {
	for _, path := range []*string{&cfg.Binary, &cfg.ChunkBinary, &cfg.Simc, &cfg.Profiles, &cfg.SpotWatch.Hook, &cfg.SpotWatch.FlushHook} {
		// A program's bare name is looked up on the node's PATH.
		if *path == "" || IsURL(*path) || (path != &cfg.Profiles && !strings.Contains(*path, "/")) {
			continue
		}
		absolute, err := filepath.Abs(*path)
		if err != nil {
			return err
		}
		*path = absolute
	}
	return nil
}
