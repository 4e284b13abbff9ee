package agents

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/johannesboyne/gofakes3"
)

// S3Region is the region that the local S3 servers are addressed with.
const S3Region = "us-east-1"

// S3Access is what a client needs to use an S3 server.
type S3Access struct {
	// Endpoint is the server's URL.
	Endpoint  string
	AccessKey string
	SecretKey string
}

// S3 is an S3 server inside this process. A write is stored whole or not at
// all, and is on disk before it is acknowledged.
//
// It demands the access key and honours a presigned URL's expiry, but checks
// no signatures: it is for one's own machine only.
type S3 struct {
	S3Access
	dir  string
	port int

	mu     sync.Mutex
	server *http.Server
	store  *objectStore
}

// NewS3 describes a server that keeps its objects in dir.
func NewS3(dir string, port int, accessKey, secretKey string) *S3 {
	return &S3{S3Access: S3Access{Endpoint: URL(port), AccessKey: accessKey, SecretKey: secretKey}, dir: dir, port: port}
}

// Name returns "s3".
func (s *S3) Name() string { return "s3" }

// Running reports whether the server accepts requests.
func (s *S3) Running() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.server != nil
}

// Start opens the store and listens.
func (s *S3) Start(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.server != nil {
		return nil
	}
	if err := errors.Join(AwaitPorts(s.port), os.MkdirAll(s.dir, 0o700)); err != nil {
		return fmt.Errorf("start s3: %w", err)
	}
	store, err := openObjectStore(filepath.Join(s.dir, "objects.db"))
	if err != nil {
		return fmt.Errorf("start s3: %w", err)
	}
	listener, err := net.Listen("tcp", hostPort(s.port))
	if err != nil {
		return fmt.Errorf("start s3: %w", errors.Join(err, store.close()))
	}
	server := &http.Server{Handler: s.requireAccessKey(decodeChunkedBody(gofakes3.New(store).Server())), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // It returns when Kill closes the server.
	s.server, s.store = server, store
	return nil
}

// Kill cuts off the requests in flight.
func (s *S3) Kill() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.server == nil {
		return nil
	}
	err := errors.Join(s.server.Close(), s.store.close())
	s.server, s.store = nil, nil
	return err
}

// Close is Kill.
func (s *S3) Close() error { return s.Kill() }

// requireAccessKey refuses presigned URLs that have expired, and any request without
// the access key, such as one from a web page in the user's browser.
func (s *S3) requireAccessKey(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		signed, _ := time.Parse("20060102T150405Z", query.Get("X-Amz-Date"))
		seconds, _ := strconv.Atoi(query.Get("X-Amz-Expires"))
		switch {
		case strings.Contains(r.Header.Get("Authorization"), "Credential="+s.AccessKey+"/"):
			next.ServeHTTP(w, r)
		case !strings.HasPrefix(query.Get("X-Amz-Credential"), s.AccessKey+"/"):
			deny(w, "InvalidAccessKeyId", "The request does not carry this server's access key")
		case time.Since(signed) > time.Duration(seconds)*time.Second:
			deny(w, "AccessDenied", "Request has expired")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func deny(w http.ResponseWriter, code, reason string) {
	w.Header().Set("Content-Type", "application/xml")
	w.WriteHeader(http.StatusForbidden)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, reason)
}

// decodeChunkedBody removes the framing of a body that is signed chunk by chunk, as
// minio-go's are over plain HTTP. gofakes3 does so for a whole object, but
// would store the framing of a multipart upload's parts as data.
func decodeChunkedBody(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.Header.Get("X-Amz-Content-Sha256"), "STREAMING-") {
			r = r.Clone(r.Context())
			r.Body = io.NopCloser(httputil.NewChunkedReader(r.Body))
			r.Header.Set("X-Amz-Content-Sha256", "UNSIGNED-PAYLOAD")
			r.Header.Set("Content-Length", r.Header.Get("X-Amz-Decoded-Content-Length"))
			r.ContentLength, _ = strconv.ParseInt(r.Header.Get("Content-Length"), 10, 64) // gofakes3 refuses a bad one.
		}
		next.ServeHTTP(w, r)
	})
}
