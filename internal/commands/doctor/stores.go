package doctor

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	consul "github.com/hashicorp/consul/api"
	"github.com/minio/minio-go/v7"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

func (e *exam) checkConsul(ctx context.Context) {
	if e.ConsulAddr == "" {
		e.note(Consul, Skipped, "no address is given; the dispatcher's check covers its own access", "Set CONSUL_HTTP_ADDR.")
		return
	}
	var holder consulstore.Holder
	kv, err := consulstore.Open(e.ConsulAddr)
	if err == nil {
		holder, _, err = kv.Leader(ctx, 0)
	}
	answer, _ := errors.AsType[consul.StatusError](err)
	switch {
	case answer.Code == http.StatusForbidden:
		e.note(Consul, Fault, err.Error(), "Set CONSUL_HTTP_TOKEN to a token that may read the keys under "+consulstore.Prefix+".")
	case err != nil:
		e.note(Consul, Fault, err.Error(), "Start Consul with enough servers to elect a leader, or correct CONSUL_HTTP_ADDR. "+
			"With TLS it begins with https://, and CONSUL_CACERT applies.")
	case holder.Addr == "":
		e.ok(Consul, "%s answers; no dispatcher holds the lock", e.ConsulAddr)
	default:
		e.ok(Consul, "%s answers; %s holds the lock", e.ConsulAddr, holder.Addr)
	}
}

func (e *exam) checkS3(ctx context.Context) {
	store, err := s3store.Open(e.S3)
	if errors.Is(err, s3store.ErrNoKeys) {
		e.note(S3, Skipped, "no keys are given; the dispatcher's check covers its own access", "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, and AWS_ENDPOINT_URL.")
		return
	}
	if err == nil {
		err = store.CheckAccess(ctx)
	}
	if err == nil {
		err = tryPresignedURL(ctx, store)
	}
	if err == nil {
		e.store = store
		e.ok(S3, "the bucket %s at %s can be listed, takes an object, and gives it out by a presigned URL", e.S3.Bucket, e.S3.Endpoint)
		return
	}
	fix := "Start the S3 server, or correct AWS_ENDPOINT_URL and AWS_REGION."
	switch answer, _ := errors.AsType[minio.ErrorResponse](err); {
	case errors.As(err, new(*s3store.RightError)):
		fix = "Give the keys the rights in aws/bucket-policy.json, or correct AWS_ACCESS_KEY_ID and --bucket."
	case answer.Code == minio.NoSuchBucket:
		fix = "Give the right --bucket, or create this one with `simfleet install`."
	case answer.Code == "RequestTimeTooSkewed":
		fix = "Set this machine's clock."
	case answer.StatusCode == http.StatusForbidden:
		fix = "Correct AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. The keys must be allowed to list, put, get and delete the bucket's objects."
	}
	e.note(S3, Fault, err.Error(), fix)
}

// tryPresignedURL writes as the dispatcher does, and reads as a worker does.
func tryPresignedURL(ctx context.Context, store *s3store.Store) (err error) {
	// Write among the uploads, where the object expires even if it cannot be deleted.
	key := s3store.UploadKey("doctor-" + sim.NewID())
	if err := store.Put(ctx, key, []byte(key)); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Delete(ctx, key)) }()
	url, err := store.URLToGet(ctx, key, time.Minute)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(req)
	if err != nil {
		// The outer error quotes the URL, with its signature.
		return fmt.Errorf("get a presigned URL: %w", errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("a presigned URL answers %s", response.Status)
	}
	return nil
}
