// Package bootstrap makes a cluster with ACLs and TLS out of bare hosts.
//
// All that is particular to one cluster is in its Folder, on the operator's machine. The files
// that a server or a spot node needs, its share, travel to it as an archive. There SetUpHost turns it
// into configuration and running services, and Start installs the jobs. Up and Rotate do
// both over ssh.
package bootstrap

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"

	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/simfleet/simfleet/internal/api"
)

// The clouds that a cluster's settings can name.
const (
	cloudAWS = "aws"
	cloudGCE = "gce"
)

// metadataAddrs has the URL of each cloud's metadata service, for the watcher.
var metadataAddrs = map[string]string{cloudAWS: "http://169.254.169.254", cloudGCE: "http://metadata.google.internal"}

// Settings are what an operator says about a cluster. None is a secret.
type Settings struct {
	// Servers are IPv4 addresses.
	Servers []string `json:"servers"`
	// SpotNodes are the names or addresses of those that are set up over ssh.
	SpotNodes      []string `json:"spot_nodes,omitempty"`
	SSHUser        string   `json:"ssh_user,omitempty"`
	PublicURL      string   `json:"public_url,omitempty"`
	Cloud          string   `json:"cloud,omitempty"`
	S3Endpoint     string   `json:"s3_endpoint,omitempty"`
	S3Region       string   `json:"s3_region,omitempty"`
	Bucket         string   `json:"bucket,omitempty"`
	S3InstanceRole bool     `json:"s3_instance_role,omitempty"`
}

// plainName matches a host or a user that ssh cannot take for an option.
var plainName = regexp.MustCompile(`^\w[\w.:-]*$`)

// Validate refuses settings that cannot work.
func (s Settings) Validate() error {
	if !slices.Contains([]int{1, 3, 5}, len(s.Servers)) {
		return fmt.Errorf("%d servers: give --servers one address, or three or five to survive a loss", len(s.Servers))
	}
	for _, server := range s.Servers {
		if addr, err := netip.ParseAddr(server); err != nil || !addr.Is4() || !addr.IsGlobalUnicast() {
			return fmt.Errorf("server %q: give the IPv4 address at which the other hosts reach it", server)
		}
	}
	hosts := slices.Concat(s.Servers, s.SpotNodes)
	for i, host := range hosts {
		if !plainName.MatchString(host) {
			return fmt.Errorf("spot node %q: give its name or address, and the user as --ssh-user", host)
		}
		if slices.Contains(hosts[:i], host) {
			return fmt.Errorf("%s is listed twice: a host is either one server or one spot node", host)
		}
	}
	if s.SSHUser != "" && !plainName.MatchString(s.SSHUser) {
		return fmt.Errorf("--ssh-user %q is not the name of a user", s.SSHUser)
	}
	if s.Cloud != "" && metadataAddrs[s.Cloud] == "" {
		return fmt.Errorf("--cloud %q: give aws or gce", s.Cloud)
	}
	if s.Bucket == "" && s.S3Endpoint == "" {
		return errors.New("give --s3-endpoint, or for Amazon's S3 --bucket: the names of its buckets are global")
	}
	if err := s3utils.CheckValidBucketName(s.Bucket); s.Bucket != "" && err != nil {
		return fmt.Errorf("--bucket %q: %w", s.Bucket, err)
	}
	if s.S3Region != "" && !plainName.MatchString(s.S3Region) {
		return fmt.Errorf("--s3-region %q: give a name such as eu-west-1", s.S3Region)
	}
	_, err := api.ParsePublicURL(s.PublicURL)
	return errors.Join(err, checkEndpoint(s.S3Endpoint))
}

func checkEndpoint(text string) error {
	u, err := url.Parse(text)
	if text != "" && (err != nil || u.Hostname() == "" || u.User != nil || (u.Scheme != "http" && u.Scheme != "https")) {
		return errors.New("--s3-endpoint: give a URL such as https://host.example.com, with no password in it")
	}
	return nil
}

// publicHost is the host in PublicURL, or "".
func (s Settings) publicHost() string {
	u, err := url.Parse(s.PublicURL)
	if err != nil {
		return ""
	}
	return u.Hostname()
}
