package e2e

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// breakableEngine is a SimC that first runs the file in dir that has its node's name, if there is one.
// It knows its node by the directory in which it runs.
const breakableEngine = `#!/bin/sh
for defect in '%[1]s'/spot-*; do
	case "$(pwd -P)" in */"${defect##*/}"/*) [ -e "$defect" ] && . "$defect" ;; esac
done
exec '%[2]s' "$@"
`

// breakableWorker is a simfleet whose ticket, while the file no-s3 is in dir, leads
// the node spot-4 to a closed port on loopback in place of S3.
const breakableWorker = `#!/bin/sh
if [ -e '%[1]s/no-s3' ] && [ "${NOMAD_TASK_DIR#*/spot-4/}" != "$NOMAD_TASK_DIR" ]; then
	sed -i 's|"input_url":"http://[^/]*|"input_url":"http://127.0.0.1:%[3]d|' "$NOMAD_TASK_DIR/ticket.json"
fi
exec '%[2]s' "$@"
`

func TestBadNodesAreSetAsideAndFailNoSim(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		require.NoError(t, os.WriteFile(path, []byte(text), 0o700))
		return path
	}
	write("spot-1", "echo 'simc: error while loading shared libraries: libcurl.so.4' >&2; exit 127")
	write("spot-2", "kill -ILL $$")
	write("spot-3", `echo "Error: Unknown option 'deterministic'" >&2; exit 1`)
	write("no-s3", "")
	engine := write("simc", fmt.Sprintf(breakableEngine, dir, testenv.Binary(t, "simc-standin")))
	worker := write("simfleet", fmt.Sprintf(breakableWorker, dir, testenv.Binary(t, "simfleet"), testenv.Ports(t, 1)[0]))
	c := harness.Start(t, devcluster.Config{Nodes: 5, Simc: engine})
	chunkJob, _, err := c.Nomad.Jobs().Info(nomadclient.ChunkJob, nil)
	require.NoError(t, err)
	chunkJob.TaskGroups[0].Tasks[0].Config["command"] = worker
	_, _, err = c.Nomad.Jobs().Register(chunkJob, nil)
	require.NoError(t, err)

	began := time.Now()
	setAside := func() map[string]string {
		queue, err := c.API.Queue(t.Context())
		reasons := map[string]string{}
		for _, node := range queue.SetAside {
			reasons[node.Name] = node.Reason
		}
		require.NoError(t, err)
		return reasons
	}
	input := exact(10, "standin_iteration_time=2ms")
	var ids []string
	for range 3 {
		ids = append(ids, c.Must(t, "simfleet", "submit", harness.File(t, input), "--chunk-size", "3"))
	}
	named := map[string]string{}
	harness.Until(t, "four nodes are set aside", func() bool {
		now := setAside()
		for name := range now {
			if named[name] == "" {
				t.Logf("%s is named after %s", name, time.Since(began).Round(100*time.Millisecond))
			}
		}
		maps.Copy(named, now)
		return len(now) >= 4
	})
	assert.Equal(t, map[string]string{
		"spot-1": "SimC does not start", "spot-2": "SimC crashes with an illegal instruction",
		"spot-3": "SimC rejects work that runs on another node", "spot-4": "it cannot reach S3",
	}, named)
	want := harness.Whole(t, input)
	for _, id := range ids {
		harness.RequireEqual(t, want, c.Fetch(t, id))
	}

	queue, doctor := c.Must(t, "simfleet", "queue"), c.Exec(t, "simfleet", "doctor").Stdout
	response, err := http.Get(c.AwaitTerm(t, harness.Term{}).Addr + "/metrics")
	require.NoError(t, err)
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Contains(t, queue, "of 1 slot ")
	assert.Contains(t, doctor, "libcurl.so.4")
	for name := range named {
		assert.Contains(t, queue, "The node "+name+" has been set aside")
		assert.Contains(t, doctor, "the node "+name+" is set aside")
		assert.Contains(t, string(metrics), `node="`+name+`"`)
	}
	harness.Until(t, "the autoscaler can see them", func() bool {
		jobs, err := nomadclient.SetAsideJobs(t.Context(), c.Nomad)
		return err == nil && len(jobs) == 4
	})

	for _, name := range []string{"spot-1", "spot-2", "spot-3"} {
		require.NoError(t, os.Remove(filepath.Join(dir, name)))
	}
	repaired := time.Now()
	harness.Until(t, "the repaired nodes are back", func() bool {
		queue, err := c.API.Queue(t.Context())
		return err == nil && queue.Slots == 4 && len(queue.SetAside) == 1
	})
	t.Logf("three nodes are back after %s", time.Since(repaired).Round(100*time.Millisecond))
}
