package bootstrap

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
)

// role is what a host is for.
type role string

const (
	serverRole role = "server"
	spotRole   role = "spot"
)

// secrets is the content of secrets.json: all of them in the operator's folder, and a
// role's share in an archive and on a host.
type secrets struct {
	// Cluster is a random name. Generation counts the changes to the secrets. By the
	// two, a host refuses an archive of another cluster, or one from before a rotation.
	Cluster    string `json:"cluster"`
	Generation int    `json:"generation"`
	// Role is whose share this is, and empty for the whole.
	Role role `json:"role,omitempty"`

	Authorities  map[service]authority `json:"authorities"`
	Certificates map[holder]keyPair    `json:"certificates"`
	Gossip       gossipKeys            `json:"gossip,omitzero"`
	Tokens       tokens                `json:"tokens,omitzero"`
	S3           s3Keys                `json:"s3,omitzero"`

	// Rotation is the one that has begun and not ended.
	Rotation *rotation `json:"rotation,omitempty"`
}

type gossipKeys struct {
	Nomad  string `json:"nomad"`
	Consul string `json:"consul"`
}

// tokens are chosen before the cluster exists, so that no crash can lose one that the
// cluster has already accepted.
type tokens struct {
	NomadManagement  string `json:"nomad_management"`
	ConsulManagement string `json:"consul_management"`
	ConsulAgent      string `json:"consul_agent"`
	ConsulDispatcher string `json:"consul_dispatcher"`
}

type s3Keys struct {
	AccessKey string `json:"access_key"`
	SecretKey string `json:"secret_key"`
}

// newSecrets makes all but the certificates and the keys for S3.
func newSecrets() (secrets, error) {
	s := secrets{
		Cluster: rand.Text(), Gossip: newGossipKeys(), Tokens: newTokens(),
		Authorities: map[service]authority{}, Certificates: map[holder]keyPair{},
	}
	for _, name := range services {
		signer, err := newSigner(name)
		if err != nil {
			return secrets{}, err
		}
		s.Authorities[name] = authority{Signer: signer}
	}
	return s, nil
}

func newGossipKeys() gossipKeys {
	key := func() string { return base64.StdEncoding.EncodeToString(randomBytes(32)) }
	return gossipKeys{Nomad: key(), Consul: key()}
}

func newTokens() tokens {
	// Nomad and Consul want the form of a UUID.
	token := func() string {
		b := randomBytes(16)
		return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
	}
	return tokens{NomadManagement: token(), ConsulManagement: token(), ConsulAgent: token(), ConsulDispatcher: token()}
}

func randomBytes(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.Read(b) // It never fails.
	return b
}

func s3KeysFromEnv() (s3Keys, error) {
	keys := s3Keys{AccessKey: os.Getenv("AWS_ACCESS_KEY_ID"), SecretKey: os.Getenv("AWS_SECRET_ACCESS_KEY")}
	switch {
	case keys.AccessKey == "" || keys.SecretKey == "":
		return s3Keys{}, errors.New("no keys for S3: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or on EC2 give init --s3-instance-role")
	case os.Getenv("AWS_SESSION_TOKEN") != "":
		return s3Keys{}, errors.New("AWS_SESSION_TOKEN is set, so these keys for S3 will expire: give lasting ones, or on EC2 give init --s3-instance-role")
	}
	return keys, nil
}

// issue makes new certificates, with new keys, for the holders that want picks.
func (s *secrets) issue(settings Settings, want func(certificateSpec) bool) error {
	for _, spec := range settings.certificateSpecs() {
		if !want(spec) {
			continue
		}
		pair, err := s.Authorities[spec.issuer].issue(spec)
		if err != nil {
			return err
		}
		s.Certificates[spec.holder] = pair
	}
	return nil
}

// share returns what the hosts of one role need. No host gets an authority's key.
func (s secrets) share(r role) secrets {
	share := secrets{
		Cluster: s.Cluster, Generation: s.Generation, Role: r,
		Authorities: map[service]authority{}, Certificates: map[holder]keyPair{},
	}
	trusts, holds := []service{nomadService}, []holder{nomadSpot}
	if r == serverRole {
		trusts, holds = services, []holder{nomadServer, nomadCaller, consulServer, consulCaller, apiServer}
		share.Gossip, share.Tokens, share.S3 = s.Gossip, s.Tokens, s.S3
	}
	for _, name := range trusts {
		a := s.Authorities[name]
		share.Authorities[name] = authority{Signer: keyPair{Cert: a.Signer.Cert}, Other: keyPair{Cert: a.Other.Cert}}
	}
	for _, name := range holds {
		share.Certificates[name] = s.Certificates[name]
	}
	return share
}
