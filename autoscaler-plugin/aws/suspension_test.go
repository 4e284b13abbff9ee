package aws

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASuspendedGroupIsShortAndSaysSoOnce(t *testing.T) {
	f, p := newFake(t)
	f.group.Suspended = []fakeProcess{{"AZRebalance", "User suspended"}}
	assert.False(t, describe(t, p, "pool").Short)

	f.group.Suspended = append(f.group.Suspended, fakeProcess{"Launch", "Administrative suspension"})
	for range 2 {
		assert.True(t, describe(t, p, "pool").Short)
	}
	assert.Equal(t, 1, strings.Count(f.log.String(), "Administrative suspension"))
	assert.Contains(t, f.log.String(), "--auto-scaling-group-name pool --scaling-processes Launch")

	f.group.Suspended = nil
	assert.False(t, describe(t, p, "pool").Short)
	assert.Contains(t, f.log.String(), "resumed")
}

func TestRebalancingIsSuspendedBeforeTheFirstChange(t *testing.T) {
	for name, change := range map[string]func(*Provider) error{
		"a launch":   func(p *Provider) error { return p.SetDesired(t.Context(), "pool", 3) },
		"a scale-in": func(p *Provider) error { return p.Terminate(t.Context(), "pool", "i-1") },
		"a calendar": func(p *Provider) error { return p.MirrorFloors(t.Context(), "pool", nil) },
	} {
		f, p := newFake(t)
		f.launch("i-1")
		describe(t, p, "pool")
		assert.Empty(t, f.group.Suspended, "a dry run only describes, and must change nothing")
		for range 2 {
			require.NoError(t, change(p), name)
		}
		assert.Equal(t, []fakeProcess{{"AZRebalance", "User suspended"}}, f.group.Suspended, name)
	}
}

func TestThePoolIsScaledWithoutTheRightToSuspend(t *testing.T) {
	f, p := newFake(t)
	f.before["SuspendProcesses"] = func(w http.ResponseWriter) bool {
		refuse(w, "AccessDenied", "not authorized")
		return true
	}
	for _, desired := range []int{2, 3} {
		require.NoError(t, p.SetDesired(t.Context(), "pool", desired))
		assert.Equal(t, desired, f.group.DesiredCapacity)
	}
	assert.Equal(t, 1, strings.Count(f.log.String(), "allow autoscaling:SuspendProcesses"))
}
