package backup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// Options change what Restore does.
type Options struct {
	// DryRun writes nothing, and reports what would be written.
	DryRun bool
	// ReplaceKeys overwrites the settings, the catalog of engines and the webhook key, if the cluster has others.
	ReplaceKeys bool
}

// Report says what Restore did.
type Report struct {
	Header Header
	// InFile is what the backup holds, and Written what the cluster lacked of that.
	InFile, Written Counts
	// Present counts the sims that the cluster has, in the same state or a later one. Deleted counts
	// those that were deleted after the backup, and Displaced those whose IDs belong to other sims by now.
	Present, Deleted, Displaced int
}

// restorer is the visitor of the second reading.
type restorer struct {
	Cluster
	Options
	// gone has the IDs of the sims that were deleted while they were copied, and so are incomplete in the file.
	// records has the live sims in Consul.
	gone    map[string]bool
	records map[string][]byte
	// sim is the one whose members are being read, if any.
	sim *simRestore
	// stop ends the reading of the file when an upload has failed.
	uploads errgroup.Group
	stop    context.CancelCauseFunc

	mu     sync.Mutex
	report Report
}

// Restore adds to a cluster what it lacks of a backup. It first reads all of the file, and writes nothing
// unless that is whole. It replaces no object and deletes none, so it is safe to repeat, also after it broke off.
//
// It writes no record to Consul, which only the leader may do. It stores each unfinished sim's record
// in S3, as an s3store.LiveCopy, and has the leader start a new term, which finds those.
func Restore(ctx context.Context, to Cluster, file io.ReadSeeker, o Options) (Report, error) {
	found := &inventory{gone: map[string]bool{}}
	header, err := walk(ctx, file, found)
	if err != nil {
		return Report{}, err
	}
	r := &restorer{Cluster: to, Options: o, gone: found.gone, report: Report{Header: header, InFile: found.Counts}}
	if err := r.open(ctx); err != nil {
		return Report{}, err
	}
	reading, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	r.stop = stop
	r.uploads.SetLimit(parallelObjects)
	if _, err = walk(reading, file, r); err != nil {
		stop(err)
	}
	if err = errors.Join(err, r.uploads.Wait()); err != nil {
		return Report{}, fmt.Errorf("the restore broke off, and may be run again: %w", context.Cause(reading))
	}
	// Even if nothing was missing: an earlier restore may have broken off just here.
	if !r.DryRun {
		err = r.Consul.Reload(ctx)
	}
	return r.report, err
}

// open reads Consul and makes the bucket. In a dry run without a bucket it sets Store to nil, which stands for an empty one.
func (r *restorer) open(ctx context.Context) (err error) {
	if r.records, err = r.Consul.Records(ctx); err != nil {
		return err
	}
	if !r.DryRun {
		return r.Store.EnsureBucket(ctx)
	}
	exists, err := r.Store.HasBucket(ctx)
	if !exists {
		r.Store = nil
	}
	return err
}

func (r *restorer) key(ctx context.Context, key string, value []byte) error {
	current, version, err := r.latestValue(ctx, key)
	switch {
	case err != nil:
		return err
	case bytes.Equal(current, value): // An earlier restore may have written it, and then broken off.
	case len(current) > 0 && !r.ReplaceKeys:
		r.Notice(fmt.Sprintf("the cluster keeps its own %s, which differs from the backup's; --replace-keys overwrites it", key))
		return nil
	case r.DryRun:
		r.report.Written.Keys++
	default:
		r.report.Written.Keys++
		if err := r.Consul.SaveValue(ctx, key, consulstore.Value{Data: value, Version: version}); err != nil {
			return err
		}
	}
	if r.DryRun || key == consulstore.SettingsKey {
		return nil // The leader watches the settings.
	}
	// It reads the other keys once in a term. And it must know the engines before their files arrive, or it would delete those.
	return r.Consul.Reload(ctx)
}

func (r *restorer) object(ctx context.Context, key string, content *s3store.Spool) error {
	s := r.sim
	isRecord := s != nil && strings.HasPrefix(key, s.keys.Records())
	unwanted := s != nil && (s.skipped || s.has[key])
	switch {
	case unwanted, isRecord && !s.takesRecords:
		return content.Close()
	case isRecord: // A record counts from the moment that it is stored, so all before it must be.
		defer content.Close()
		if err := r.uploads.Wait(); err != nil {
			return err
		}
		written, err := r.putIfMissing(ctx, key, content)
		s.recordWritten = s.recordWritten || written
		return err
	}
	r.uploads.Go(func() (err error) {
		defer content.Close()
		if s != nil {
			err = r.put(ctx, key, content)
		} else {
			_, err = r.putIfMissing(ctx, key, content)
		}
		if err != nil {
			r.stop(err)
		}
		return err
	})
	return nil
}

func (r *restorer) putIfMissing(ctx context.Context, key string, content *s3store.Spool) (written bool, _ error) {
	if exists, err := r.exists(ctx, key); exists || err != nil {
		return false, err
	}
	return true, r.put(ctx, key, content)
}

func (r *restorer) exists(ctx context.Context, key string) (bool, error) {
	if r.Store == nil {
		return false, nil
	}
	err := try(ctx, func() error {
		_, err := r.Store.Modified(ctx, key)
		return err
	})
	if errors.Is(err, s3store.ErrMissing) {
		return false, nil
	}
	return err == nil, err
}

func (r *restorer) put(ctx context.Context, key string, content *s3store.Spool) error {
	r.mu.Lock()
	r.report.Written.Objects++
	r.report.Written.Bytes += content.Reader().Size()
	r.mu.Unlock()
	return r.write(ctx, func() error { return r.Store.PutSpool(ctx, key, content) })
}

// write makes a call that changes the bucket, unless this is a dry run.
func (r *restorer) write(ctx context.Context, call func() error) error {
	if r.DryRun {
		return nil
	}
	return try(ctx, call)
}
