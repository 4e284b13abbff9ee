package s3store

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/minio/minio-go/v7/pkg/signer"
)

// URLToGet returns a URL with which anyone can read the object for life, or until temporary keys expire.
func (s *Store) URLToGet(ctx context.Context, key string, life time.Duration) (string, error) {
	url, _, err := s.presign(ctx, http.MethodGet, key, life)
	return url, err
}

// URLToPut is URLToGet for writing the object.
func (s *Store) URLToPut(ctx context.Context, key string, life time.Duration) (string, error) {
	url, _, err := s.ExpiringURLToPut(ctx, key, life)
	return url, err
}

// ExpiringURLToPut is URLToPut, and also tells when the URL expires.
func (s *Store) ExpiringURLToPut(ctx context.Context, key string, life time.Duration) (string, time.Time, error) {
	return s.presign(ctx, http.MethodPut, key, life)
}

func (s *Store) presign(ctx context.Context, method, key string, life time.Duration) (string, time.Time, error) {
	u, err := s.client.Presign(ctx, method, s.cfg.Bucket, key, life, nil)
	if err != nil {
		return "", time.Time{}, wrap("sign", key, err)
	}
	keys, err := s.keys.get(ctx)
	if err != nil {
		return "", time.Time{}, wrap("sign", key, err)
	}
	now := time.Now()
	if keys.CanExpire {
		// A URL counts in whole seconds, from a moment that is just after now.
		life = min(life, keys.Expires.Sub(now).Truncate(time.Second)-time.Second)
		if life <= 0 {
			return "", time.Time{}, wrap("sign", key, fmt.Errorf("the temporary keys last until %s, and could not be renewed", keys.Expires.UTC().Format(time.RFC3339)))
		}
	}
	// minio-go has chosen the form of the URL. It is signed again for the right host, and with the very keys whose life is known.
	u.Host, u.RawQuery = s.endpoint.correctHost(u.Host), ""
	req := http.Request{Method: method, URL: u, Host: u.Host, Header: http.Header{}}
	signed := signer.PreSignV4(req, keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken, s.endpoint.region, int64(life/time.Second))
	return signed.URL.String(), now.Add(life), nil
}
