package access

import (
	"context"
	"crypto/sha256"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
)

const (
	// Memory is how long Nomad's answer about a token is cached, and so how long a
	// deleted token keeps working.
	Memory = 30 * time.Second
	// maxTokens is the size of the cache. Each follower (a user's Nomad dispatch) has
	// a token of its own, so there is room for one for each live sim.
	maxTokens = 50_000
	// maxLookups keeps a flood of made-up tokens from taking the connections
	// to Nomad that the scheduler needs.
	maxLookups = 8
	// lookupTimeout bounds one lookup, including the wait for its turn.
	lookupTimeout = 5 * time.Second
)

// Lookup asks Nomad about a token, as nomadclient.Client.Grant does.
type Lookup func(ctx context.Context, token string) (nomadclient.Grant, error)

// Gate authenticates requests by their Nomad token. It is safe for concurrent use.
type Gate struct {
	lookup      Lookup
	lookupSlots *semaphore.Weighted
	inFlight    singleflight.Group
	// cache is keyed by the token's hash, so that it holds no secret.
	cache *expirable.LRU[[sha256.Size]byte, tokenResult]
}

// tokenResult is either the caller that a token stands for, or why it is refused.
type tokenResult struct {
	caller  Caller
	refusal error
}

// NewGate returns a gate that remembers each answer for the given time.
func NewGate(lookup Lookup, memory time.Duration) *Gate {
	return &Gate{lookup: lookup, lookupSlots: semaphore.NewWeighted(maxLookups), cache: expirable.NewLRU[[sha256.Size]byte, tokenResult](maxTokens, nil, memory)}
}

// Identify returns a request's caller, who is an operator or has a tenant. A
// refusal is an *api.Error.
func (g *Gate) Identify(r *http.Request) (Caller, error) {
	token := r.Header.Get("X-Nomad-Token")
	if scheme, rest, _ := strings.Cut(r.Header.Get("Authorization"), " "); token == "" && strings.EqualFold(scheme, "Bearer") {
		token = strings.TrimSpace(rest)
	}
	if token == "" {
		return Caller{}, api.Refusal(http.StatusUnauthorized, errors.New("this cluster needs a Nomad token: set NOMAD_TOKEN, or send the header X-Nomad-Token"))
	}
	// Other requests may share this lookup, so cancelling this one must not cancel it.
	ctx := context.WithoutCancel(r.Context())
	answer, err, _ := g.inFlight.Do(token, func() (any, error) { return g.checkToken(ctx, token) })
	if err != nil {
		return Caller{}, err
	}
	v := answer.(tokenResult)
	return v.caller, v.refusal
}

// checkToken returns the cached result for a token, or asks Nomad. It fails only if
// Nomad gave no answer, and such a failure is not cached.
func (g *Gate) checkToken(ctx context.Context, token string) (tokenResult, error) {
	key := sha256.Sum256([]byte(token))
	if v, ok := g.cache.Get(key); ok {
		return v, nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	if g.lookupSlots.Acquire(ctx, 1) != nil {
		return tokenResult{}, errors.New("too many tokens are being checked")
	}
	defer g.lookupSlots.Release(1)
	var v tokenResult
	switch grant, err := g.lookup(ctx, token); {
	case errors.Is(err, nomadclient.ErrBadToken):
		v.refusal = api.Refusal(http.StatusUnauthorized, err)
	case err != nil:
		return v, err
	case !grant.Operator && len(grant.Tiers) == 0:
		v.refusal = api.Refusal(http.StatusForbidden, errors.New("the token is of no tenant: it needs the policy simfleet-user-TENANT or simfleet-operator"))
	default:
		v.caller = Caller(grant)
	}
	g.cache.Add(key, v)
	return v, nil
}
