package doctor

import (
	"fmt"
	"slices"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// The nodes do not exist, so to the real Nomad they are all like ones that stay busy.
func TestATrialOfManyNodesEndsInTimeAndLeavesNothing(t *testing.T) {
	t.Parallel()
	ctx, s3 := t.Context(), testenv.S3(t)
	client, err := nomad.NewClient(&nomad.Config{Address: testenv.Nomad(t).Addr})
	require.NoError(t, err)
	store, err := s3store.Open(s3store.Config{Endpoint: s3.Endpoint, Region: "us-east-1", Bucket: "doctor", AccessKey: s3.AccessKey, SecretKey: s3.SecretKey})
	require.NoError(t, err)
	require.NoError(t, store.EnsureBucket(ctx))
	chunkJob := nomad.NewBatchJob("chunk", "chunk", "global", 50).
		AddTaskGroup(nomad.NewTaskGroup("chunk", 1).AddTask(nomad.NewTask("worker", "raw_exec").SetConfig("command", "/bin/true")))
	trial := nodeTrial{nomad: client, store: store, chunkJob: chunkJob, deadline: time.Now().Add(500 * time.Millisecond)}
	var nodes []*node
	for i := range 2*nodesPerJob + 1 {
		nodes = append(nodes, &node{NodeListStub: nomad.NodeListStub{ID: fmt.Sprint("node-", i)}})
	}
	left := func() (names []string) {
		jobs, _, err := client.Jobs().List(nil)
		require.NoError(t, err)
		for _, job := range jobs {
			names = append(names, job.ID)
		}
		for key, err := range store.Keys(ctx, "") {
			require.NoError(t, err)
			names = append(names, key)
		}
		return names
	}

	results, err := trial.run(ctx, nodes, []byte("mage=Doctor\n"))
	require.NoError(t, err)
	assert.Len(t, results, len(nodes))
	assert.False(t, slices.ContainsFunc(results, func(r nodeResult) bool { return r.outcome != notPlaced }))
	assert.Empty(t, left())

	// This is what a doctor leaves that is killed.
	job, err := trial.prepare(ctx, trialJobPrefix+"killed", nodes[:1], []byte("mage=Doctor\n"))
	require.NoError(t, err)
	_, _, err = client.Jobs().Register(job, nil)
	require.NoError(t, err)
	require.NoError(t, trial.removeStale(ctx, time.Now()))
	assert.Len(t, left(), 2, "another doctor may still be at work")
	require.NoError(t, trial.removeStale(ctx, time.Now().Add(staleTrialAge+time.Minute)))
	assert.Empty(t, left())
}
