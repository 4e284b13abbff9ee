package api

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"
)

// CAVariable is the environment variable that gives the certificate authority of the API, if the system does
// not trust it already. It holds the path of a PEM file, or the PEM text itself, since a worker's task has no
// such file.
const CAVariable = "SIMFLEET_CACERT"

// CA returns the PEM that CAVariable gives, if any.
func CA() (string, error) {
	value := os.Getenv(CAVariable)
	if value == "" || strings.Contains(value, "-----BEGIN") {
		return value, nil
	}
	pem, err := os.ReadFile(value)
	if err != nil {
		return "", fmt.Errorf("%s: %w", CAVariable, err)
	}
	return string(pem), nil
}

const maxIdleConnections = 256

// dialTimeout leaves a client time for the other replicas when one's host is down, and so refuses nothing.
const dialTimeout = 5 * time.Second

// Transport is for all requests to a dispatcher. It trusts CA, or else the system's authorities.
var Transport = sync.OnceValues(func() (*http.Transport, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DialContext = (&net.Dialer{Timeout: dialTimeout}).DialContext
	transport.ResponseHeaderTimeout = answerTimeout
	// A standby passes hundreds of clients' requests on to one leader, and should not open a connection for each.
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = maxIdleConnections, maxIdleConnections
	pem, err := CA()
	if pem == "" {
		return transport, err
	}
	transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
	if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(pem)) {
		return nil, errors.New(CAVariable + " holds no certificate in PEM form")
	}
	return transport, nil
})
