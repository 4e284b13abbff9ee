package s3store_test

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/services/s3store"
)

// The hosts of a cloud. No request leaves the process.
const (
	s3Host       = "127.0.0.1:1"
	metadataHost = "127.0.0.1:2"
	stsHost      = "127.0.0.1:3"
)

// cloud stands in for S3, STS and the metadata service. Each set of temporary keys has the next number.
type cloud struct {
	*testing.T
	dir string
	// life is that of the next temporary keys.
	life    time.Duration
	expires time.Time
	issued  int
	// revoked is an access key that S3 refuses.
	revoked string
	// hosts are those that were asked for keys, and token is the latest web identity that STS saw.
	hosts []string
	token string
	// signer is the Authorization and the session token of the latest request to S3.
	signer string
}

// newCloud gives the test an environment without any keys.
func newCloud(t *testing.T) *cloud {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "") // so that it is restored
			require.NoError(t, os.Unsetenv(name))
		}
	}
	c := &cloud{T: t, dir: t.TempDir(), life: time.Hour}
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(c.dir, "config"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(c.dir, "credentials"))
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://"+metadataHost)
	t.Setenv("AWS_ENDPOINT_URL", "http://"+s3Host)
	return c
}

func (c *cloud) write(name, content string) string {
	path := filepath.Join(c.dir, name)
	require.NoError(c, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (c *cloud) open(instanceRole bool) (*s3store.Store, error) {
	return s3store.OpenOn(s3store.Config{Endpoint: "http://" + s3Host, Region: "eu-west-1", Bucket: "sims", InstanceRole: instanceRole}, network(c.serve))
}

func (c *cloud) mustOpen(instanceRole bool) *s3store.Store {
	store, err := c.open(instanceRole)
	require.NoError(c, err)
	require.Empty(c, c.hosts, "Open makes no request")
	return store
}

func (c *cloud) issue() (number int, expires string) {
	c.issued++
	c.expires = time.Now().Add(c.life).Truncate(time.Second)
	return c.issued, c.expires.UTC().Format(time.RFC3339)
}

func (c *cloud) serve(w http.ResponseWriter, r *http.Request) {
	if r.URL.Host == s3Host {
		assert.True(c, strings.HasPrefix(r.URL.Path, "/sims/"), "S3 got a request for another service")
		c.signer = r.Header.Get("Authorization") + " " + r.Header.Get("X-Amz-Security-Token")
		if strings.Contains(c.signer, "Credential="+c.revoked+"/") {
			refuse(w, r, http.StatusForbidden, "InvalidAccessKeyId")
		}
		return
	}
	c.hosts = append(c.hosts, r.URL.Host)
	switch {
	case r.URL.Host != metadataHost:
		assert.NoError(c, r.ParseForm())
		if c.token = r.Form.Get("WebIdentityToken"); c.token == "forged" {
			w.WriteHeader(http.StatusBadRequest)
			_, _ = io.WriteString(w, "<ErrorResponse><Error><Code>ValidationError</Code></Error></ErrorResponse>")
			return
		}
		number, expires := c.issue()
		fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult><Credentials><AccessKeyId>key%[2]d</AccessKeyId><SecretAccessKey>secret</SecretAccessKey>"+
			"<SessionToken>token%[2]d</SessionToken><Expiration>%[3]s</Expiration></Credentials></%[1]sResult></%[1]sResponse>", r.Form.Get("Action"), number, expires)
	case r.Method == http.MethodPut:
		w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "300")
		_, _ = io.WriteString(w, "session")
	case strings.HasSuffix(r.URL.Path, "/"):
		_, _ = io.WriteString(w, "role")
	default:
		number, expires := c.issue()
		fmt.Fprintf(w, `{"Code":"Success","AccessKeyId":"key%[1]d","SecretAccessKey":"secret","Token":"token%[1]d","Expiration":%[2]q}`, number, expires)
	}
}

func (c *cloud) useWebIdentity() {
	c.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", c.write("token", "first"))
	c.Setenv("AWS_ROLE_ARN", "arn:aws:iam::123456789012:role/simfleet")
}

func TestTemporaryKeysAreRenewedAndOutliveTheirURLs(t *testing.T) {
	for name, setUp := range map[string]func(*cloud){
		"web identity":  (*cloud).useWebIdentity,
		"instance role": func(*cloud) {},
		"a profile's role": func(c *cloud) {
			c.Setenv("AWS_PROFILE", "sims")
			c.write("config", "[profile sims]\nrole_arn=arn:aws:iam::123456789012:role/simfleet\nsource_profile=me\n"+
				"[profile me]\naws_access_key_id=mine\naws_secret_access_key=secret\n")
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCloud(t)
			t.Setenv("AWS_ENDPOINT_URL_STS", "http://"+stsHost)
			setUp(c)
			store := c.mustOpen(name == "instance role")

			c.life = 4 * time.Minute // so these are due for renewal from the start
			require.NoError(t, store.Ping(t.Context()))
			assert.Regexp(t, `Credential=key1/.* token1`, c.signer)
			c.life = 50 * time.Minute
			for range 3 {
				require.NoError(t, store.Ping(t.Context()))
				assert.Regexp(t, `Credential=key2/.* token2`, c.signer)
			}

			signed, expires, err := store.ExpiringURLToPut(t.Context(), "drop", 6*time.Hour)
			require.NoError(t, err)
			u, err := url.Parse(signed)
			require.NoError(t, err)
			query := u.Query()
			assert.Equal(t, "token2", query.Get("X-Amz-Security-Token"))
			date, err := time.Parse("20060102T150405Z", query.Get("X-Amz-Date"))
			require.NoError(t, err)
			seconds, err := strconv.Atoi(query.Get("X-Amz-Expires"))
			require.NoError(t, err)
			for _, end := range []time.Time{expires, date.Add(time.Duration(seconds) * time.Second)} {
				assert.WithinRange(t, end, c.expires.Add(-time.Minute), c.expires)
			}
		})
	}
}

func TestKeysThatHaveEndedSignNoURL(t *testing.T) {
	c := newCloud(t)
	c.life = -time.Minute
	_, err := c.mustOpen(true).URLToGet(t.Context(), "input", time.Hour)
	require.ErrorContains(t, err, "could not be renewed")
}

func TestTheEndpointForS3DoesNotRedirectSTS(t *testing.T) {
	c := newCloud(t)
	c.useWebIdentity()
	store := c.mustOpen(false)
	c.life = time.Minute
	require.NoError(t, store.Ping(t.Context()))
	assert.Equal(t, []string{"sts.eu-west-1.amazonaws.com"}, c.hosts)

	c.write("token", "second")
	require.NoError(t, store.Ping(t.Context()))
	assert.Equal(t, "second", c.token, "the token's file is read for each renewal")
}

func TestWithoutKeysNothingIsAsked(t *testing.T) {
	for name, setUp := range map[string]func(*cloud){
		"by default":          func(*cloud) {},
		"in a container":      func(c *cloud) { c.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", "http://"+metadataHost) },
		"with automatic mode": func(c *cloud) { c.write("config", "[default]\ndefaults_mode=auto\n") },
		"with a profile that names the instance": func(c *cloud) {
			c.write("config", "[default]\nrole_arn=arn:aws:iam::123456789012:role/simfleet\ncredential_source=Ec2InstanceMetadata\n")
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCloud(t)
			setUp(c)
			_, err := c.open(false)
			require.ErrorIs(t, err, s3store.ErrNoKeys)
			assert.Empty(t, c.hosts)
		})
	}

	t.Run("for an unknown profile", func(t *testing.T) {
		c := newCloud(t)
		t.Setenv("AWS_PROFILE", "typo")
		_, err := c.open(true)
		require.ErrorContains(t, err, "typo")
	})

	t.Run("of S3 when STS refuses", func(t *testing.T) {
		c := newCloud(t)
		c.useWebIdentity()
		c.write("token", "forged")
		require.ErrorContains(t, c.mustOpen(true).Ping(t.Context()), "ValidationError")
		assert.Empty(t, c.signer)
		assert.NotContains(t, c.hosts, metadataHost)
	})
}

func TestAProfileIsReadAgainOnceS3RefusesItsKeys(t *testing.T) {
	c := newCloud(t)
	c.write("config", "[default]\nregion=eu-north-1\n")
	c.write("credentials", "[default]\naws_access_key_id=old\naws_secret_access_key=secret\n")
	assert.Equal(t, "eu-north-1", s3store.ProfileRegion())
	store := c.mustOpen(false)
	require.NoError(t, store.Ping(t.Context()))

	c.revoked = "old"
	c.write("credentials", "")
	require.ErrorContains(t, store.Ping(t.Context()), "InvalidAccessKeyId")
	c.write("credentials", "[default]\naws_access_key_id=new\naws_secret_access_key=secret\n")
	store.SkipReloadPause()
	require.NoError(t, store.Ping(t.Context()))
	assert.Contains(t, c.signer, "Credential=new/")
}
