package httpapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/simfleet/simfleet/dispatcher/internal/bundles"
	"github.com/simfleet/simfleet/dispatcher/internal/panics"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// answerFile streams a body whose type follows from the request's path. Users'
// text is in all of them, so a browser must not guess at another type.
func answerFile(open func(*http.Request) (io.ReadCloser, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := open(r)
		if err != nil {
			WriteError(w, err)
			return
		}
		defer body.Close()
		switch path.Ext(r.URL.Path) {
		case ".json":
			w.Header().Set("Content-Type", "application/json")
			// A browser ignores the download attribute of a link in a sandbox, and would try to show a file of any size.
			w.Header().Set("Content-Disposition", "attachment")
		case ".csv":
			w.Header().Set("Content-Type", "text/csv; charset=utf-8")
		case ".html":
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			w.Header().Set("Content-Security-Policy", sandboxFor(path.Base(r.URL.Path)))
		default:
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		}
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer") // a shared report's URL is its key
		w.Header().Set("Cache-Control", "private")
		if n, err := io.Copy(w, body); err != nil && n == 0 {
			w.Header().Del("Content-Disposition")
			WriteError(w, err)
		} else if err != nil {
			panic(http.ErrAbortHandler) // half a file must not pass for a whole one
		}
	}
}

// sandboxFor returns the policy of an HTML file. An origin of its own keeps it away from the page's token.
// Only our own report may start downloads, for its links to the other files: SimC's can hold a user's script.
func sandboxFor(name string) string {
	if name == api.IndexHTML {
		return "sandbox allow-scripts allow-downloads"
	}
	return "sandbox allow-scripts"
}

func noSuchFile(name string, names []string) error {
	return api.Refusal(http.StatusNotFound, fmt.Errorf("there is no file %q; there are %s", name, strings.Join(names, ", ")))
}

func errNoResult(r *sim.Record) error {
	return api.Refusal(http.StatusConflict, fmt.Errorf("the sim %s has no result: it is %s", r.ID, r.State))
}

func (h *handlers) resultFile(r *http.Request) (io.ReadCloser, error) {
	found, err := h.resolve(r)
	if err != nil {
		return nil, err
	}
	return h.openResult(r, found.Record)
}

func (h *handlers) openResult(r *http.Request, record *sim.Record) (io.ReadCloser, error) {
	name := r.PathValue("name")
	if !slices.Contains(api.ResultFiles(), name) {
		if err := h.checkOptionalFile(r.Context(), record, name); err != nil {
			return nil, err
		}
	}
	keys := s3store.Sim(record.ID)
	key := keys.Result(record.Result, name)
	if name == api.InputTXT && record.State != sim.Submitting {
		key = keys.Text(record.Input.Hash)
	} else if record.State != sim.Done {
		return nil, errNoResult(record)
	}
	body, _, err := h.Store.Read(r.Context(), key)
	return body, err
}

// checkOptionalFile refuses a name unless it is that of a file which only some sims have, and this one does.
func (h *handlers) checkOptionalFile(ctx context.Context, record *sim.Record, name string) error {
	if record.State != sim.Done {
		if slices.Contains(api.OptionalFiles(), name) {
			return errNoResult(record)
		}
		return noSuchFile(name, api.ResultFiles())
	}
	summary, err := h.summary(ctx, record)
	if err == nil && !slices.Contains(summary.Files, name) {
		return noSuchFile(name, summary.Files)
	}
	return err
}

func (h *handlers) chunkFile(r *http.Request) (io.ReadCloser, error) {
	ctx, name := r.Context(), r.PathValue("name")
	if !slices.Contains(api.ChunkFiles(), name) {
		return nil, noSuchFile(name, api.ChunkFiles())
	}
	found, err := h.resolve(r)
	if err != nil {
		return nil, err
	}
	number, err := strconv.Atoi(r.PathValue("chunk"))
	if err != nil || number < 1 || number > found.Record.LastChunk {
		return nil, api.Refusal(http.StatusNotFound, fmt.Errorf("the sim %s has %d chunks, numbered from 1", found.Record.ID, found.Record.LastChunk))
	}
	lacks := api.Refusal(http.StatusNotFound, fmt.Errorf("chunk %d of sim %s has no %s", number, found.Record.ID, name))
	if name == api.ChunkInput {
		body, _, err := h.Store.Read(ctx, s3store.Sim(found.Record.ID).ChunkInput(number))
		if errors.Is(err, s3store.ErrMissing) {
			return nil, lacks
		}
		return body, err
	}
	entries, err := h.Store.Entries(ctx, found.Record, 1)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(entries, func(e sim.Entry) bool { return e.Chunk == number })
	if i < 0 {
		return nil, lacks
	}
	file, err := bundles.Pinned(ctx, h.Store, found.Record.ID, entries[i])
	if err != nil {
		return nil, err
	}
	member := file.Log()
	if name == api.ChunkReport {
		if member = file.Report(); member.Size() == 0 {
			_ = file.Close() // It was only read.
			return nil, lacks
		}
	}
	return stream(func(w io.Writer) error {
		defer file.Close()
		return member.CopyTo(w)
	}), nil
}

// stream runs write as its output is read. Closing the reader makes the next write fail.
func stream(write func(io.Writer) error) io.ReadCloser {
	reader, w := io.Pipe()
	go func() { w.CloseWithError(panics.Guard(func() error { return write(w) })()) }()
	return reader
}

// simLog is SimC's output in each finished chunk, then the end of it in each running one.
func (h *handlers) simLog(r *http.Request) (io.ReadCloser, error) {
	found, err := h.resolve(r)
	if err != nil {
		return nil, err
	}
	entries, err := h.Store.Entries(r.Context(), found.Record, 1)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(entries, func(a, b sim.Entry) int { return cmp.Compare(a.Chunk, b.Chunk) })
	return stream(func(w io.Writer) error {
		for _, e := range entries {
			if err := h.writeChunkLog(r.Context(), w, found.Record.ID, e); err != nil {
				return err
			}
		}
		for i, attempt := range found.Flights {
			if p := found.Progress[i]; p.Log != "" {
				fmt.Fprintf(w, "==> chunk %d on %s: running\n%s\n", attempt.Attempt.Chunk, p.Node, p.Log)
			}
		}
		return nil
	}), nil
}

func (h *handlers) writeChunkLog(ctx context.Context, w io.Writer, id string, e sim.Entry) error {
	file, err := bundles.Pinned(ctx, h.Store, id, e)
	if err != nil {
		return err
	}
	defer file.Close()
	node, ending, err := file.NodeAndEnding(ctx)
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(w, "==> chunk %d on %s: %s\n", e.Chunk, node, ending); err != nil {
		return err
	}
	if err := file.Log().CopyTo(w); err != nil {
		return err
	}
	_, err = fmt.Fprintln(w)
	return err
}
