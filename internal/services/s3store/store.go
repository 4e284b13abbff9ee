// Package s3store keeps inputs, chunk results and reports in S3.
package s3store

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"iter"
	"math"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// ErrMissing means that S3 answered, and has no such object.
var ErrMissing = errors.New("no such object")

// ErrTooLarge means that an object is larger than its reader allows.
var ErrTooLarge = errors.New("the object is too large")

// Config says where the bucket is.
type Config struct {
	// Endpoint is a URL such as https://s3.eu-west-1.amazonaws.com. Workers
	// must reach it under the same name.
	Endpoint, Region, Bucket           string
	AccessKey, SecretKey, SessionToken string
}

// Store is one bucket. Its calls are tried once: callers decide whether to retry.
type Store struct {
	client *minio.Client
	cfg    Config
}

// Open prepares a Store without any request.
func Open(cfg Config) (*Store, error) {
	endpoint, err := url.Parse(cfg.Endpoint)
	if err != nil || endpoint.Host == "" || (endpoint.Scheme != "http" && endpoint.Scheme != "https") {
		return nil, fmt.Errorf("the S3 endpoint %q is not an http or https URL: set AWS_ENDPOINT_URL", cfg.Endpoint)
	}
	if cfg.AccessKey == "" || cfg.SecretKey == "" {
		return nil, errors.New("there are no keys for S3: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	transport, err := minio.DefaultTransport(endpoint.Scheme == "https")
	if err != nil {
		return nil, fmt.Errorf("s3: %w", err)
	}
	// All requests go to one host. With fewer idle connections, a rush of submissions would open one for each request.
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	client, err := minio.New(endpoint.Host, &minio.Options{
		Transport:  transport,
		Creds:      credentials.NewStaticV4(cfg.AccessKey, cfg.SecretKey, cfg.SessionToken),
		Secure:     endpoint.Scheme == "https",
		Region:     cfg.Region,
		MaxRetries: 1,
	})
	if err != nil {
		return nil, fmt.Errorf("s3: %w", err)
	}
	return &Store{client: client, cfg: cfg}, nil
}

// EnsureBucket creates the bucket unless it exists.
func (s *Store) EnsureBucket(ctx context.Context) error {
	exists, err := s.client.BucketExists(ctx, s.cfg.Bucket)
	if err == nil && !exists {
		err = s.client.MakeBucket(ctx, s.cfg.Bucket, minio.MakeBucketOptions{Region: s.cfg.Region})
		if err != nil {
			// Another caller may have been quicker.
			if exists, _ = s.client.BucketExists(ctx, s.cfg.Bucket); exists {
				return nil
			}
		}
	}
	return wrap("open the bucket", s.cfg.Bucket, err)
}

// Ping returns nil if S3 answers and accepts our keys, even if the bucket has yet to be created.
func (s *Store) Ping(ctx context.Context) error {
	_, err := s.client.BucketExists(ctx, s.cfg.Bucket)
	return wrap("look for the bucket", s.cfg.Bucket, err)
}

// Error is a call that S3 failed or did not answer.
type Error struct {
	Action, Key string
	Err         error
}

func (e *Error) Error() string { return fmt.Sprintf("s3: %s %s: %v", e.Action, e.Key, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

func wrap(action, key string, err error) error {
	if err == nil {
		return nil
	}
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return fmt.Errorf("s3: %s %s: %w", action, key, ErrMissing)
	}
	return &Error{action, key, err}
}

// Put stores data.
func (s *Store) Put(ctx context.Context, key string, data []byte) error {
	return s.put(ctx, key, bytes.NewReader(data), int64(len(data)))
}

// PutSpool stores what was written to a spool.
func (s *Store) PutSpool(ctx context.Context, key string, spool *Spool) error {
	body := spool.Reader()
	return s.put(ctx, key, body, body.Size())
}

// Write stores what write writes, however much that is.
func (s *Store) Write(ctx context.Context, key string, write func(io.Writer) error) error {
	spool, err := NewSpool(write)
	if err != nil {
		return err
	}
	defer spool.Close()
	return s.PutSpool(ctx, key, spool)
}

func (s *Store) put(ctx context.Context, key string, body io.Reader, size int64) error {
	// A checksum over the whole body works with every S3 server; signing it in chunks does not.
	options := minio.PutObjectOptions{SendContentMd5: true, DisableContentSha256: true}
	// An upload in parts holds a part of 16 MB in memory. One request streams, but S3 takes only 5 GB in one.
	options.DisableMultipart = size < 5e9
	_, err := s.client.PutObject(ctx, s.cfg.Bucket, key, body, size, options)
	return wrap("put", key, err)
}

// Read opens an object and tells its size.
func (s *Store) Read(ctx context.Context, key string) (io.ReadCloser, int64, error) {
	body, info, _, err := minio.Core{Client: s.client}.GetObject(ctx, s.cfg.Bucket, key, minio.GetObjectOptions{})
	return body, info.Size, wrap("get", key, err)
}

func (s *Store) readAtMost(ctx context.Context, key string, limit int64) (io.ReadCloser, int64, error) {
	body, size, err := s.Read(ctx, key)
	if err == nil && size > limit {
		_ = body.Close()
		return nil, 0, fmt.Errorf("s3: get %s: %w: it has %d bytes, and the limit is %d", key, ErrTooLarge, size, limit)
	}
	return body, size, err
}

// ReadVerified hands an object to read, which must consume all of it, and then
// checks that its content has the given Hash. It returns ErrTooLarge for one of more than limit bytes.
func (s *Store) ReadVerified(ctx context.Context, key, wantHash string, limit int64, read func(io.Reader) error) error {
	body, _, err := s.readAtMost(ctx, key, limit)
	if err != nil {
		return err
	}
	defer body.Close()
	sum := sha256.New()
	if err := read(io.TeeReader(body, sum)); err != nil {
		return wrap("get", key, err)
	}
	if hashName(sum) != wantHash {
		return Damaged(key, errors.New("its content does not have its hash"))
	}
	return nil
}

// Get returns a whole object.
func (s *Store) Get(ctx context.Context, key string) ([]byte, error) {
	return s.GetAtMost(ctx, key, math.MaxInt64)
}

// GetAtMost is Get for an object that someone else wrote. It returns ErrTooLarge for
// one of more than limit bytes.
func (s *Store) GetAtMost(ctx context.Context, key string, limit int64) ([]byte, error) {
	body, size, err := s.readAtMost(ctx, key, limit)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	data := bytes.NewBuffer(make([]byte, 0, max(size, 0)+bytes.MinRead))
	_, err = data.ReadFrom(body)
	return data.Bytes(), wrap("get", key, err)
}

// Delete removes an object, if it exists.
func (s *Store) Delete(ctx context.Context, key string) error {
	return wrap("delete", key, s.client.RemoveObject(ctx, s.cfg.Bucket, key, minio.RemoveObjectOptions{}))
}

// Keys yields the keys that start with prefix, in ascending order.
func (s *Store) Keys(ctx context.Context, prefix string) iter.Seq2[string, error] {
	return s.keysAfter(ctx, prefix, "", 0)
}

// keysAfter is Keys for those that sort after a key. It asks for perRequest at a time, or with 0 for as many as S3 gives.
func (s *Store) keysAfter(ctx context.Context, prefix, after string, perRequest int) iter.Seq2[string, error] {
	options := minio.ListObjectsOptions{Prefix: prefix, StartAfter: after, MaxKeys: perRequest, Recursive: true}
	return func(yield func(string, error) bool) {
		for object := range s.client.ListObjectsIter(ctx, s.cfg.Bucket, options) {
			if !yield(object.Key, wrap("list", prefix, object.Err)) || object.Err != nil {
				return
			}
		}
		// minio-go ends a cancelled listing as if it were whole.
		if err := ctx.Err(); err != nil {
			yield("", wrap("list", prefix, err))
		}
	}
}

// DeleteAll removes every object whose key starts with prefix, up to a thousand
// in a request. It goes on past one that cannot be removed, and returns the first error.
func (s *Store) DeleteAll(ctx context.Context, prefix string) error {
	return s.deleteAllBut(ctx, prefix)
}

func (s *Store) deleteAllBut(ctx context.Context, prefix string, keep ...string) error {
	var listErr error
	err := s.deleteKeys(ctx, prefix, func(yield func(string) bool) {
		for key, err := range s.Keys(ctx, prefix) {
			if listErr = err; err != nil || !slices.Contains(keep, key) && !yield(key) {
				return
			}
		}
	})
	return cmp.Or(listErr, err)
}

// deleteKeys removes objects as DeleteAll does. prefix names them in an error.
func (s *Store) deleteKeys(ctx context.Context, prefix string, keys iter.Seq[string]) error {
	objects := func(yield func(minio.ObjectInfo) bool) {
		for key := range keys {
			if !yield(minio.ObjectInfo{Key: key}) {
				return
			}
		}
	}
	results, err := s.client.RemoveObjectsWithIter(ctx, s.cfg.Bucket, objects, minio.RemoveObjectsOptions{})
	if err != nil {
		return wrap("delete", prefix, err)
	}
	for result := range results {
		err = cmp.Or(err, wrap("delete", cmp.Or(result.ObjectName, prefix), result.Err))
	}
	return cmp.Or(err, ctx.Err())
}

// URLToGet returns a URL with which anyone can read the object for a while.
func (s *Store) URLToGet(ctx context.Context, key string, life time.Duration) (string, error) {
	return s.presign(ctx, http.MethodGet, key, life)
}

// URLToPut returns a URL with which anyone can write the object for a while.
func (s *Store) URLToPut(ctx context.Context, key string, life time.Duration) (string, error) {
	return s.presign(ctx, http.MethodPut, key, life)
}

func (s *Store) presign(ctx context.Context, method, key string, life time.Duration) (string, error) {
	u, err := s.client.Presign(ctx, method, s.cfg.Bucket, key, life, nil)
	if err != nil {
		return "", wrap("sign", key, err)
	}
	return u.String(), nil
}

// hashBytes is how much of a SHA-256 goes into a key.
const hashBytes = 16

// Hash returns the hash of data in the form that keys use: the start of its SHA-256, in hex.
func Hash(data []byte) string {
	h := sha256.New()
	h.Write(data)
	return hashName(h)
}

func hashName(h hash.Hash) string { return hex.EncodeToString(h.Sum(nil)[:hashBytes]) }
