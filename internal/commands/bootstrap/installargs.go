package bootstrap

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// The flags of `simfleet install` that an operator cannot add, because the next `up` would undo them or `env` would not match.
var (
	initFlags  = []string{"--public-url", "--cloud", "--s3-endpoint", "--s3-region", "--bucket", "--s3-instance-role"}
	fixedFlags = []string{"--slot-network", "--engine-volume", "--binary", "--tls-cert", "--tls-key", "--metadata-addr", "--ports", "--keep-secrets"}
)

// CheckInstallArgs refuses further flags for `simfleet install` that would not do what they say.
func CheckInstallArgs(args []string) error {
	for _, arg := range args {
		switch flag, _, _ := strings.Cut(arg, "="); {
		case flag == "--dry-run":
			return errors.New("bootstrap has no dry run: to see what a flag would change, run `. /etc/simfleet/env; simfleet install --dry-run` on a server")
		case slices.Contains(initFlags, flag):
			return fmt.Errorf("%s is one of the folder's settings: give it to `simfleet bootstrap init`", flag)
		case slices.Contains(fixedFlags, flag):
			return fmt.Errorf("%s follows from how bootstrap sets up the hosts: leave it out", flag)
		}
	}
	return nil
}

// installArgs has the flags that follow from the folder and the hosts. What is only a
// good default is given once, so that an operator's later choice stays.
func (f *Folder) installArgs(installed bool) []string {
	s := f.settings
	args := []string{
		"install", "--take-secrets", "--slot-network=slot", "--engine-volume=engines", "--binary=" + filepath.Join(hostBinDir, "simfleet"),
		"--tls-cert=" + f.path(certPath(apiServer)), "--tls-key=" + f.path(keyPath(apiServer)),
		"--public-url=" + s.PublicURL, fmt.Sprint("--s3-instance-role=", s.S3InstanceRole),
	}
	if !installed {
		args = append(args, "--driver=exec", "--simc="+filepath.Join(hostBinDir, "simc"))
	}
	for name, value := range map[string]string{"s3-endpoint": s.S3Endpoint, "s3-region": s.S3Region, "bucket": s.Bucket, "cloud": s.Cloud} {
		if value != "" {
			args = append(args, "--"+name+"="+value)
		} else if installed {
			args = append(args, "--reset="+name) // The operator may have cleared it.
		}
	}
	if s.Cloud != "" {
		args = append(args, "--metadata-addr="+metadataAddrs[s.Cloud])
	}
	return args
}
