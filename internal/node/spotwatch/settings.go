package spotwatch

import (
	"errors"
	"fmt"
	"net/url"
)

// Cloud is a provider whose notices the watcher can read.
type Cloud string

// The clouds.
const (
	AWS Cloud = "aws"
	GCE Cloud = "gce"
)

// Settings are the operator's choices. Cloud and MetadataAddr have no default,
// so that nothing asks a metadata service that the operator has not named.
type Settings struct {
	Cloud        Cloud
	MetadataAddr string
	// AutoScalingEndpoint is "" for Amazon's in the instance's region.
	AutoScalingEndpoint string
	// Hook and FlushHook are the paths of programs, or "".
	Hook, FlushHook string
}

// Empty reports whether the operator has asked for no watcher.
func (s Settings) Empty() bool { return s == Settings{} }

// Validate refuses settings with which no notice could be seen or acted on.
func (s Settings) Validate() error {
	switch {
	case s.Cloud == "":
		return errors.New("no cloud: give --cloud aws or --cloud gce")
	case s.Cloud != AWS && s.Cloud != GCE:
		return fmt.Errorf("unknown cloud %q: give --cloud aws or --cloud gce", s.Cloud)
	case s.MetadataAddr == "":
		return errors.New("no metadata address: give the URL of the cloud's metadata service as --metadata-addr (see docs/interruptions.md)")
	case !isOrigin(s.MetadataAddr):
		return fmt.Errorf("--metadata-addr %q: give a URL such as http://HOST, with no path", s.MetadataAddr)
	case s.AutoScalingEndpoint == "":
		return nil
	case s.Cloud != AWS:
		return errors.New("--autoscaling-endpoint is only for --cloud aws")
	case !isOrigin(s.AutoScalingEndpoint):
		return fmt.Errorf("--autoscaling-endpoint %q: give a URL such as https://HOST, with no path", s.AutoScalingEndpoint)
	}
	return nil
}

func isOrigin(addr string) bool {
	u, err := url.Parse(addr)
	if err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return false
	}
	origin := u.Scheme + "://" + u.Host
	return addr == origin || addr == origin+"/"
}
