package agents

import (
	"bytes"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3bolt"
	bolt "go.etcd.io/bbolt"
)

// objectStore is gofakes3's Bolt back end, whose transactions make writes
// atomic. That back end returns objects that point into Bolt's memory map,
// which the next write may change or move. So objectStore copies an object
// before it lets any write begin.
type objectStore struct {
	gofakes3.Backend
	db *bolt.DB
	mu sync.RWMutex
}

func openObjectStore(path string) (*objectStore, error) {
	db, err := bolt.Open(path, 0o600, &bolt.Options{Timeout: time.Second})
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return &objectStore{Backend: s3bolt.New(db), db: db}, nil
}

// lockForWrite takes the write lock, and returns the function that releases it.
func (s *objectStore) lockForWrite() func() {
	s.mu.Lock()
	return s.mu.Unlock
}

func (s *objectStore) close() error {
	defer s.lockForWrite()()
	return s.db.Close()
}

func (s *objectStore) GetObject(bucket, key string, part *gofakes3.ObjectRangeRequest) (*gofakes3.Object, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return copyContents(s.Backend.GetObject(bucket, key, part))
}

func (s *objectStore) HeadObject(bucket, key string) (*gofakes3.Object, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return copyContents(s.Backend.HeadObject(bucket, key))
}

func copyContents(object *gofakes3.Object, err error) (*gofakes3.Object, error) {
	if err != nil {
		return nil, err
	}
	contents, err := io.ReadAll(object.Contents)
	object.Contents, object.Hash = io.NopCloser(bytes.NewReader(contents)), bytes.Clone(object.Hash)
	return object, err
}

func (s *objectStore) PutObject(bucket, key string, meta map[string]string, body io.Reader, size int64, conditions *gofakes3.PutConditions) (gofakes3.PutObjectResult, error) {
	// Read first, so that a stalled upload holds up nobody else.
	contents, err := gofakes3.ReadAll(body, size)
	if err != nil {
		return gofakes3.PutObjectResult{}, err
	}
	defer s.lockForWrite()()
	return s.Backend.PutObject(bucket, key, meta, bytes.NewReader(contents), size, conditions)
}

func (s *objectStore) CopyObject(fromBucket, fromKey, toBucket, toKey string, meta map[string]string) (gofakes3.CopyObjectResult, error) {
	return gofakes3.CopyObject(s, fromBucket, fromKey, toBucket, toKey, meta)
}

func (s *objectStore) DeleteObject(bucket, key string) (gofakes3.ObjectDeleteResult, error) {
	defer s.lockForWrite()()
	return s.Backend.DeleteObject(bucket, key)
}

func (s *objectStore) DeleteMulti(bucket string, keys ...string) (gofakes3.MultiDeleteResult, error) {
	defer s.lockForWrite()()
	return s.Backend.DeleteMulti(bucket, keys...)
}

func (s *objectStore) CreateBucket(name string) error {
	defer s.lockForWrite()()
	return s.Backend.CreateBucket(name)
}

func (s *objectStore) DeleteBucket(name string) error {
	defer s.lockForWrite()()
	return s.Backend.DeleteBucket(name)
}

func (s *objectStore) ForceDeleteBucket(name string) error {
	defer s.lockForWrite()()
	return s.Backend.ForceDeleteBucket(name)
}
