package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// agentCallTimeout bounds the attempts at a request to Nomad or Consul, which may be electing a leader.
const agentCallTimeout = time.Minute

// rotation records how far a rotation has come, so that the same command can take it up again.
type rotation struct {
	Secret string `json:"secret"`
	// Step counts from 0. Its change is in the folder, and if Applied also in the cluster.
	Step    int  `json:"step"`
	Applied bool `json:"applied"`
	// The secrets that are being replaced, until the cluster has stopped accepting them.
	OldGossip gossipKeys `json:"old_gossip,omitzero"`
	OldTokens tokens     `json:"old_tokens,omitzero"`
	OldS3     s3Keys     `json:"old_s3,omitzero"`
	// NewGossip stays out of the archives until the cluster uses it, so that a lost server can be replaced meanwhile.
	NewGossip gossipKeys `json:"new_gossip,omitzero"`
}

// step is one stage of a rotation. Its change to the folder is saved before apply takes it
// to the cluster, and apply is safe to repeat.
type step struct {
	title  string
	change func(*Folder) error
	apply  func(context.Context, *Remote) error
	// correct, if set, is called before a step that has failed is applied again.
	correct func(*Folder)
	// needsAllSpotNodes means that the next step would lock out a spot node that has missed this one.
	needsAllSpotNodes bool
}

// rotations has the steps for each secret, by the name that `simfleet rotate` takes.
var rotations = map[string][]step{
	"certificates": {{
		title: "new certificates and keys for all hosts, the API and operators", apply: up,
		change: func(f *Folder) error { return f.secrets.issue(f.settings, allCertificates) },
	}},
	"api-certificate": {{
		title: "a new certificate and key for the API", apply: up,
		change: func(f *Folder) error {
			return f.secrets.issue(f.settings, func(spec certificateSpec) bool { return spec.holder == apiServer })
		},
	}},
	"authorities": {
		{title: "trust new authorities beside the old", change: addAuthorities, apply: up, needsAllSpotNodes: true},
		{title: "use certificates from the new authorities", change: switchAuthorities, apply: up, needsAllSpotNodes: true},
		{title: "stop trusting the old authorities", change: dropAuthorities, apply: up},
	},
	"gossip-keys": {
		{title: "use new gossip keys", change: makeGossipKeys, apply: func(ctx context.Context, r *Remote) error {
			// The first call shows that all servers are up. One that missed the new key could never rejoin.
			if err := r.Up(ctx, "--no-jobs"); err != nil {
				return err
			}
			return await(ctx, agentCallTimeout, func(ctx context.Context) error { return r.useGossipKeys(ctx, r.secrets.Rotation.NewGossip) })
		}},
		{title: "remove the old gossip keys", change: replaceGossipKeys, apply: func(ctx context.Context, r *Remote) error {
			if err := r.Up(ctx, "--no-jobs"); err != nil {
				return err
			}
			return await(ctx, agentCallTimeout, func(ctx context.Context) error { return r.removeGossipKeys(ctx, r.secrets.Rotation.OldGossip) })
		}},
	},
	"tokens": {
		{title: "create new tokens", change: replaceTokens, apply: func(ctx context.Context, r *Remote) error {
			return await(ctx, agentCallTimeout, func(ctx context.Context) error { return r.addTokens(ctx, r.secrets.Rotation.OldTokens) })
		}},
		{title: "use the new tokens", apply: up},
		{title: "delete the old tokens", apply: func(ctx context.Context, r *Remote) error {
			return await(ctx, agentCallTimeout, func(ctx context.Context) error { return r.deleteTokens(ctx, r.secrets.Rotation.OldTokens) })
		}},
	},
	"s3-keys": {{title: "use the keys for S3 that are in the environment", change: replaceS3Keys, correct: correctS3Keys, apply: up}},
}

// Rotatable lists the names that Rotate takes.
func Rotatable() []string { return slices.Sorted(maps.Keys(rotations)) }

// Rotate replaces one kind of secret in the folder and in the running cluster, or goes on
// with a rotation that was interrupted. Where a cloud starts the spot nodes, it stops after
// each step that all of them must have before the next.
func (r *Remote) Rotate(ctx context.Context, secret string) error {
	steps := rotations[secret]
	if steps == nil {
		return fmt.Errorf("%q cannot be rotated: name one of %s", secret, strings.Join(Rotatable(), ", "))
	}
	if r.secrets.Rotation == nil {
		// A rotation that has begun must end before any other, so none begins that is sure to fail.
		if err := r.checkPolicy(); err != nil {
			return err
		}
		if _, err := r.visitHosts(ctx); err != nil {
			return err
		}
		r.secrets.Rotation = &rotation{Secret: secret, Step: -1, Applied: true}
	}
	progress := r.secrets.Rotation
	if progress.Secret != secret {
		return fmt.Errorf("another rotation has not ended: run `simfleet rotate %s` first", progress.Secret)
	}
	for !progress.Applied || progress.Step+1 < len(steps) {
		if progress.Applied {
			if err := r.beginStep(steps[progress.Step+1]); err != nil {
				return err
			}
		} else if correct := steps[progress.Step].correct; correct != nil {
			correct(r.Folder)
		}
		current := steps[progress.Step]
		fmt.Fprintf(r.Out, "Step %d of %d: %s.\n", progress.Step+1, len(steps), current.title)
		if err := current.apply(ctx, r); err != nil {
			return fmt.Errorf("%w\nThe rotation has not ended. Run the same command to go on", err)
		}
		progress.Applied = true
		if current.needsAllSpotNodes && r.settings.Cloud != "" {
			fmt.Fprintln(r.Out, "The rotation has not ended. Store both archives in the cloud again, replace every spot node that it has started, and run the same command.")
			return r.save()
		}
	}
	r.secrets.Rotation = nil
	if err := r.save(); err != nil {
		return err
	}
	fmt.Fprintf(r.Out, "Rotated. Load %s again, and renew your backup of %s.\n", r.path(envFile), secretsFile)
	if r.settings.Cloud != "" {
		fmt.Fprintln(r.Out, "Store both archives in the cloud again, for the hosts that it starts from now on.")
	}
	return nil
}

func (f *Folder) beginStep(next step) error {
	if next.change != nil {
		if err := next.change(f); err != nil {
			return err
		}
	}
	f.secrets.Generation++
	f.secrets.Rotation.Step++
	f.secrets.Rotation.Applied = false
	return f.save()
}

func up(ctx context.Context, r *Remote) error { return r.Up(ctx) }

func allCertificates(certificateSpec) bool { return true }

func addAuthorities(f *Folder) error {
	for name, a := range f.secrets.Authorities {
		next, err := newSigner(name)
		if err != nil {
			return err
		}
		f.secrets.Authorities[name] = authority{Signer: a.Signer, Other: next}
	}
	return nil
}

func switchAuthorities(f *Folder) error {
	for name, a := range f.secrets.Authorities {
		f.secrets.Authorities[name] = authority{Signer: a.Other, Other: a.Signer}
	}
	return f.secrets.issue(f.settings, allCertificates)
}

func dropAuthorities(f *Folder) error {
	for name, a := range f.secrets.Authorities {
		f.secrets.Authorities[name] = authority{Signer: a.Signer}
	}
	return nil
}

func makeGossipKeys(f *Folder) error {
	f.secrets.Rotation.NewGossip = newGossipKeys()
	return nil
}

func replaceGossipKeys(f *Folder) error {
	f.secrets.Rotation.OldGossip, f.secrets.Gossip = f.secrets.Gossip, f.secrets.Rotation.NewGossip
	return nil
}

// replaceTokens leaves Nomad's token to addTokens.
func replaceTokens(f *Folder) error {
	old := f.secrets.Tokens
	f.secrets.Rotation.OldTokens, f.secrets.Tokens = old, newTokens()
	f.secrets.Tokens.NomadManagement = old.NomadManagement
	return nil
}

func replaceS3Keys(f *Folder) error {
	if f.settings.S3InstanceRole {
		return errors.New("the servers use their instance role for S3, whose keys AWS rotates")
	}
	keys, err := s3KeysFromEnv()
	if err != nil {
		return err
	}
	if keys == f.secrets.S3 {
		return errors.New("the cluster has these keys for S3 already: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY to the new ones")
	}
	f.secrets.Rotation.OldS3, f.secrets.S3 = f.secrets.S3, keys
	return nil
}

// correctS3Keys takes the keys from the environment again, since those that failed may have been mistyped.
// The old keys are no correction: any shell that loaded the cluster's variables before has those.
func correctS3Keys(f *Folder) {
	if keys, err := s3KeysFromEnv(); err == nil && keys != f.secrets.Rotation.OldS3 {
		f.secrets.S3 = keys
	}
}
