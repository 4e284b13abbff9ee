package testenv

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/minio/minio-go/v7"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/local/agents"
)

// BucketPolicy returns aws/bucket-policy.json for a bucket.
func BucketPolicy(t testing.TB, bucket string) string {
	t.Helper()
	policy, err := os.ReadFile(filepath.Join(Root(t), "aws", "bucket-policy.json"))
	require.NoError(t, err)
	return strings.ReplaceAll(string(policy), "BUCKET", bucket)
}

// SeaweedKeys are those of a user of a SeaweedServer.
type SeaweedKeys struct {
	agents.S3Access
	user string
}

// AddKeys returns the keys of a new user, who may do what an IAM policy allows.
func (s *SeaweedServer) AddKeys(t testing.TB, policy string) SeaweedKeys {
	t.Helper()
	name := rand.Text()
	s.callIAM(t, "CreateUser", url.Values{"UserName": {name}})
	s.callIAM(t, "PutUserPolicy", url.Values{"UserName": {name}, "PolicyName": {name}, "PolicyDocument": {policy}})
	created := s.callIAM(t, "CreateAccessKey", url.Values{"UserName": {name}})
	keys := SeaweedKeys{agents.S3Access{Endpoint: s.Endpoint, AccessKey: created.AccessKey, SecretKey: created.SecretKey}, name}
	awaitKeys(t, keys, true)
	return keys
}

// Revoke makes the server refuse keys, and with them the URLs that they have signed.
func (s *SeaweedServer) Revoke(t testing.TB, keys SeaweedKeys) {
	t.Helper()
	s.callIAM(t, "DeleteAccessKey", url.Values{"UserName": {keys.user}, "AccessKeyId": {keys.AccessKey}})
	awaitKeys(t, keys, false)
}

// awaitKeys waits until the server knows the keys, or no longer does. One answer does not
// show that: on a busy machine, SeaweedFS has been seen to refuse a new key just after accepting it.
func awaitKeys(t testing.TB, keys SeaweedKeys, known bool) {
	const answersInARow = 40
	client, agreeing := S3Client(t, keys.S3Access), 0
	require.Eventually(t, func() bool {
		_, err := client.ListBuckets(t.Context())
		agreeing++
		if known == (minio.ToErrorResponse(err).Code == "InvalidAccessKeyId") {
			agreeing = 0
		}
		return agreeing >= answersInARow
	}, time.Minute, 20*time.Millisecond, "SeaweedFS applies a change of keys")
}

// iamAnswer has the parts of IAM's answers that are used.
type iamAnswer struct {
	AccessKey string `xml:"CreateAccessKeyResult>AccessKey>AccessKeyId"`
	SecretKey string `xml:"CreateAccessKeyResult>AccessKey>SecretAccessKey"`
}

// callIAM calls the IAM API that SeaweedFS serves on its S3 port.
func (s *SeaweedServer) callIAM(t testing.TB, action string, form url.Values) (answer iamAnswer) {
	t.Helper()
	form.Set("Action", action)
	form.Set("Version", "2010-05-08")
	body := form.Encode()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.Endpoint+"/", strings.NewReader(body))
	require.NoError(t, err)
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	admin := aws.Credentials{AccessKeyID: s.AccessKey, SecretAccessKey: s.SecretKey}
	require.NoError(t, v4.NewSigner().SignHTTP(t.Context(), admin, req, fmt.Sprintf("%x", sha256.Sum256([]byte(body))), "iam", agents.S3Region, time.Now()))
	response, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s: %s", action, data)
	require.NoError(t, xml.Unmarshal(data, &answer))
	return answer
}
