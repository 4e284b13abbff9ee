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
	// Memory is how long Nomad's answer about a token stands, and so how long a
	// token outlives its deletion.
	Memory = 30 * time.Second
	// maxTokens leaves room for a follower of each live sim.
	maxTokens = 50_000
	// maxLookups keeps a flood of made-up tokens from taking the connections
	// to Nomad that the scheduler needs.
	maxLookups = 8
)

// Lookup asks Nomad about a token, as Fleet.Grant does.
type Lookup func(ctx context.Context, token string) (nomadclient.Grant, error)

// Gate tells who sent a request. It is safe for concurrent use.
type Gate struct {
	lookup  Lookup
	lookups *semaphore.Weighted
	asking  singleflight.Group
	// known is keyed by hash, so that it holds no token.
	known *expirable.LRU[[sha256.Size]byte, verdict]
}

type verdict struct {
	caller  Caller
	refusal error
}

// NewGate returns a gate that remembers each answer for the given time.
func NewGate(lookup Lookup, memory time.Duration) *Gate {
	return &Gate{lookup: lookup, lookups: semaphore.NewWeighted(maxLookups), known: expirable.NewLRU[[sha256.Size]byte, verdict](maxTokens, nil, memory)}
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
	// Others may be waiting for the same answer, so it does not end with this request.
	ctx := context.WithoutCancel(r.Context())
	answer, err, _ := g.asking.Do(token, func() (any, error) { return g.judge(ctx, token) })
	if err != nil {
		return Caller{}, err
	}
	v := answer.(verdict)
	return v.caller, v.refusal
}

// judge fails only if Nomad gave no answer, which is not remembered.
func (g *Gate) judge(ctx context.Context, token string) (verdict, error) {
	key := sha256.Sum256([]byte(token))
	if v, ok := g.known.Get(key); ok {
		return v, nil
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if g.lookups.Acquire(ctx, 1) != nil {
		return verdict{}, errors.New("too many tokens are being checked")
	}
	defer g.lookups.Release(1)
	var v verdict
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
	g.known.Add(key, v)
	return v, nil
}
