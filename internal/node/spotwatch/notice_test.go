package spotwatch

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/testsupport/cloudtest"
)

func ec2At(metadata, autoScaling string) *ec2 {
	return newEC2(Settings{MetadataAddr: metadata, AutoScalingEndpoint: autoScaling}, metadataClient())
}

// requireWarning requires a deadline that lies so long after some moment of the call.
func requireWarning(t *testing.T, want time.Duration, notice func() (time.Time, error)) {
	t.Helper()
	before := time.Now()
	deadline, err := notice()
	require.NoError(t, err)
	require.WithinRange(t, deadline, before.Add(want), time.Now().Add(want))
}

func TestEC2NoticeOutlastsTokensAndOutages(t *testing.T) {
	t.Parallel()
	cloud := cloudtest.NewEC2(t)
	e := ec2At(cloud.MetadataAddr+"/", cloud.AutoScalingAddr)

	cloud.SetDown(true)
	_, err := e.notice(t.Context())
	require.Error(t, err)

	cloud.SetDown(false)
	deadline, err := e.notice(t.Context())
	require.NoError(t, err, "404 is no notice")
	require.Zero(t, deadline)

	want := time.Now().Add(100 * time.Second).Truncate(time.Second)
	cloud.ExpireTokens()
	cloud.Notify(want)
	deadline, err = e.notice(t.Context())
	require.NoError(t, err)
	require.WithinDuration(t, want, deadline, 0)
}

func TestEC2MalformedNotices(t *testing.T) {
	t.Parallel()
	cloud := cloudtest.NewEC2(t)
	e := ec2At(cloud.MetadataAddr, cloud.AutoScalingAddr)
	for _, body := range []string{"", "<html>welcome</html>", "{}", "null", `{"action":"dance"}`, `{"action":"termi`} {
		cloud.Set(cloudtest.Action, body)
		cloud.Set(cloudtest.Rebalance, body)
		deadline, err := e.notice(t.Context())
		assert.Error(t, err, body)
		assert.Zero(t, deadline, body)
		atRisk, _ := e.atRisk(t.Context())
		assert.False(t, atRisk, body)
	}
	for body, warning := range map[string]time.Duration{
		`{"action":"stop","time":"soon"}`:                      30 * time.Second,
		`{"action":"terminate","time":"2999-01-01T00:00:00Z"}`: 2 * time.Minute,
	} {
		cloud.Set(cloudtest.Action, body)
		requireWarning(t, warning, func() (time.Time, error) { return e.notice(t.Context()) })
	}
}

func TestAnAddressThatIsNoMetadataServiceIsAnError(t *testing.T) {
	t.Parallel()
	elsewhere := cloudtest.Serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") })
	for name, handler := range map[string]http.HandlerFunc{
		"404":      http.NotFound,
		"503":      func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "TRUE", http.StatusServiceUnavailable) },
		"a page":   func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "welcome") },
		"redirect": http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect).ServeHTTP,
	} {
		addr := cloudtest.Serve(t, handler)
		_, err := ec2At(addr, addr).notice(t.Context())
		assert.Error(t, err, "EC2, %s", name)
		_, err = (&gce{addr: addr, client: metadataClient()}).notice(t.Context())
		assert.Error(t, err, "GCE, %s", name)
	}
}

func TestGCEWaitsForAChange(t *testing.T) {
	t.Parallel()
	var preempted atomic.Bool
	g := &gce{client: metadataClient(), addr: cloudtest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/computeMetadata/v1/instance/preempted", r.URL.Path)
		assert.Equal(t, "Google", r.Header.Get("Metadata-Flavor"))
		if r.FormValue("wait_for_change") == "true" && r.FormValue("last_etag") == "calm" {
			assert.Equal(t, "10", r.FormValue("timeout_sec"))
			preempted.Store(true) // The change comes while this request waits.
		}
		if preempted.Load() {
			fmt.Fprint(w, "TRUE")
			return
		}
		w.Header().Set("ETag", "calm")
		fmt.Fprint(w, "FALSE")
	})}
	deadline, err := g.notice(t.Context())
	require.NoError(t, err)
	require.Zero(t, deadline)
	requireWarning(t, 30*time.Second, func() (time.Time, error) { return g.notice(t.Context()) })
}

func TestDetachUsesKeysFromTheEnvironmentOrElseTheRole(t *testing.T) {
	for key, want := range map[string]string{"": cloudtest.RoleKey, "own-key": "own-key"} {
		t.Setenv("AWS_ACCESS_KEY_ID", key)
		t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
		cloud := cloudtest.NewEC2(t)
		e := ec2At(cloud.MetadataAddr, cloud.AutoScalingAddr)
		require.NoError(t, e.detach(t.Context()))
		require.NoError(t, e.detach(t.Context()), "an instance in no group")
		calls := cloud.Detaches()
		require.Len(t, calls, 1)
		assert.Equal(t, "false", calls[0].Form.Get("ShouldDecrementDesiredCapacity"))
		assert.Regexp(t, "Credential="+want+`/\d+/`+cloudtest.Region+"/autoscaling/", calls[0].Authorization)
	}
}

func TestAChunkRunsOnOnlyWhileThereIsTimeToSaveAfterwards(t *testing.T) {
	assert.Equal(t, 90*time.Second, timeToFinish(ec2NoticePeriod))
	for _, left := range []time.Duration{gceNoticePeriod, time.Second, 0, -time.Minute} {
		assert.Negative(t, timeToFinish(left), left)
	}
}

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	const addr = "http://127.0.0.1:1"
	for want, s := range map[string]Settings{
		"no cloud":             {MetadataAddr: addr},
		"unknown cloud":        {Cloud: "azure", MetadataAddr: addr},
		"no metadata address":  {Cloud: AWS},
		"give a URL":           {Cloud: AWS, MetadataAddr: "127.0.0.1:1"},
		"with no path":         {Cloud: GCE, MetadataAddr: addr + "/computeMetadata"},
		"only for --cloud aws": {Cloud: GCE, MetadataAddr: addr, AutoScalingEndpoint: addr},
		"no node":              {Cloud: AWS, MetadataAddr: addr},
	} {
		assert.ErrorContains(t, Config{Settings: s}.Validate(), want)
	}
}
