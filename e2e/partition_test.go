package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/local/devcluster"
)

func TestALeaderThatIsCutOffFromNomadHandsOver(t *testing.T) {
	t.Parallel()
	t.Log("a standby led after", harness.CutOffLeader(t, "NOMAD_ADDR"))
}

func TestALeaderThatIsCutOffWithNoStandbyStaysAndSaysSo(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, devcluster.Config{})
	link := harness.NewLink(t, c.S3.Endpoint)
	c.StopDispatchers(t)
	_, addr := c.StartDispatcher(t, "AWS_ENDPOINT_URL="+link.URL)
	harness.Until(t, "the replica leads", func() bool { return harness.LeaderSeenBy(t.Context(), addr) == addr })
	term := c.AwaitTerm(t, harness.Term{})

	mend := link.Cut()
	defer mend()
	harness.Until(t, "its health names S3", func() bool {
		_, err := api.NewClient(0, addr).Health(t.Context())
		return api.HasCode(err, http.StatusServiceUnavailable) && strings.Contains(err.Error(), "cannot reach S3")
	})
	mend()
	require.Equal(t, term, c.AwaitTerm(t, harness.Term{}))
}
