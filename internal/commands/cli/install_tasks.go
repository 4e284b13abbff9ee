package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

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

// findPrograms fills in the programs' defaults, and checks those that are named as far as this machine can.
func (r *installer) findPrograms() error {
	cmd, cfg, before, whole := r.cmd, &r.named, r.before(), r.whole()
	if whole.Binary == "" {
		own, err := os.Executable()
		if err != nil {
			return err
		}
		r.fillIn("binary", &cfg.Binary, own)
	} else if cfg.Binary == "" && install.IsOtherProgram(whole.Binary) {
		r.notice("the jobs keep running %s, which differs from this program. To upgrade, replace that file on the nodes, or give --binary.", whole.Binary)
	}
	if whole.Simc == "" {
		r.fillIn("simc", &cfg.Simc, "simc")
	}
	docker := whole.Driver == install.Docker
	if docker && whole.ChunkBinary == "" && !install.IsURL(r.whole().Binary) && (before.Driver != install.Docker || cfg.Binary != "" || before.ChunkBinary != "") {
		r.fillIn("chunk-binary", &cfg.ChunkBinary, install.BinaryInImage)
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
	// Profiles that were found beside SimC follow it.
	reset := slices.Contains(cfg.Reset, "profiles")
	if cfg.Profiles == "" && (reset || cfg.Simc != "" && (before.Profiles == "" || before.Profiles == install.Profiles(before.Simc))) {
		cfg.Reset = append(cfg.Reset, "profiles")
		r.fillIn("profiles", &cfg.Profiles, install.Profiles(r.whole().Simc))
	}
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
