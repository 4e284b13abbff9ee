package bootstrap

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"
)

const (
	authorityLifetime   = 10 * 365 * 24 * time.Hour
	certificateLifetime = 2 * 365 * 24 * time.Hour
	// clockSkew is how far a host's clock may be behind the operator's.
	clockSkew = time.Hour
)

// service is one of the three that speak TLS. Each has an authority of its own, so the
// key that every spot node holds for Nomad is worth nothing to Consul or the API.
type service string

const (
	nomadService  service = "nomad"
	consulService service = "consul"
	apiService    service = "api"
)

var services = []service{nomadService, consulService, apiService}

// keyPair is a certificate and its key, as PEM.
type keyPair struct {
	Cert string `json:"cert"`
	Key  string `json:"key,omitempty"`
}

// authority signs the certificates of one service.
type authority struct {
	Signer keyPair `json:"signer"`
	// Other is trusted too, during a rotation: first the next signer, then the last one.
	Other keyPair `json:"other,omitzero"`
}

func (a authority) trusted() string { return a.Signer.Cert + a.Other.Cert }

// holder is whoever presents a certificate. It is also the stem of the certificate's files.
type holder string

const (
	nomadServer  holder = "nomad-server"
	nomadSpot    holder = "nomad-spot"
	nomadCaller  holder = "nomad-cli"
	consulServer holder = "consul-server"
	consulCaller holder = "consul-cli"
	apiServer    holder = "api"
)

// certificateSpec says what one holder's certificate must have in it.
type certificateSpec struct {
	holder holder
	issuer service
	// names are DNS names and IP addresses. By the first, Nomad and Consul tell a server from a client.
	names []string
	// callerOnly keeps the holder from posing as a server.
	callerOnly bool
}

// certificateSpecs lists all certificates of a cluster. The hosts of one role share
// theirs, so that a cloud can start any number of them from one archive.
func (s Settings) certificateSpecs() []certificateSpec {
	onServers := func(first string) []string {
		return slices.Concat([]string{first, "localhost", "127.0.0.1"}, s.Servers)
	}
	// A load balancer may pass users' connections on to Nomad as well as to the API.
	var public []string
	if host := s.publicHost(); host != "" {
		public = append(public, host)
	}
	return []certificateSpec{
		{holder: nomadServer, issuer: nomadService, names: append(onServers("server.global.nomad"), public...)},
		{holder: nomadSpot, issuer: nomadService, names: []string{"client.global.nomad"}},
		{holder: nomadCaller, issuer: nomadService, names: []string{"cli.global.nomad"}, callerOnly: true},
		{holder: consulServer, issuer: consulService, names: onServers("server.dc1.consul")},
		{holder: consulCaller, issuer: consulService, names: []string{"cli.dc1.consul"}, callerOnly: true},
		{holder: apiServer, issuer: apiService, names: append(onServers("simfleet"), public...)},
	}
}

func newSigner(of service) (keyPair, error) {
	return sign(&x509.Certificate{
		// The random part keeps two generations apart while both are trusted.
		Subject:               pkix.Name{CommonName: fmt.Sprintf("simfleet %s authority %s", of, rand.Text()[:8])},
		NotAfter:              time.Now().Add(authorityLifetime),
		KeyUsage:              x509.KeyUsageCertSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
		MaxPathLenZero:        true,
	}, nil)
}

func (a authority) issue(spec certificateSpec) (keyPair, error) {
	signer, err := tls.X509KeyPair([]byte(a.Signer.Cert), []byte(a.Signer.Key))
	if err != nil {
		return keyPair{}, fmt.Errorf("the authority of %s: %w", spec.issuer, err)
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: spec.names[0]},
		NotAfter:    time.Now().Add(certificateLifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	if template.NotAfter.After(signer.Leaf.NotAfter) {
		template.NotAfter = signer.Leaf.NotAfter
	}
	if !spec.callerOnly {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	for _, name := range spec.names {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	return sign(template, &signer)
}

// sign makes a new key and a certificate for it. With no signer, the key signs it itself.
func sign(template *x509.Certificate, signer *tls.Certificate) (keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return keyPair{}, err
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore = time.Now().Add(-clockSkew)
	certDER, certErr := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	keyDER, keyErr := x509.MarshalECPrivateKey(key)
	return keyPair{
		Cert: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})),
		Key:  string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER})),
	}, errors.Join(certErr, keyErr)
}

func (p keyPair) parse() (*x509.Certificate, error) {
	block, _ := pem.Decode([]byte(p.Cert))
	if block == nil {
		return nil, errors.New("no certificate in PEM form")
	}
	return x509.ParseCertificate(block.Bytes)
}

// covers reports whether the certificate is valid for all the names.
func (p keyPair) covers(names []string) bool {
	cert, err := p.parse()
	return err == nil && !slices.ContainsFunc(names, func(name string) bool { return cert.VerifyHostname(name) != nil })
}
