// Package cloudtest is the test suite that every cloud.Provider has to pass.
//
// It is meant for other programs: call Run from the tests of your own provider.
package cloudtest

import (
	"slices"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/autoscaler-plugin/cloud"
)

// Run tests a provider. open returns one with an empty group whose Min is 0
// and whose Max is 5.
func Run(t *testing.T, open func(t *testing.T) (p cloud.Provider, group string)) {
	test := func(name string, body func(fixture)) {
		t.Run(name, func(t *testing.T) {
			p, group := open(t)
			body(fixture{t, p, group})
		})
	}

	test("an empty group has its limits and nothing else", func(s fixture) {
		g := s.describe()
		require.Equal(s, []int{0, 0, 5}, []int{g.Min, g.Desired, g.Max})
		require.Empty(s, g.Instances)
		require.False(s, g.Short)
		alive, err := s.Alive(s.Context(), nil)
		require.NoError(s, err)
		require.Empty(s, alive)
	})

	test("an unknown group is an error that names it", func(s fixture) {
		_, err := s.Describe(s.Context(), "no-such-group")
		require.ErrorContains(s, err, "no-such-group")
	})

	test("a node that names no instance is foreign", func(s fixture) {
		require.Empty(s, s.InstanceOf(&nomad.Node{Name: "spot-1"}))
	})

	test("it grows from zero, ends exactly the chosen instances, and returns to zero", func(s fixture) {
		ids := s.grow(2)
		for _, instance := range s.describe().Instances {
			require.WithinDuration(s, time.Now(), instance.Launched, time.Hour)
		}
		s.awaitAlive(ids, ids)

		for range 2 { // The second time it is gone already.
			require.NoError(s, s.Terminate(s.Context(), s.group, ids[0]))
			s.await(1, ids[1:])
		}
		s.awaitAlive(ids, ids[1:])

		require.NoError(s, s.Terminate(s.Context(), s.group, ids[1]))
		s.await(0, nil)
		require.NotContains(s, ids, s.grow(1)[0], "an ID is never used again")
	})

	test("asking for fewer ends no instance", func(s fixture) {
		ids := s.grow(2)
		require.NoError(s, s.SetDesired(s.Context(), s.group, 1))
		require.ElementsMatch(s, ids, idsOf(s.describe()))
		s.awaitAlive(ids, ids)
	})
}

const (
	waitTimeout  = time.Minute
	pollInterval = 20 * time.Millisecond
)

// fixture is one subtest with the provider and the group that it tests.
type fixture struct {
	*testing.T
	cloud.Provider
	group string
}

func (s fixture) describe() cloud.Group {
	s.Helper()
	g, err := s.Describe(s.Context(), s.group)
	require.NoError(s, err)
	return g
}

// grow returns the group's instances once it has n.
func (s fixture) grow(n int) []string {
	s.Helper()
	require.NoError(s, s.SetDesired(s.Context(), s.group, n))
	require.Equal(s, n, s.describe().Desired)
	require.EventuallyWithT(s, func(c *assert.CollectT) {
		g, err := s.Describe(s.Context(), s.group)
		require.NoError(c, err)
		require.Len(c, slices.Compact(idsOf(g)), n)
	}, waitTimeout, pollInterval)
	return idsOf(s.describe())
}

func (s fixture) await(desired int, ids []string) {
	s.Helper()
	require.EventuallyWithT(s, func(c *assert.CollectT) {
		g, err := s.Describe(s.Context(), s.group)
		require.NoError(c, err)
		require.Equal(c, desired, g.Desired)
		require.ElementsMatch(c, ids, idsOf(g))
	}, waitTimeout, pollInterval)
}

func (s fixture) awaitAlive(asked, want []string) {
	s.Helper()
	require.EventuallyWithT(s, func(c *assert.CollectT) {
		alive, err := s.Alive(s.Context(), asked)
		require.NoError(c, err)
		require.ElementsMatch(c, want, alive)
	}, waitTimeout, pollInterval)
}

func idsOf(g cloud.Group) (ids []string) {
	for _, instance := range g.Instances {
		ids = append(ids, instance.ID)
	}
	slices.Sort(ids)
	return ids
}
