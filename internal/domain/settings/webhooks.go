package settings

import (
	"fmt"
	"net/url"
)

func checkWebhookHosts(hosts []string) error {
	for _, host := range hosts {
		if u, err := url.Parse("//" + host); err != nil || u.Host != host || u.Hostname() == "" {
			return fmt.Errorf(`%q is not a host such as "ci.example.com" or "ci.example.com:8443"`, host)
		}
	}
	return nil
}
