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
	"slices"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// ErrMissing means that S3 answered, and has no such object.
var ErrMissing = errors.New("no such object")

// ErrTooLarge means that an object is larger than its reader allows.
var ErrTooLarge = errors.New("the object is too large")

// Config says where the bucket is, and whose keys open it.
type Config struct {
	// Endpoint is a URL such as https://s3.eu-west-1.amazonaws.com. Workers
	// must reach it under the same name. An Amazon endpoint needs no Region.
	Endpoint, Region, Bucket string
	// These keys are used as they are, and never renewed. Without them, the keys come from where the
	// environment says, as for any AWS tool: web identity (AWS_WEB_IDENTITY_TOKEN_FILE and AWS_ROLE_ARN),
	// or else a profile (AWS_PROFILE, AWS_CONFIG_FILE and AWS_SHARED_CREDENTIALS_FILE).
	AccessKey, SecretKey, SessionToken string
	// InstanceRole allows asking the metadata service of an EC2 instance or a container, if there are no other keys.
	InstanceRole bool
}

// HasStaticKeys reports whether the keys are in the Config itself.
func (c Config) HasStaticKeys() bool { return c.AccessKey != "" || c.SecretKey != "" }

// Store is one bucket. Its calls are tried once: callers decide whether to retry.
type Store struct {
	client   *minio.Client
	cfg      Config
	endpoint endpoint
	keys     *keySource
}

// Open prepares a Store without any request. It returns ErrNoKeys if nothing names a source of keys.
func Open(cfg Config) (*Store, error) { return open(cfg, nil) }

// open is Open with a test's stand-in for the network, if that is not nil.
func open(cfg Config, network http.RoundTripper) (*Store, error) {
	endpoint, err := parseEndpoint(cfg)
	if err != nil {
		return nil, err
	}
	cfg.Region = endpoint.region
	secure := endpoint.url.Scheme == "https"
	var options []func(*config.LoadOptions) error
	if network != nil {
		options = append(options, config.WithHTTPClient(&http.Client{Transport: network}))
	} else {
		direct, err := minio.DefaultTransport(secure)
		if err != nil {
			return nil, fmt.Errorf("s3: %w", err)
		}
		// All requests go to one host. With fewer idle connections, a rush of submissions would open one for each request.
		direct.MaxIdleConnsPerHost = direct.MaxIdleConns
		network = direct
	}
	keys, err := newKeySource(cfg, options...)
	if err != nil {
		return nil, err
	}
	client, err := minio.New(endpoint.url.Host, &minio.Options{
		Transport:  transport{next: network, endpoint: endpoint, keys: keys},
		Creds:      credentials.New(minioKeys{keys}),
		Secure:     secure,
		Region:     endpoint.region,
		MaxRetries: 1,
	})
	if err != nil {
		return nil, fmt.Errorf("s3: %w", err)
	}
	// minio-go would use Amazon's dual-stack host, whichever was named.
	client.SetS3EnableDualstack(endpoint.isDualStack())
	return &Store{client: client, cfg: cfg, endpoint: endpoint, keys: keys}, nil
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
	return wrap("put", key, s.lacking(rightPut, err))
}

// Read opens an object and tells its size.
func (s *Store) Read(ctx context.Context, key string) (io.ReadCloser, int64, error) {
	body, info, _, err := minio.Core{Client: s.client}.GetObject(ctx, s.cfg.Bucket, key, minio.GetObjectOptions{})
	return body, info.Size, wrap("get", key, s.explainRead(ctx, err))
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
	return wrap("delete", key, s.lacking(rightDelete, s.client.RemoveObject(ctx, s.cfg.Bucket, key, minio.RemoveObjectOptions{})))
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
			if !yield(object.Key, wrap("list", prefix, s.lacking(rightList, object.Err))) || object.Err != nil {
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
		err = cmp.Or(err, wrap("delete", cmp.Or(result.ObjectName, prefix), s.lacking(rightDelete, result.Err)))
	}
	return cmp.Or(err, ctx.Err())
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
