package s3store

import (
	"net/http"
	"time"
)

// OpenOn is Open with a stand-in for the network, so that a test can name Amazon's hosts without reaching them.
func OpenOn(cfg Config, network http.RoundTripper) (*Store, error) { return open(cfg, network) }

// SkipReloadPause lets the next refusal cause a lookup of the keys at once.
func (s *Store) SkipReloadPause() { s.keys.reloaded = time.Time{} }
