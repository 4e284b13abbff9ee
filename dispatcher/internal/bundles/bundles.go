// Package bundles fetches bundles from S3. A bundle can be far larger than the
// dispatcher's memory, so it goes to a temporary file and is read from there.
package bundles

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/simfleet/simfleet/dispatcher/internal/memory"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/node/bundle"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// File is a bundle in a temporary file, which the caller must close. Reading it
// fails once the context with which it was fetched is cancelled.
type File struct {
	*bundle.Archive
	// Key is where S3 has it.
	Key   string
	spool *s3store.Spool
}

// Close frees the disk space.
func (f *File) Close() error { return f.spool.Close() }

// Size is the bytes that it takes in S3.
func (f *File) Size() int64 { return f.spool.Reader().Size() }

// RunMemory is about the most bytes that decoding the run takes.
func (f *File) RunMemory() int64 { return decodedJSONFactor * f.RunSize() }

// VerdictMemory is about the most bytes that decoding the verdict takes.
func (f *File) VerdictMemory() int64 { return decodedJSONFactor * f.VerdictSize() }

// decodedJSONFactor is how many times the size of its text a decoded list of short strings takes.
const decodedJSONFactor = 8

// NodeAndEnding returns what heads a chunk's log. It reserves the memory to read that.
func (f *File) NodeAndEnding(ctx context.Context) (node, ending string, err error) {
	release, err := memory.Reserve(ctx, f.RunMemory())
	if err != nil {
		return "", "", err
	}
	defer release()
	run, err := f.Run()
	// The precision cuts the texts, which a worker wrote, to a length that can be held without a reservation.
	return fmt.Sprintf("%.256s", run.Node), fmt.Sprintf("%.256s", run.Ending), AsDamage(ctx, f.Key, err)
}

// Pinned fetches the bundle that a journal entry points to, and checks its hash.
func Pinned(ctx context.Context, store *s3store.Store, id string, e sim.Entry) (*File, error) {
	key := s3store.Sim(id).Bundle(e)
	body, _, err := store.Read(ctx, key)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	f, err := download(ctx, key, body)
	if err == nil && f.spool.Hash != e.Bundle {
		return nil, errors.Join(s3store.Damaged(key, errors.New("its content does not have its hash")), f.Close())
	}
	return f, err
}

// Dropped fetches what an attempt's worker has uploaded. The error is
// bundle.ErrTooLarge if that, or a member of it, is above bundle.MaxSize.
func Dropped(ctx context.Context, store *s3store.Store, a sim.Attempt) (*File, error) {
	key := s3store.Sim(a.Sim).Drop(a)
	body, size, err := store.Read(ctx, key)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	if size > bundle.MaxSize {
		return nil, fmt.Errorf("%w: it has %d bytes, and the limit is %d", bundle.ErrTooLarge, size, bundle.MaxSize)
	}
	return download(ctx, key, io.LimitReader(body, bundle.MaxSize))
}

func download(ctx context.Context, key string, body io.Reader) (*File, error) {
	spool, err := s3store.NewSpool(func(w io.Writer) error {
		_, err := io.Copy(w, body)
		return err
	})
	if err != nil {
		return nil, &s3store.Error{Action: "get", Key: key, Err: err}
	}
	content := Cancellable(ctx, spool.Reader())
	archive, err := bundle.OpenArchive(content, content.Size())
	if err != nil {
		if !errors.Is(err, bundle.ErrTooLarge) {
			err = AsDamage(ctx, key, err)
		}
		return nil, errors.Join(err, spool.Close())
	}
	return &File{Archive: archive, Key: key, spool: spool}, nil
}

// AsDamage takes an error that arose while a local copy of the object at key was
// read. It marks the object as damaged, unless the error is of the local disk or
// the context was cancelled: then another try may succeed.
func AsDamage(ctx context.Context, key string, err error) error {
	if _, ofDisk := errors.AsType[*fs.PathError](err); err == nil || ofDisk {
		return err
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return s3store.Damaged(key, err)
}

// Cancellable returns a reader that fails once ctx is cancelled, which stops the parser that reads it.
func Cancellable(ctx context.Context, source *io.SectionReader) *io.SectionReader {
	return io.NewSectionReader(cancellable{ctx, source}, 0, source.Size())
}

type cancellable struct {
	ctx    context.Context
	source io.ReaderAt
}

func (c cancellable) ReadAt(p []byte, offset int64) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.source.ReadAt(p, offset)
}
