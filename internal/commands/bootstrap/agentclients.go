package bootstrap

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"time"

	consulapi "github.com/hashicorp/consul/api"
	nomadapi "github.com/hashicorp/nomad/api"
)

// idleConnectionTime ends a connection that is no longer used, and with it the ssh that may carry it.
const idleConnectionTime = 10 * time.Second

// transport reaches the agents directly from a server, and through ssh from the operator's
// machine, which in a cloud has no other way to the servers.
func (f *Folder) transport() *http.Transport {
	dial := new(net.Dialer).DialContext
	if f.secrets.Role == "" {
		dial = f.dialOverSSH
	}
	return &http.Transport{DialContext: dial, IdleConnTimeout: idleConnectionTime}
}

// nomad connects to the agent on one server.
func (f *Folder) nomad(host, token string) (*nomadapi.Client, error) {
	transport := f.transport()
	transport.TLSClientConfig = &tls.Config{MinVersion: tls.VersionTLS12}
	client, own := &http.Client{Transport: transport}, f.secrets.Certificates[nomadCaller]
	err := nomadapi.ConfigureTLS(client, &nomadapi.TLSConfig{
		CACertPEM: []byte(f.secrets.Authorities[nomadService].trusted()), ClientCertPEM: []byte(own.Cert), ClientKeyPEM: []byte(own.Key),
	})
	if err != nil {
		return nil, err
	}
	return nomadapi.NewClient(&nomadapi.Config{Address: "https://" + host + ":" + nomadPort, SecretID: token, HttpClient: client})
}

// consul connects to the agent on one server. It names files, because the client would
// otherwise take those in the CONSUL_* variables, which may be another cluster's.
func (f *Folder) consul(host, token string) (*consulapi.Client, error) {
	return consulapi.NewClient(&consulapi.Config{
		Address: "https://" + host + ":" + consulPort, Token: token, Transport: f.transport(),
		TLSConfig: consulapi.TLSConfig{
			Address: "server.dc1.consul",
			CAFile:  f.path(authorityPath(consulService)), CertFile: f.path(certPath(consulCaller)), KeyFile: f.path(keyPath(consulCaller)),
		},
	})
}

func nomadQuery(ctx context.Context) *nomadapi.QueryOptions {
	return new(nomadapi.QueryOptions).WithContext(ctx)
}

func nomadWrite(ctx context.Context) *nomadapi.WriteOptions {
	return new(nomadapi.WriteOptions).WithContext(ctx)
}

func consulQuery(ctx context.Context) *consulapi.QueryOptions {
	return new(consulapi.QueryOptions).WithContext(ctx)
}

func consulWrite(ctx context.Context) *consulapi.WriteOptions {
	return new(consulapi.WriteOptions).WithContext(ctx)
}
