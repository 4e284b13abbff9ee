package settings

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// defaultPorts has the schemes that a webhook may use.
var defaultPorts = map[string]string{"http": "80", "https": "443"}

// hostPattern matches a name in ASCII or an IP address. It leaves out wildcards, and
// names that the HTTP client would first translate into other names.
var hostPattern = regexp.MustCompile(`^[A-Za-z0-9._:-]+$`)

func checkWebhookHosts(hosts []string) error {
	for _, host := range hosts {
		if u, err := url.Parse("//" + host); err != nil || u.Host != host || !hasValidHost(u) {
			return fmt.Errorf(`%q is not a host such as "ci.example.com" or "ci.example.com:8443", with no scheme, path or wildcard`, host)
		}
	}
	return nil
}

func hasValidHost(u *url.URL) bool {
	port, err := strconv.ParseUint(cmp.Or(u.Port(), "1"), 10, 16)
	return hostPattern.MatchString(u.Hostname()) && err == nil && port > 0
}

// WebhookAddress returns the host and port to which a webhook's URL leads. A URL may
// hold a secret, so no error quotes it.
func WebhookAddress(webhook string) (string, error) {
	u, err := url.Parse(webhook)
	switch {
	case err != nil || defaultPorts[u.Scheme] == "" || !hasValidHost(u):
		return "", errors.New("webhook must be an http or https URL, such as https://ci.example.com/simfleet")
	case u.User != nil:
		return "", errors.New("webhook must not have a user name or password: check the POST's signature instead")
	}
	return net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), defaultPorts[u.Scheme])), nil
}

// CheckWebhook reports why the dispatcher may not call a URL. A host that is listed with
// a port allows that port, and one without allows the ports 80 and 443.
func (s Settings) CheckWebhook(webhook string) error {
	address, err := WebhookAddress(webhook)
	if err != nil {
		return err
	}
	for _, host := range s.WebhookHosts {
		for scheme := range defaultPorts {
			if allowed, _ := WebhookAddress(scheme + "://" + host); allowed == address {
				return nil
			}
		}
	}
	return fmt.Errorf("webhooks to %s are not allowed: an operator can add it to the setting webhook_hosts", address)
}
