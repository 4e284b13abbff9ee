package target_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/nomad-autoscaler/sdk"
	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/autoscaler-plugin/cloud"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

func TestScaleInSparesWorkAndNodesThatAreNotOurs(t *testing.T) {
	t.Parallel()
	r := newRig(t, 0)
	testenv.SpotNode(t, r.server, "foreign")
	r.start(nil)
	r.scale(3)
	ids := r.awaitNodes("foreign", "spot-1", "spot-2", "spot-3")
	release := filepath.Join(t.TempDir(), "release")
	chunk := r.run(nomad.JobTypeBatch, "spot-2", release)
	r.run(nomad.JobTypeSystem, "spot-1", release)
	r.start(nil) // ends any step under way, which would still take spot-3 for eligible
	_, err := r.nomad.Nodes().ToggleEligibility(ids["spot-3"], false, nil)
	require.NoError(t, err)

	t.Log("A node with only a system job is idle, and goes first.")
	r.scale(1)
	r.awaitNodes("foreign", "spot-2", "spot-3-")

	t.Log("A busy node takes no more work, and stays.")
	r.scale(0)
	r.awaitNodes("foreign", "spot-2-", "spot-3-")
	r.steps()
	require.Equal(t, &sdk.TargetStatus{Ready: true, Count: 0}, r.status())

	t.Log("A new target tells it from the operator's, and takes it back on demand.")
	before := r.instances()
	r.start(nil)
	r.scale(1)
	r.awaitNodes("foreign", "spot-2", "spot-3-")
	require.Equal(t, before, r.instances())

	t.Log("It goes once its work is done.")
	r.scale(0)
	r.awaitNodes("foreign", "spot-2-", "spot-3-")
	r.start(nil)
	require.NoError(t, os.WriteFile(release, nil, 0o600))
	r.awaitNodes("foreign", "spot-3-")
	require.Equal(t, nomad.AllocClientStatusComplete, chunk())
	require.Len(t, r.instances(), 1)
}

func TestANodeThatIsSetAsideIsReplacedAlthoughAJobHoldsIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, 0)
	r.start(nil)
	r.scale(1)
	r.awaitNodes("spot-1")
	bad := r.instances()
	r.run(nomad.JobTypeBatch, "spot-1", filepath.Join(t.TempDir(), "never"))
	jobs, _, err := r.nomad.Jobs().List(nil)
	require.NoError(t, err)
	dispatcher, err := nomadclient.Open(r.server.Addr)
	require.NoError(t, err)

	require.NoError(t, dispatcher.PublishSetAside(t.Context(), []string{jobs[0].ID}))

	r.until("another instance has taken its place", func() bool { return len(r.instances()) == 1 && !slices.Equal(bad, r.instances()) })
}

func TestAnInstanceThatNeverJoinsIsReplaced(t *testing.T) {
	t.Parallel()
	r := newRig(t, testenv.Ports(t, 1)[0])
	calendar, start := filepath.Join(t.TempDir(), "events.hcl"), time.Now().Add(time.Hour).Truncate(time.Second)
	require.NoError(t, os.WriteFile(calendar, fmt.Appendf(nil, `
		kind "raid" { nodes = 2 }
		event "tonight" {
			kind     = "raid"
			start    = %q
			duration = "1h"
		}`, start.Format(time.RFC3339)), 0o600))

	t.Log("A dry run ends nothing, launches nothing and mirrors nothing.")
	require.NoError(t, r.cloud.SetDesired(t.Context(), "spot", 1))
	first := r.instances()
	r.start(map[string]string{"join_timeout": "1ms", "mirror_calendar": calendar, "dry-run": "true"})
	r.scale(sdk.StrategyActionMetaValueDryRunCount)
	r.steps()
	require.Equal(t, first, r.instances())
	require.EqualValues(t, 1, r.status().Count)
	require.Nil(t, r.cloud.floors.Load())

	r.start(map[string]string{"join_timeout": "1ms", "mirror_calendar": calendar})
	r.until("another instance has come", func() bool { return len(r.instances()) == 1 && !slices.Equal(first, r.instances()) })
	r.until("the calendar is mirrored", func() bool { return r.cloud.floors.Load() != nil })
	floors := *r.cloud.floors.Load()
	require.Len(t, floors, 3)
	require.Zero(t, floors[0].Nodes)
	require.Equal(t, []cloud.Floor{{From: start, Nodes: 2}, {From: start.Add(time.Hour)}}, floors[1:])
}

func TestTheAgentSeesNoErrorThatWouldCostItThePolicy(t *testing.T) {
	t.Parallel()
	r := newRig(t, 0)
	require.NoError(t, r.server.Close())
	r.start(nil)
	require.False(t, r.status().Ready, "an unknown size is not zero")
	require.NoError(t, r.server.Start(t.Context()))
	r.until("the target is ready", func() bool { return r.status().Ready })

	require.ErrorAs(t, r.target.Scale(sdk.ScalingAction{Count: 0}, r.block), new(*sdk.TargetScalingNoOpError))
	_, err := r.target.Status(block(nil))
	require.ErrorContains(t, err, "keep one policy")
}
