package devcluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/hashicorp/go-hclog"

	"github.com/simfleet/simfleet/internal/local/tools"
)

const standInName = "simc-standin"

// FindSimc returns the engine for a local cluster: a real simc on PATH, else
// the stand-in, beside this program or on PATH. The stand-in's numbers are not
// real, and the caller must say so.
func FindSimc() (path string, standIn bool, err error) {
	if path, err := exec.LookPath("simc"); err == nil {
		return path, false, nil
	}
	self, err := os.Executable()
	if err != nil {
		return "", false, err
	}
	for _, candidate := range []string{filepath.Join(filepath.Dir(self), standInName), standInName} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, true, nil
		}
	}
	return "", false, errors.New("found no SimulationCraft: put simc on PATH, or give its path with --simc")
}

// Complete checks cfg, fills in the defaults and makes the programs' paths
// absolute. Start does so too.
func (cfg *Config) Complete() (err error) {
	switch {
	case cfg.Dir == "":
		return errors.New("a local cluster needs a directory: give one with --dir")
	case cfg.Nodes < 0:
		return fmt.Errorf("--nodes %d: give 0 or more", cfg.Nodes)
	case cfg.Threads < 0:
		return fmt.Errorf("--threads %d: give a positive number, or 0 for all cores", cfg.Threads)
	case cfg.AutoscaleTo > 0 && cfg.Nodes > 0:
		return errors.New("an autoscaled cluster starts from zero nodes")
	}
	if cfg.Calendar != "" {
		if cfg.Calendar, err = filepath.Abs(cfg.Calendar); err != nil {
			return err
		}
	}
	if cfg.Log == nil {
		cfg.Log = hclog.NewNullLogger()
	}
	if cfg.Simc == "" {
		if cfg.Simc, _, err = FindSimc(); err != nil {
			return err
		}
	}
	if cfg.Simc, err = lookPathAbs(cfg.Simc); err != nil {
		return fmt.Errorf("--simc must name SimulationCraft's program: %w", err)
	}
	if cfg.Binary == "" {
		if cfg.Binary, err = os.Executable(); err != nil {
			return err
		}
	}
	cfg.Binary, err = lookPathAbs(cfg.Binary)
	return err
}

func lookPathAbs(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// findAgents looks for Nomad and Consul beside simfleet, then on PATH, and
// fetches a missing one into the user's cache directory.
func findAgents(ctx context.Context, cfg Config) (nomad, consul string, err error) {
	find := func(tool tools.Tool) (string, error) {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(cfg.Binary), tool.Name)); err == nil {
			return path, nil
		}
		return tools.Store{Log: cfg.Log}.Get(ctx, tool)
	}
	if nomad, err = find(tools.Nomad); err != nil {
		return "", "", err
	}
	consul, err = find(tools.Consul)
	return nomad, consul, err
}
