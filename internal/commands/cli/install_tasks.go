package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/commands/install"
)

// taskFlags are those of `install` that say how the tasks run.
func taskFlags(cmd *cobra.Command, cfg *install.Config) {
	flags := cmd.Flags()
	flags.StringVar((*string)(&cfg.Driver), "driver", string(install.RawExec), "the chunks' `driver`: exec or docker in production, raw_exec for development")
	flags.StringVar((*string)(&cfg.ServiceDriver), "service-driver", string(install.RawExec), "the other jobs' `driver`: exec or raw_exec")
	flags.StringVar(&cfg.Image, "image", "", "the chunks' `image`, for docker")
	flags.StringVar(&cfg.Binary, "binary", "", "simfleet's `path` on the nodes, or a URL that ends in ?checksum=sha256:HEX (default this program's path)")
	flags.StringVar(&cfg.ChunkBinary, "chunk-binary", "", "the same for the chunks alone: a `path` or URL (default --binary; for docker, simfleet in the image)")
	flags.StringVar(&cfg.Simc, "simc", "simc", "SimC's `path` on the nodes or in the image, or a URL that ends in ?checksum=sha256:HEX")
	flags.StringVar(&cfg.EngineVolume, "engine-volume", "", "for exec and docker: a host `volume` of every spot node, in which it keeps engines (default none, so each chunk fetches its engine)")
	flags.IntVar(&cfg.Memory, "memory", 2048, "the `megabytes` of a chunk, which exec and docker enforce")
	flags.IntVar(&cfg.DispatcherMemory, "dispatcher-memory", 1024, "the `megabytes` of each replica of the dispatcher")
}

// findPrograms fills in the programs' defaults, and checks them as far as this machine can.
func findPrograms(cmd *cobra.Command, cfg *install.Config) (err error) {
	if cfg.Binary == "" {
		if cfg.Binary, err = os.Executable(); err != nil {
			return err
		}
	}
	docker := cfg.Driver == install.Docker
	if docker && !install.IsURL(cfg.Binary) {
		cfg.ChunkBinary = cmp.Or(cfg.ChunkBinary, "simfleet")
	}
	for _, program := range []*string{&cfg.Binary, &cfg.ChunkBinary, &cfg.Simc} {
		inImage := docker && program != &cfg.Binary
		switch {
		case install.IsURL(*program):
			err := install.Verify(cmd.Context(), *program)
			if errors.As(err, new(*install.ChecksumError)) {
				return usageError(err)
			}
			if err != nil {
				fmt.Fprintf(cmd.ErrOrStderr(), "Notice: this machine cannot check a download (%v); the nodes must reach it.\n", err)
			}
		case *program == "" || inImage:
		case program == &cfg.Simc:
			*program = absoluteProgramPath(cmd, *program, "the nodes must have it, unless you set a default with `simfleet engine add`")
		default:
			*program = absoluteProgramPath(cmd, *program, "the nodes must have it")
		}
	}
	cfg.Profiles = cmp.Or(cfg.Profiles, install.Profiles(cfg.Simc))
	return nil
}

// absoluteProgramPath returns the absolute path of a program. If this machine does not
// have it, it prints a notice and returns the name unchanged, since the nodes may have
// it.
func absoluteProgramPath(cmd *cobra.Command, program, advice string) string {
	path, err := exec.LookPath(program)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		fmt.Fprintf(cmd.ErrOrStderr(), "Notice: this machine has no %s; %s.\n", program, advice)
		return program
	}
	return path
}
