package settings

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAWebhookMustLeadToAListedHostAndPort(t *testing.T) {
	s := Settings{WebhookHosts: []string{"CI.example.com", "hooks.example.com:8443", "[::1]:9000"}}
	assert.NoError(t, checkWebhookHosts(s.WebhookHosts))
	for _, allowed := range []string{
		"https://ci.example.com/a?b=c", "HTTP://ci.EXAMPLE.com", "https://ci.example.com:443/", "https://hooks.example.com:8443/", "http://[::1]:9000/",
	} {
		assert.NoError(t, s.CheckWebhook(allowed), allowed)
		assert.ErrorContains(t, Default().CheckWebhook(allowed), "webhook_hosts", allowed)
	}
	for refused, reason := range map[string]string{
		"https://ci.example.com:8500/secret":          "ci.example.com:8500 are not allowed",
		"https://hooks.example.com/secret":            "hooks.example.com:443 are not allowed",
		"https://sub.ci.example.com/secret":           "not allowed",
		"https://ci.example.com.example.org/secret":   "not allowed",
		"https://example.org/secret#@ci.example.com/": "not allowed",
		"https://ci.example.com@example.org/secret":   "password",
		"https://me:secret@ci.example.com/":           "password",
		"ftp://ci.example.com/secret":                 "http or https",
		"ci.example.com/secret":                       "http or https",
		"https:ci.example.com/secret":                 "http or https",
		"https://ci.example.com/secret%zz":            "http or https",
		"https://hoo\u212as.example.com:8443/secret":  "http or https",
	} {
		err := s.CheckWebhook(refused)
		if assert.ErrorContains(t, err, reason, refused) {
			assert.NotContains(t, err.Error(), "secret")
		}
	}
}

func TestWebhookHostsAreOnlyHosts(t *testing.T) {
	for _, host := range []string{"", "*", "*.example.com", "https://example.com", "example.com/hook", "me@example.com", "example.com:0", "example.com:70000"} {
		assert.Error(t, checkWebhookHosts([]string{host}), host)
	}
}
