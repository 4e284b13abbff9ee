package cli

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

func newFetch() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fetch ID",
		Short: "Save a sim's result files, once it is done",
		Example: `  simfleet fetch my-gear --out results
  simfleet fetch my-gear --chunk 3 --out chunk-3`,
		Args: cobra.ExactArgs(1),
	}
	out := cmd.Flags().String("out", ".", "the `directory` for the files")
	chunk := cmd.Flags().Int("chunk", 0, "save the input, log and report of chunk `N` instead, counting from 1")
	noStandIn := cmd.Flags().Bool("no-stand-in", false, noStandInUsage)
	cmd.MarkFlagsMutuallyExclusive("chunk", "no-stand-in")
	return clientCommand(cmd, func(cmd *cobra.Command, client *api.Client, args []string) error {
		if err := os.MkdirAll(*out, 0o755); err != nil {
			return usageError(err)
		}
		if cmd.Flags().Changed("chunk") {
			return saveChunk(cmd, client, args[0], *chunk, *out)
		}
		status, err := awaitSim(cmd, client, args[0], cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		if status.State != sim.Done {
			return notDoneError(status)
		}
		if *noStandIn {
			standIn, err := ranOnStandIn(cmd.Context(), client, status)
			if err != nil {
				return err
			} else if standIn {
				return standInError(status.ID)
			}
		}
		return saveResult(cmd, client, status, *out)
	})
}

func saveResult(cmd *cobra.Command, client *api.Client, status api.Status, dir string) error {
	for _, name := range api.FilesOf(status.Result) {
		if err := client.File(cmd.Context(), status.ID, name, saveAs(filepath.Join(dir, name))); err != nil {
			return fmt.Errorf("save %s: %w", name, err)
		}
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Saved the result in %s.\n", dir)
	return nil
}

// saveChunk saves the files of one chunk. A chunk that is running or has crashed lacks
// some, which is only a notice.
func saveChunk(cmd *cobra.Command, client *api.Client, id string, chunk int, dir string) error {
	for _, name := range api.ChunkFiles() {
		err := client.ChunkFile(cmd.Context(), id, chunk, name, saveAs(filepath.Join(dir, name)))
		if name != api.ChunkInput && api.HasCode(err, http.StatusNotFound) {
			fmt.Fprintln(cmd.ErrOrStderr(), "Notice:", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// saveAs returns a function that writes a download to path. The file is replaced only
// once the download is complete.
func saveAs(path string) func(io.Reader) error {
	return func(body io.Reader) error {
		file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o644))
		if err != nil {
			return err
		}
		defer func() { _ = file.Cleanup() }()
		if _, err := io.Copy(file, body); err != nil {
			return err
		}
		return file.CloseAtomicallyReplace()
	}
}
