package install

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	consulapi "github.com/hashicorp/consul/api"
)

// consulCheckTimeout bounds the request with which CheckConsulToken tests a token.
const consulCheckTimeout = 3 * time.Second

// Credentials are the dispatcher's environment variables that stay out of its
// jobspec. One that names a file has the file's content here.
type Credentials map[string]string

// The items that make the API serve TLS.
const (
	tlsCert = "SIMFLEET_TLS_CERT"
	tlsKey  = "SIMFLEET_TLS_KEY"
)

// ReadCredentials takes from the standard environment variables what the dispatcher
// needs to reach Nomad and Consul. It leaves out NOMAD_TOKEN, because the dispatcher
// uses its workload identity.
func ReadCredentials(getenv func(string) string) (Credentials, error) {
	c := Credentials{}
	var errs []error
	read := func(item, variable string) {
		if path := getenv(variable); path != "" {
			content, err := readFileOrDir(path)
			if c[item] = strings.TrimSpace(content); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", variable, err))
			}
		}
	}
	for _, name := range []string{
		"NOMAD_REGION", "NOMAD_HTTP_AUTH", "NOMAD_TLS_SERVER_NAME", "NOMAD_SKIP_VERIFY",
		"CONSUL_HTTP_TOKEN", "CONSUL_HTTP_AUTH", "CONSUL_HTTP_SSL", "CONSUL_HTTP_SSL_VERIFY", "CONSUL_TLS_SERVER_NAME",
	} {
		if value := getenv(name); value != "" {
			c[name] = value
		}
	}
	read("CONSUL_HTTP_TOKEN", "CONSUL_HTTP_TOKEN_FILE")
	for _, service := range []string{"NOMAD", "CONSUL"} {
		read(service+"_CACERT", service+"_CAPATH")
		for _, name := range []string{"_CACERT", "_CLIENT_CERT", "_CLIENT_KEY"} {
			read(service+name, service+name)
		}
	}
	return c, errors.Join(errs...)
}

// readFileOrDir returns a file, or the files of a directory one after the other.
func readFileOrDir(path string) (string, error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		content, err := os.ReadFile(path)
		return string(content), err
	}
	var all []string
	for _, entry := range entries {
		content, err := readFileOrDir(filepath.Join(path, entry.Name()))
		if err != nil {
			return "", err
		}
		all = append(all, content)
	}
	return strings.Join(all, "\n"), nil
}

// AddCertificate has the API serve TLS with the given PEM files.
func (c Credentials) AddCertificate(certFile, keyFile string) error {
	cert, certErr := os.ReadFile(certFile)
	key, keyErr := os.ReadFile(keyFile)
	if err := errors.Join(certErr, keyErr); err != nil {
		return err
	}
	c[tlsCert], c[tlsKey] = string(cert), string(key)
	_, err := tls.X509KeyPair(cert, key)
	return err
}

// ServesTLS reports whether the API has a certificate.
func (c Credentials) ServesTLS() bool { return c[tlsCert] != "" }

// CheckConsulToken refuses to hand the dispatcher the token with which an
// operator manages Consul. It passes if Consul cannot be asked from here.
func (cfg *Config) CheckConsulToken(ctx context.Context) error {
	token := cfg.Credentials[ConsulTokenVariable]
	client, err := consulapi.NewClient(&consulapi.Config{Address: cfg.ConsulAddr, Token: token})
	if token == "" || err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, consulCheckTimeout)
	defer cancel()
	if _, _, err := client.ACL().PolicyList(new(consulapi.QueryOptions).WithContext(ctx)); err == nil {
		return errors.New("CONSUL_HTTP_TOKEN goes to the dispatcher, and this one has rights over Consul's ACLs: " +
			"set it to a token with only the policy in nomad/consul/dispatcher-policy.hcl")
	}
	return nil
}

// ConsulKnowsToken asks Consul about cfg's token. The error says that there was no answer.
func (cfg *Config) ConsulKnowsToken(ctx context.Context) (bool, error) {
	client, err := consulapi.NewClient(&consulapi.Config{Address: cfg.ConsulAddr, Token: cfg.Credentials[ConsulTokenVariable]})
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, consulCheckTimeout)
	defer cancel()
	_, _, err = client.ACL().TokenReadSelf(new(consulapi.QueryOptions).WithContext(ctx))
	if errors.As(err, new(consulapi.StatusError)) {
		return false, nil
	}
	return err == nil, err
}
