package s3store_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

func TestTheShippedPolicyIsEnough(t *testing.T) {
	ctx, s3 := t.Context(), testenv.SeaweedFS(t)
	open := func(keys agents.S3Access, bucket string) *s3store.Store {
		store, err := s3store.Open(s3store.Config{Endpoint: keys.Endpoint, Bucket: bucket, AccessKey: keys.AccessKey, SecretKey: keys.SecretKey})
		require.NoError(t, err)
		return store
	}
	require.NoError(t, open(s3.S3Access, "sims").EnsureBucket(ctx))
	policy := testenv.BucketPolicy(t, "sims")

	keys := s3.AddKeys(t, policy)
	store := open(keys.S3Access, "sims")
	require.NoError(t, store.EnsureBucket(ctx))
	require.NoError(t, store.CheckAccess(ctx))
	_, err := store.Get(ctx, "missing")
	require.ErrorIs(t, err, s3store.ErrMissing)
	require.NoError(t, store.Put(ctx, "a/b", nil)) // A new SeaweedFS holds up its second write of data for 15 s.
	require.NoError(t, store.DeleteAll(ctx, "a/"))
	for key, err := range store.Keys(ctx, "") {
		assert.Fail(t, "an object is left", "%s %v", key, err)
	}
	require.Error(t, open(keys.S3Access, "other").EnsureBucket(ctx))

	unlisting := s3.AddKeys(t, strings.Replace(policy, "s3:ListBucket", "s3:GetBucketTagging", 1))
	require.ErrorContains(t, open(unlisting.S3Access, "sims").CheckAccess(ctx), "lack the right s3:ListBucket")

	s3.Revoke(t, keys)
	err = store.CheckAccess(ctx)
	require.ErrorContains(t, err, "does not exist in our records")
	assert.NotErrorAs(t, err, new(*s3store.RightError))
}

// SeaweedFS has one right for both writing and deleting, so this takes a stand-in.
func TestEachMissingRightIsNamed(t *testing.T) {
	rights := map[string]string{http.MethodGet: "s3:GetObject", http.MethodPut: "s3:PutObject", http.MethodDelete: "s3:DeleteObject"}
	for _, lacking := range []string{"s3:ListBucket", "s3:GetObject", "s3:PutObject", "s3:DeleteObject"} {
		cfg := s3store.Config{Endpoint: s3store.AmazonEndpoint("eu-west-1"), Bucket: "sims", AccessKey: "key", SecretKey: "secret"}
		store, err := s3store.OpenOn(cfg, network(func(w http.ResponseWriter, r *http.Request) {
			needed := rights[r.Method]
			if r.URL.Path == "/" {
				needed = "s3:ListBucket"
			}
			w.Header().Set("Last-Modified", "Mon, 02 Jan 2006 15:04:05 GMT")
			switch {
			case needed == lacking:
				refuse(w, r, http.StatusForbidden, "AccessDenied")
			case r.Method == http.MethodDelete:
				w.WriteHeader(http.StatusNoContent)
			case r.Method == http.MethodGet:
				_, _ = io.WriteString(w, "<ListBucketResult/>")
			}
		}))
		require.NoError(t, err)
		var missing *s3store.RightError
		require.ErrorAs(t, store.CheckAccess(t.Context()), &missing, lacking)
		assert.Equal(t, lacking, missing.Right)
	}
}
