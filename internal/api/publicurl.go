package api

import (
	"fmt"
	"net/url"
	"strings"
)

// ParsePublicURL checks the URL by which users reach the dispatcher, such as a load
// balancer's, and returns it without a closing slash. "" stays "".
func ParsePublicURL(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	u, err := url.Parse(text)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" || u.User != nil ||
		strings.Trim(u.Path, "/") != "" || strings.ContainsAny(text, "?#") {
		return "", fmt.Errorf("--public-url %q: give a URL such as https://sims.example.com, with no path", text)
	}
	return u.Scheme + "://" + u.Host, nil
}
