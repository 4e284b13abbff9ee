package local_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/autoscaler-plugin/cloud"
	"github.com/simfleet/simfleet/autoscaler-plugin/cloud/cloudtest"
	"github.com/simfleet/simfleet/autoscaler-plugin/local"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// open returns a provider whose nodes find no server, which is all the same to it.
func open(t *testing.T, room int, groups ...string) *local.Provider {
	ports := testenv.Ports(t, room+1)
	p, err := local.New(local.Config{
		Dir: t.TempDir(), Nomad: testenv.Tool(t, "nomad"), ServerPort: ports[0], Ports: ports[1:], Groups: groups,
	}, hclog.NewNullLogger())
	require.NoError(t, err)
	t.Cleanup(func() {
		for _, group := range groups {
			assert.NoError(t, p.SetDesired(context.Background(), group, 0))
		}
		for _, group := range groups {
			for _, instance := range describe(t, p, group).Instances {
				assert.NoError(t, p.Terminate(context.Background(), group, instance.ID))
			}
		}
	})
	return p
}

func describe(t *testing.T, p *local.Provider, group string) cloud.Group {
	g, err := p.Describe(context.Background(), group)
	require.NoError(t, err)
	return g
}

func TestProvider(t *testing.T) {
	cloudtest.Run(t, func(t *testing.T) (cloud.Provider, string) { return open(t, 5, "spot"), "spot" })
}

func TestAGroupIsShortUntilTheHostHasRoom(t *testing.T) {
	p := open(t, 1, "first", "second")
	require.NoError(t, p.SetDesired(t.Context(), "second", 1))
	require.NoError(t, p.SetDesired(t.Context(), "first", 1))
	require.Equal(t, cloud.Group{Desired: 1, Max: 1, Short: true}, describe(t, p, "first"))
	require.ErrorContains(t, p.SetDesired(t.Context(), "first", 2), "from 0 to 1")

	require.NoError(t, p.Terminate(t.Context(), "second", describe(t, p, "second").Instances[0].ID))
	first := describe(t, p, "first")
	require.Len(t, first.Instances, 1)
	require.False(t, first.Short)
}

func TestADamagedListOfInstancesIsNotTakenForAnEmptyOne(t *testing.T) {
	cfg := local.Config{Dir: t.TempDir()}
	require.NoError(t, os.WriteFile(filepath.Join(cfg.Dir, "instances.json"), []byte("{"), 0o600))
	_, err := local.New(cfg, hclog.NewNullLogger())
	require.ErrorContains(t, err, "instances.json is damaged")

	require.NoError(t, local.Forget(cfg.Dir))
	_, err = local.New(cfg, hclog.NewNullLogger())
	require.NoError(t, err)
}
