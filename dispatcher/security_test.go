package dispatcher

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// The addresses are only judged: nothing binds them.
func TestWithoutACLsTheAPIStaysOnLoopback(t *testing.T) {
	nomad, err := nomadclient.Open(testenv.Nomad(t).Addr)
	require.NoError(t, err)
	listenOn := func(ip string, allowed bool) error {
		r := &replica{Config: Config{Fleet: nomad, AllowUnauthenticated: allowed}}
		return r.secure(t.Context(), &net.TCPAddr{IP: net.ParseIP(ip), Port: 7700})
	}
	for _, ip := range []string{"127.0.0.1", "::1"} {
		assert.NoError(t, listenOn(ip, false))
	}
	for _, ip := range []string{"0.0.0.0", "::", "192.0.2.1"} {
		assert.ErrorContains(t, listenOn(ip, false), "--allow-unauthenticated")
		assert.NoError(t, listenOn(ip, true))
	}
}
