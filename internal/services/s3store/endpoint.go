package s3store

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/minio/minio-go/v7/pkg/s3utils"
	"github.com/minio/minio-go/v7/pkg/signer"
)

// DefaultRegion is the region of a bucket for which none is named.
const DefaultRegion = "us-east-1"

// AmazonEndpoint returns the URL of Amazon's S3 in a region.
func AmazonEndpoint(region string) string {
	if strings.HasPrefix(region, "cn-") {
		return "https://s3." + region + ".amazonaws.com.cn"
	}
	return "https://s3." + region + ".amazonaws.com"
}

// EndpointRegion returns the region that the URL of an Amazon endpoint names, or "".
func EndpointRegion(endpoint string) string {
	u, err := url.Parse(endpoint)
	if err != nil {
		return ""
	}
	return s3utils.GetRegionFromURL(*u)
}

// endpoint is where requests go, and the region that they are signed for.
type endpoint struct {
	url    *url.URL
	region string
}

func parseEndpoint(cfg Config) (endpoint, error) {
	u, err := url.Parse(cfg.Endpoint)
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return endpoint{}, fmt.Errorf("the S3 endpoint %q is not an http or https URL: set AWS_ENDPOINT_URL", cfg.Endpoint)
	}
	named := EndpointRegion(cfg.Endpoint)
	// The dispatcher's job has the default region if the operator named none, so that one is no contradiction.
	if named != "" && cfg.Region != "" && cfg.Region != DefaultRegion && cfg.Region != named {
		return endpoint{}, fmt.Errorf("the S3 endpoint %s is in the region %s, not in %s: correct --s3-endpoint (AWS_ENDPOINT_URL) or --s3-region (AWS_REGION)",
			cfg.Endpoint, named, cfg.Region)
	}
	return endpoint{url: u, region: cmp.Or(named, cfg.Region, DefaultRegion)}, nil
}

func (e endpoint) isAmazon() bool { return s3utils.IsAmazonEndpoint(*e.url) }

func (e endpoint) isDualStack() bool { return strings.Contains(e.url.Host, "dualstack.") }

// correctHost mends the host of a URL that minio-go has made. For Amazon, minio-go takes the host from
// a table of regions, and gives a region that is newer than the table the host of us-east-1.
func (e endpoint) correctHost(host string) string {
	if !e.isAmazon() || e.region == DefaultRegion {
		return host
	}
	for _, wrong := range []string{"s3.us-east-1.amazonaws.com", "s3.dualstack.us-east-1.amazonaws.com"} {
		if bucket, ok := strings.CutSuffix(host, wrong); ok {
			if s3utils.GetRegionFromURL(*e.url) == "" { // the global endpoint stands for the region's
				return bucket + strings.TrimPrefix(AmazonEndpoint(e.region), "https://")
			}
			return bucket + e.url.Host
		}
	}
	return host
}

// transport sends minio-go's requests to the right host, and tells the keySource of refusals.
type transport struct {
	next     http.RoundTripper
	endpoint endpoint
	keys     *keySource
}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if host := t.endpoint.correctHost(req.URL.Host); host != req.URL.Host {
		keys, err := t.keys.get(req.Context())
		if err != nil {
			return nil, err
		}
		// The signature covers the host.
		req = req.Clone(req.Context())
		req.URL.Host, req.Host = host, host
		req = signer.SignV4(*req, keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken, t.endpoint.region)
	}
	response, err := t.next.RoundTrip(req)
	// Amazon answers an expired token with 400.
	if err == nil && (response.StatusCode == http.StatusForbidden || response.StatusCode == http.StatusBadRequest) {
		t.keys.recordRefusal()
	}
	return response, err
}
