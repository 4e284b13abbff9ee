package bootstrap

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/simfleet/simfleet/policies"
)

// InitOptions say what Init changes.
type InitOptions struct {
	// Change edits the folder's settings, which are empty in a new one.
	Change func(*Settings)
	// Groups are Auto Scaling groups for which to write a policy.
	Groups []string
}

// Init writes a cluster's folder, or changes its settings. It keeps every secret, except
// a certificate that lacks a name which the settings now have, and it says so on out.
func Init(dir string, opts InitOptions, out io.Writer) (err error) {
	f := &Folder{}
	if f.dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	settingsErr := readJSON(f.path(settingsFile), &f.settings)
	if settingsErr != nil && !errors.Is(settingsErr, fs.ErrNotExist) {
		return settingsErr
	}
	before := slices.Concat(f.settings.Servers, f.settings.SpotNodes)
	opts.Change(&f.settings)
	if err := cmp.Or(f.settings.Validate(), checkGroups(f.settings, opts.Groups)); err != nil {
		return err
	}
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	if err := f.acquire(); err != nil {
		return err
	}
	defer f.Close()

	isNew := f.secrets.Cluster == ""
	switch {
	case f.secrets.Role != "":
		return fmt.Errorf("%s is only a host's share: use the folder that `simfleet bootstrap init` wrote", dir)
	case isNew && settingsErr == nil:
		return fmt.Errorf("%s is missing, and new secrets would lock you out of the cluster: restore it, or begin in a new folder", f.path(secretsFile))
	case isNew:
		if f.secrets, err = newSecrets(); err != nil {
			return err
		}
	}
	if err := f.completeSecrets(isNew, out); err != nil {
		return err
	}
	if err := f.writePolicy(opts.Groups); err != nil {
		return err
	}
	if err := f.checkPolicy(); err != nil {
		return err
	}
	if err := f.save(); err != nil {
		return err
	}
	for _, host := range before {
		if !slices.Contains(f.settings.Servers, host) && !slices.Contains(f.settings.SpotNodes, host) {
			fmt.Fprintf(out, "%s is no longer listed. If it has been set up, it stays in the cluster until you retire it: see \"Retiring a host\" in docs/bootstrap.md.\n", host)
		}
	}
	expiry, err := f.expiry()
	if isNew {
		fmt.Fprintf(out, "Wrote %s. Back up its %s, the only copy of the cluster's keys.\n", dir, secretsFile)
	} else {
		fmt.Fprintf(out, "Updated %s. `simfleet bootstrap up` takes the changes to the hosts.\n", dir)
	}
	fmt.Fprintf(out, "Run `simfleet rotate certificates` before %s.\n", expiry.Format(time.DateOnly))
	return err
}

// completeSecrets adds the keys for S3 and the certificates that the settings call for.
func (f *Folder) completeSecrets(isNew bool, out io.Writer) error {
	if !f.settings.S3InstanceRole {
		keys, err := s3KeysFromEnv()
		switch {
		case f.secrets.S3 == (s3Keys{}) && err != nil:
			return err
		case f.secrets.S3 == (s3Keys{}):
			f.secrets.S3 = keys
		case err == nil && keys != f.secrets.S3:
			fmt.Fprintln(out, "Kept the keys for S3, which differ from those in the environment. `simfleet rotate s3-keys` replaces them.")
		}
	}
	return f.secrets.issue(f.settings, func(spec certificateSpec) bool {
		if f.secrets.Certificates[spec.holder].covers(spec.names) {
			return false
		}
		if !isNew {
			f.secrets.Generation++
			fmt.Fprintf(out, "Replaced the certificate %s, which lacked one of %s.\n", spec.holder, strings.Join(spec.names, ", "))
		}
		return true
	})
}

func checkGroups(settings Settings, groups []string) error {
	if len(groups) > 0 && (settings.Cloud != cloudAWS || settings.S3Region == "") {
		return errors.New("--groups needs --cloud aws and --s3-region; for anything else, put a policy.hcl into the folder")
	}
	for _, group := range groups {
		if !plainName.MatchString(group) {
			return fmt.Errorf("group %q: give a name of letters, digits, dots and dashes", group)
		}
	}
	return nil
}

var (
	groupsLine = regexp.MustCompile(`(?m)^( +)groups +=.*$`)
	regionLine = regexp.MustCompile(`(?m)^( +aws_region +=).*$`)
	mirrorLine = regexp.MustCompile(`(?m)^( +# mirror_calendar +=).*$`)
	roleLine   = regexp.MustCompile(`(?m)^ +aws_instance_role +=.*\n`)
)

// writePolicy fills in the shipped policy. In a policy that the folder has already, it changes only the groups.
func (f *Folder) writePolicy(groups []string) error {
	if len(groups) == 0 {
		return nil
	}
	line := fmt.Sprintf("${1}groups = %q", strings.Join(groups, ","))
	policy, err := os.ReadFile(f.path(policyFile))
	if errors.Is(err, fs.ErrNotExist) {
		policy, err = policies.FS.ReadFile("both.hcl")
		policy = regionLine.ReplaceAll(roleLine.ReplaceAll(policy, nil), fmt.Appendf(nil, "${1} %q", f.settings.S3Region))
		policy = mirrorLine.ReplaceAll(policy, []byte(`${1} "local/`+calendarFile+`"`)) // Where the autoscaler's job has it.
		line += "\n\n${1}aws_instance_role = \"true\""
	}
	if err != nil {
		return err
	}
	if !groupsLine.Match(policy) {
		return fmt.Errorf("%s names no groups to replace: edit it, or delete it to get a new one", f.path(policyFile))
	}
	return writeFile(f.path(policyFile), groupsLine.ReplaceAll(policy, []byte(line)))
}
