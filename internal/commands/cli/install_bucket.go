package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"time"

	"github.com/simfleet/simfleet/internal/commands/install"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// bucketTimeout bounds a request to an S3 server that may be within reach of the nodes only.
const bucketTimeout = 10 * time.Second

// findS3Access decides how the dispatcher gets into the bucket. An operator's shell often has
// keys or a profile for other work, so these replace what is installed only if they look
// like a rotation: lasting keys that open the bucket, in place of other keys.
func (r *installer) findS3Access() error {
	shell, source := r.shell.s3, install.ReadKeySource(os.Getenv)
	if r.cmd.Flags().Changed("s3-instance-role") && !shell.InstanceRole {
		r.named.Reset = append(r.named.Reset, "s3-instance-role")
	}
	whole := r.whole()
	required := r.takeSecrets || !whole.HasS3Access()
	switch {
	case shell.InstanceRole && !r.named.Resets(install.InstanceRoleVariable):
		r.named.InstanceRole = !whole.InstanceRole || r.takeSecrets
		if r.takeSecrets && !shell.HasStaticKeys() {
			maps.Copy(r.named.Credentials, source) // a profile may assume a role with the instance's
		}
	case shell.HasStaticKeys():
		return r.offerKeys(required)
	case required:
		maps.Copy(r.named.Credentials, source)
		if !r.whole().HasS3Access() {
			return usageError(s3store.ErrNoKeys)
		}
	case !r.keepSecrets:
		for name, value := range source {
			if value != whole.Credentials[name] {
				r.notice("the dispatcher keeps its access to S3. To have it use this shell's profile or web identity, add --take-secrets.")
				break
			}
		}
	}
	return nil
}

func (r *installer) offerKeys(required bool) error {
	keys, whole := r.shell.s3, r.whole()
	keep := func(why string) error {
		r.notice("the dispatcher keeps its access to S3, because %s. To give it this shell's keys, add --take-secrets.", why)
		return nil
	}
	store, err := openWithKeys(whole, keys)
	switch {
	case keys.AccessKey == whole.AccessKey && keys.SecretKey == whole.SecretKey && keys.SessionToken == whole.SessionToken:
		return nil
	case required && err != nil:
		return usageError(err)
	case required: // prepareBucket tries them
	case r.keepSecrets:
		return nil
	case whole.AccessKey == "":
		return keep("it renews its keys itself")
	case keys.SessionToken != "" && whole.SessionToken == "":
		return keep("this shell's keys are temporary")
	default:
		if err == nil {
			err = r.askS3(store.Ping)
		}
		if err != nil {
			return keep(fmt.Sprintf("this shell's keys do not open the bucket (%v)", err))
		}
	}
	if keys.SessionToken != "" {
		r.notice("the keys for S3 are temporary, and no sim can run once they expire. Use --s3-instance-role, a profile or a web identity, which the dispatcher renews.")
	}
	if whole.AccessKey != "" && whole.AccessKey != keys.AccessKey {
		r.notice("the dispatcher gets new keys for S3. Revoke the old ones once this command has succeeded; running chunks get new URLs.")
	}
	r.named.AccessKey, r.named.SecretKey, r.named.SessionToken = keys.AccessKey, keys.SecretKey, keys.SessionToken
	return nil
}

// openBucket opens the installation's bucket with the dispatcher's keys, or else the shell's. A profile
// and an instance role are the stable nodes', and are never tried on the operator's machine.
func (r *installer) openBucket() (*s3store.Store, error) {
	whole, keys := r.whole(), r.shell.s3
	if whole.AccessKey != "" {
		keys = s3store.Config{AccessKey: whole.AccessKey, SecretKey: whole.SecretKey, SessionToken: whole.SessionToken}
	}
	return openWithKeys(whole, keys)
}

func openWithKeys(cfg *install.Config, keys s3store.Config) (*s3store.Store, error) {
	if !keys.HasStaticKeys() {
		return nil, s3store.ErrNoKeys
	}
	return s3store.Open(s3store.Config{
		Endpoint: cfg.S3Endpoint, Region: cfg.S3Region, Bucket: cfg.Bucket, AccessKey: keys.AccessKey, SecretKey: keys.SecretKey, SessionToken: keys.SessionToken,
	})
}

func (r *installer) askS3(call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(r.cmd.Context(), bucketTimeout)
	defer cancel()
	return call(ctx)
}

// prepareBucket creates the bucket, or in a dry run only looks for it. A failure stops
// the installation only if the dispatcher is to get these very keys, or another bucket.
func (r *installer) prepareBucket() error {
	store, err := r.openBucket()
	switch {
	case errors.Is(err, s3store.ErrNoKeys):
		return nil // the dispatcher creates it
	case err != nil:
		return usageError(err)
	case r.dryRun:
		err = r.askS3(store.Ping)
	default:
		err = r.askS3(store.EnsureBucket)
	}
	before, whole := r.before(), r.whole()
	changed := r.named.AccessKey != "" || before.S3Endpoint != whole.S3Endpoint || before.S3Region != whole.S3Region || before.Bucket != whole.Bucket
	if err != nil && (!changed || whole.AccessKey == "") {
		r.notice("this machine cannot check the bucket (%v).", err)
		return nil
	}
	return err
}

// recoverChunkSettings is for a lost chunk job of which Nomad has no record. It never
// falls back on the default driver, which would run chunks without isolation.
func (r *installer) recoverChunkSettings() error {
	if !r.installed.ChunkSettingsLost() {
		return nil
	}
	store, err := r.openBucket()
	if err == nil {
		err = r.askS3(func(ctx context.Context) error {
			definition, err := s3store.Load[nomadclient.Definition](ctx, store, s3store.ChunkJobKey)
			if err != nil {
				return err
			}
			return r.installed.RecoverChunkSettings(definition.Job, r.named.Driver)
		})
	}
	switch {
	case err == nil:
		r.notice("Nomad has lost the chunk job. Its settings come from the dispatcher's copy in S3.")
	case r.named.Driver == "":
		return usageError(fmt.Errorf("the chunk job is lost, and its settings cannot be taken from its copy in S3 (%w): give --driver, and any other flags for chunks", err))
	}
	return nil
}
