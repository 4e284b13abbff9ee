package s3store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"

	"github.com/minio/minio-go/v7"
)

// DefaultBucket is the name of a bucket for which none is given.
const DefaultBucket = "simfleet"

// RightError means that S3 knows the keys, but their policy lacks a right.
type RightError struct {
	// Right is the IAM action, such as s3:ListBucket.
	Right, Bucket string
	Err           error
}

// The rights that simfleet needs, as aws/bucket-policy.json grants them.
const (
	rightList   = "s3:ListBucket"
	rightGet    = "s3:GetObject"
	rightPut    = "s3:PutObject"
	rightDelete = "s3:DeleteObject"
)

func (e *RightError) Error() string {
	if e.Right == rightList {
		return fmt.Sprintf("the keys lack the right %s on arn:aws:s3:::%s, without which a missing object looks like a refusal: "+
			"grant it, or give --bucket the name of a bucket of your own", e.Right, e.Bucket)
	}
	return fmt.Sprintf("the keys lack the right %s on arn:aws:s3:::%s/*: grant it", e.Right, e.Bucket)
}

func (e *RightError) Unwrap() error { return e.Err }

func answerOf(err error) minio.ErrorResponse {
	answer, _ := errors.AsType[minio.ErrorResponse](err)
	return answer
}

// lacking names the right if S3 has denied a call that needs it. Any other error stays as it is.
func (s *Store) lacking(right string, err error) error {
	if answer := answerOf(err); answer.Code == minio.AccessDenied {
		return &RightError{Right: right, Bucket: s.cfg.Bucket, Err: answer}
	}
	return err
}

// errNameTheBucket is for the default name on Amazon.
var errNameTheBucket = errors.New("on Amazon all accounts share the names of buckets, and " + DefaultBucket +
	" is not a bucket that these keys may list here: give --bucket (SIMFLEET_BUCKET) a name of your own, such as simfleet-ACCOUNT-REGION")

// exists looks for the bucket, and explains a refusal.
func (s *Store) exists(ctx context.Context) (bool, error) {
	exists, err := s.client.BucketExists(ctx, s.cfg.Bucket)
	if status := answerOf(err).StatusCode; status == http.StatusForbidden || status == http.StatusBadRequest {
		// The answer to HEAD has no body. A listing needs the same right, and its answer tells wrong keys from a missing right.
		if exists, err = true, s.tryList(ctx); answerOf(err).Code == minio.NoSuchBucket {
			exists, err = false, nil
		}
	}
	answer := answerOf(err)
	elsewhere := answer.Region != "" && answer.Region != s.endpoint.region &&
		(answer.StatusCode == http.StatusMovedPermanently || answer.StatusCode == http.StatusBadRequest)
	if elsewhere {
		err = fmt.Errorf("it is in the region %s, not in %s: correct --s3-region (AWS_REGION) and the endpoint", answer.Region, s.endpoint.region)
	}
	if s.cfg.Bucket == DefaultBucket && s.endpoint.isAmazon() {
		if err == nil && !exists {
			return false, errNameTheBucket
		}
		if elsewhere || answer.Code == minio.AccessDenied {
			return false, fmt.Errorf("%w. If it is yours, %w", errNameTheBucket, err)
		}
	}
	return exists && err == nil, err
}

func (s *Store) tryList(ctx context.Context) error {
	for object := range s.client.ListObjectsIter(ctx, s.cfg.Bucket, minio.ListObjectsOptions{MaxKeys: 1, Recursive: true}) {
		return s.lacking(rightList, object.Err)
	}
	return ctx.Err()
}

// EnsureBucket creates the bucket unless it exists. For one that does, s3:ListBucket is all the right that it needs.
func (s *Store) EnsureBucket(ctx context.Context) error {
	exists, err := s.exists(ctx)
	if err == nil && !exists {
		err = s.client.MakeBucket(ctx, s.cfg.Bucket, minio.MakeBucketOptions{Region: s.endpoint.region})
		if err != nil {
			// Another caller may have been quicker.
			if exists, _ = s.exists(ctx); exists {
				return nil
			}
		}
		if answerOf(err).Code == minio.AccessDenied {
			err = fmt.Errorf("it does not exist, and the keys lack the right s3:CreateBucket: create it, or correct --bucket: %w", err)
		}
	}
	return wrap("open the bucket", s.cfg.Bucket, err)
}

// Ping returns nil if S3 answers, accepts our keys and lets them list the bucket, even if that has yet to be created.
func (s *Store) Ping(ctx context.Context) error {
	_, err := s.exists(ctx)
	return wrap("look for the bucket", s.cfg.Bucket, err)
}

// CheckAccess tries each right that simfleet needs, on a small object that it removes again.
// If one is missing, the error wraps a *RightError. If the bucket is, it wraps minio-go's NoSuchBucket.
func (s *Store) CheckAccess(ctx context.Context) error {
	if err := s.Ping(ctx); err != nil {
		return err
	}
	// Other servers than Amazon's may let a bucket be looked for, and not listed.
	if err := s.tryList(ctx); err != nil {
		return wrap("list", s.cfg.Bucket, err)
	}
	// Among the uploads, the object expires even if it cannot be deleted now.
	key := UploadKey("check-" + rand.Text())
	if err := s.Put(ctx, key, []byte(key)); err != nil {
		return err
	}
	_, err := s.Get(ctx, key)
	return errors.Join(err, s.Delete(ctx, key))
}

// explainRead names the right for which S3 has denied a read. Without s3:ListBucket,
// Amazon denies the read of an object that is only missing.
func (s *Store) explainRead(ctx context.Context, err error) error {
	if answerOf(err).Code != minio.AccessDenied {
		return err
	}
	if listErr := s.tryList(ctx); listErr != nil {
		return listErr
	}
	return s.lacking(rightGet, err)
}
