package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/local/devcluster"
)

const noStandInUsage = "fail, and show and save no result, if the stand-in engine makes the numbers up"

// standInReport is how the data.json of the stand-in starts.
const standInReport = `{"version":"stand-in"`

// probeTimeout is how long an engine may take to say that it has no input.
const probeTimeout = 10 * time.Second

// errStandIn ends the error of every command that --no-stand-in has failed.
var errStandIn = errors.New("--no-stand-in forbids its made-up numbers")

func standInError(id string) error {
	return fmt.Errorf("sim %s ran on the stand-in engine, and %w", id, errStandIn)
}

// requireRealSimc fails if a local cluster with the given --simc would run the stand-in. It
// asks the engine itself, which may be a copy or a script under any name. An engine that does
// not start is left for the cluster to explain, and the result is checked in any case.
func requireRealSimc(ctx context.Context, simc string) error {
	if simc == "" {
		path, standIn, err := devcluster.FindSimc()
		if err != nil {
			return usageError(err)
		} else if standIn {
			return usageError(fmt.Errorf("there is no simc on PATH, only the stand-in engine, and %w: give --simc", errStandIn))
		}
		simc = path
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	probe := exec.CommandContext(ctx, simc)
	probe.WaitDelay = time.Second
	if output, _ := probe.CombinedOutput(); bytes.Contains(output, []byte(ranking.StandInWarning)) {
		return usageError(fmt.Errorf("%s is the stand-in engine, and %w", simc, errStandIn))
	}
	return nil
}

// ranOnStandIn reports whether the stand-in ran a sim that is done. An earlier release has
// stored only a warning about that. If it had too many warnings to list, the report tells.
func ranOnStandIn(ctx context.Context, client *api.Client, status api.Status) (standIn bool, err error) {
	cutShort := slices.ContainsFunc(status.Result.Warnings, func(warning string) bool { return strings.HasPrefix(warning, "... and ") })
	if standIn = status.Result.RanOnStandIn(); standIn || !cutShort {
		return standIn, nil
	}
	err = client.File(ctx, status.ID, api.DataJSON, func(body io.Reader) error {
		start, err := io.ReadAll(io.LimitReader(body, int64(len(standInReport))))
		standIn = string(start) == standInReport
		return err
	})
	return standIn, err
}
