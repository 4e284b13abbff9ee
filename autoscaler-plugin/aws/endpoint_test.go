package aws

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// TestMain gives the SDK a proxy that refuses everything, so a client that misses
// a test's endpoint cannot reach for Amazon. Requests to loopback bypass a proxy.
func TestMain(m *testing.M) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	defer proxy.Close()
	for name, value := range map[string]string{"HTTP_PROXY": proxy.URL, "HTTPS_PROXY": proxy.URL, "NO_PROXY": "", "no_proxy": ""} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// setS3Endpoint points AWS_ENDPOINT_URL at a server that must get no request.
func setS3Endpoint(t *testing.T) {
	s3 := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the S3 server was asked to %s", r.FormValue("Action"))
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(s3.Close)
	t.Setenv("AWS_ENDPOINT_URL", s3.URL)
}

// This provider would talk to Amazon, so the test makes no call with it.
func TestTheEndpointForS3IsIgnoredWithAWarning(t *testing.T) {
	testenv.AWSKeys(t)
	setS3Endpoint(t)
	var log strings.Builder
	p, err := New(t.Context(), Config{Region: "eu-west-1", Log: hclog.New(&hclog.LoggerOptions{Output: &log})})
	require.NoError(t, err)
	assert.Nil(t, p.scaling.Options().BaseEndpoint)
	assert.Equal(t, "https://ec2.eu-west-1.amazonaws.com", p.ec2.endpoint)
	assert.Regexp(t, `WARN.*AWS_ENDPOINT_URL .*aws_endpoint`, log.String())
}

func TestEachServiceKeepsItsOwnEndpointBesideThatForS3(t *testing.T) {
	f, _ := newFake(t)
	f.launch("i-1")
	setS3Endpoint(t)
	t.Setenv("AWS_ENDPOINT_URL_AUTO_SCALING", f.url)
	t.Setenv("AWS_ENDPOINT_URL_EC2", f.url)

	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
			<AccessKeyId>from-sts</AccessKeyId><SecretAccessKey>secret</SecretAccessKey><SessionToken>token</SessionToken>
			<Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`)
	}))
	defer sts.Close()
	token := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(token, []byte("identity"), 0o600))
	t.Setenv("AWS_ENDPOINT_URL_STS", sts.URL)
	t.Setenv("AWS_ROLE_ARN", "arn:aws:iam::123456789012:role/autoscaler")
	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", token)
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")

	p, err := New(t.Context(), Config{Region: "eu-west-1"})
	require.NoError(t, err)
	assert.Len(t, describe(t, p, "pool").Instances, 1)
	keys, err := p.scaling.Options().Credentials.Retrieve(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "from-sts", keys.AccessKeyID)
}
