package webhook

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/simfleet/simfleet/internal/api"
)

const (
	// postTimeout is how long a receiver has, from the connection to the headers of its answer.
	postTimeout = 15 * time.Second
	// maxHeaderBytes bounds an answer, whose body is never read.
	maxHeaderBytes = 32 << 10
)

// errGone is the answer with which a receiver asks for no further tries.
var errGone = errors.New("the receiver answered 410 Gone")

// newTransport returns one without a proxy: the environment's is meant for the dispatcher's own
// services. It keeps no connections, so a receiver costs nothing between two tries.
func newTransport() *http.Transport {
	return &http.Transport{DisableKeepAlives: true, MaxResponseHeaderBytes: maxHeaderBytes, TLSHandshakeTimeout: postTimeout}
}

// post sends one signed request, and returns nil if the receiver accepts it.
func (s *Sender) post(ctx context.Context, url, id string, body []byte, key ed25519.PrivateKey) error {
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return errors.New("the URL is not valid") // err would quote it
	}
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	signature := ed25519.Sign(key, fmt.Appendf(nil, "%s.%s.%s", id, timestamp, body))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "simfleet")
	request.Header.Set("Webhook-Id", id)
	request.Header.Set("Webhook-Timestamp", timestamp)
	request.Header.Set("Webhook-Signature", "v1a,"+base64.StdEncoding.EncodeToString(signature))

	// Unlike a Client, a Transport follows no redirect, and its errors do not quote the URL.
	response, err := s.transport.RoundTrip(request)
	if err != nil {
		return explain(err)
	}
	defer response.Body.Close()
	switch code := response.StatusCode; {
	case code/100 == 2:
		return nil
	case code == http.StatusGone:
		return errGone
	case code/100 == 3:
		return fmt.Errorf("the receiver answered %d %s, and redirects are not followed", code, http.StatusText(code))
	default:
		return fmt.Errorf("the receiver answered %d %s", code, http.StatusText(code))
	}
}

// explain words the error of a request that got no answer. The errors about an answer that
// is not HTTP quote it, and a receiver may echo the URL, so those are not passed on.
func explain(err error) error {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("the receiver did not answer within %s", postTimeout)
	case errors.As(err, new(*net.OpError)), errors.As(err, new(*tls.CertificateVerificationError)), errors.As(err, new(tls.RecordHeaderError)):
		return fmt.Errorf("%.300s", err.Error())
	}
	return errors.New("the receiver closed the connection, or its answer was not valid HTTP")
}

// PublicKey returns the key that verifies the signatures.
func (s *Sender) PublicKey(ctx context.Context) (api.WebhookKey, error) {
	key, err := s.signingKey(ctx)
	if err != nil {
		return api.WebhookKey{}, err
	}
	return api.WebhookKey{PublicKey: "whpk_" + base64.StdEncoding.EncodeToString(key.Public().(ed25519.PublicKey))}, nil
}

// signingKey loads the key when a term first needs it.
func (s *Sender) signingKey(ctx context.Context) (ed25519.PrivateKey, error) {
	if key := s.key.Load(); key != nil {
		return *key, nil
	}
	key, err := s.cfg.LoadKey(ctx)
	if err == nil {
		s.key.Store(&key)
	}
	return key, err
}
