package s3store_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/services/s3store"
)

// network answers every request in this process, whichever host it is for.
type network http.HandlerFunc

func (n network) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	n(w, r)
	response := w.Result()
	response.Request = r
	return response, nil
}

func refuse(w http.ResponseWriter, r *http.Request, status int, code string) {
	w.WriteHeader(status)
	if r.Method != http.MethodHead {
		fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%[1]s</Message></Error>", code)
	}
}

func TestAmazonIsReachedWhereTheOperatorSaid(t *testing.T) {
	for _, c := range []struct{ endpoint, region, wantHost, wantRegion string }{
		{"s3.eu-west-1.amazonaws.com", "eu-west-1", "s3.eu-west-1.amazonaws.com", "eu-west-1"},
		{"s3.eu-west-1.amazonaws.com", "", "s3.eu-west-1.amazonaws.com", "eu-west-1"},
		{"s3.eu-west-1.amazonaws.com", "us-east-1", "s3.eu-west-1.amazonaws.com", "eu-west-1"},
		{"s3.us-east-1.amazonaws.com", "us-east-1", "s3.us-east-1.amazonaws.com", "us-east-1"},
		{"s3.amazonaws.com", "eu-west-1", "s3.eu-west-1.amazonaws.com", "eu-west-1"},
		{"s3.dualstack.eu-west-1.amazonaws.com", "", "s3.dualstack.eu-west-1.amazonaws.com", "eu-west-1"},
		{"s3-fips.us-west-2.amazonaws.com", "", "s3-fips.us-west-2.amazonaws.com", "us-west-2"},
		{"s3.cn-north-1.amazonaws.com.cn", "", "s3.cn-north-1.amazonaws.com.cn", "cn-north-1"},
		{"bucket.vpce-1a-2b.s3.eu-west-1.vpce.amazonaws.com", "", "bucket.vpce-1a-2b.s3.eu-west-1.vpce.amazonaws.com", "eu-west-1"},
		// minio-go's table lacks this region.
		{"s3.xx-new-1.amazonaws.com", "", "s3.xx-new-1.amazonaws.com", "xx-new-1"},
		{"s3.dualstack.xx-new-1.amazonaws.com", "", "s3.dualstack.xx-new-1.amazonaws.com", "xx-new-1"},
		{"s3.amazonaws.com", "xx-new-1", "s3.xx-new-1.amazonaws.com", "xx-new-1"},
	} {
		t.Run(c.endpoint+" "+c.region, func(t *testing.T) {
			var requests []*http.Request
			cfg := s3store.Config{Endpoint: "https://" + c.endpoint, Region: c.region, Bucket: "sims", AccessKey: "key", SecretKey: "secret"}
			store, err := s3store.OpenOn(cfg, network(func(_ http.ResponseWriter, r *http.Request) { requests = append(requests, r) }))
			require.NoError(t, err)
			scope := "/" + c.wantRegion + "/s3/aws4_request"

			signed, err := store.URLToGet(t.Context(), "a/b", time.Hour)
			require.NoError(t, err)
			u, err := url.Parse(signed)
			require.NoError(t, err)
			assert.Equal(t, "sims."+c.wantHost+"/a/b", u.Host+u.Path)
			assert.Contains(t, u.Query().Get("X-Amz-Credential"), scope)
			require.Empty(t, requests)

			require.NoError(t, store.Put(t.Context(), "a/b", []byte("data")))
			require.Len(t, requests, 1)
			assert.Equal(t, "sims."+c.wantHost, requests[0].URL.Host)
			assert.Contains(t, requests[0].Header.Get("Authorization"), scope)
		})
	}

	_, err := s3store.Open(s3store.Config{Endpoint: "https://s3.eu-west-1.amazonaws.com", Region: "us-west-2", AccessKey: "key", SecretKey: "secret"})
	require.ErrorContains(t, err, "is in the region eu-west-1, not in us-west-2")
}

func TestAmazonsAnswersAboutABucketAreExplained(t *testing.T) {
	const askForName = "give --bucket (SIMFLEET_BUCKET) a name of your own"
	for name, c := range map[string]struct {
		bucket       string
		status       int
		code, region string
		want         string
	}{
		"the default name is ours":       {"simfleet", 200, "", "eu-west-1", ""},
		"it is another account's":        {"simfleet", 403, "AccessDenied", "eu-west-1", askForName},
		"it is in another region":        {"simfleet", 301, "PermanentRedirect", "us-east-2", askForName},
		"it is free":                     {"simfleet", 404, "NoSuchBucket", "", askForName},
		"the keys are wrong":             {"simfleet", 403, "InvalidAccessKeyId", "", "InvalidAccessKeyId"},
		"the keys have expired":          {"sims", 400, "ExpiredToken", "", "ExpiredToken"},
		"our bucket is in another place": {"sims", 301, "PermanentRedirect", "us-east-2", "it is in the region us-east-2, not in eu-west-1"},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := s3store.Config{Endpoint: s3store.AmazonEndpoint("eu-west-1"), Bucket: c.bucket, AccessKey: "key", SecretKey: "secret"}
			store, err := s3store.OpenOn(cfg, network(func(w http.ResponseWriter, r *http.Request) {
				assert.NotEqual(t, http.MethodPut, r.Method)
				w.Header().Set("X-Amz-Bucket-Region", c.region)
				if c.code != "" {
					refuse(w, r, c.status, c.code)
				}
			}))
			require.NoError(t, err)
			if err := store.EnsureBucket(t.Context()); c.want == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, c.want)
			}
		})
	}
}

// SeaweedFS answers 404 whatever the rights, so this takes a stand-in.
func TestARefusalIsNotTakenForAMissingObject(t *testing.T) {
	mayList := false
	cfg := s3store.Config{Endpoint: s3store.AmazonEndpoint("eu-west-1"), Bucket: "sims", AccessKey: "key", SecretKey: "secret"}
	store, err := s3store.OpenOn(cfg, network(func(w http.ResponseWriter, r *http.Request) {
		if mayList && r.URL.Path == "/" {
			_, _ = io.WriteString(w, "<ListBucketResult/>")
		} else {
			refuse(w, r, http.StatusForbidden, "AccessDenied")
		}
	}))
	require.NoError(t, err)

	_, err = store.Get(t.Context(), "missing")
	require.ErrorContains(t, err, "lack the right s3:ListBucket on arn:aws:s3:::sims,")
	assert.False(t, s3store.Lost(err))
	mayList = true
	_, err = store.Get(t.Context(), "present")
	require.ErrorContains(t, err, "lack the right s3:GetObject on arn:aws:s3:::sims/*")
}
