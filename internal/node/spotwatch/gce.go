package spotwatch

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	// gceNoticePeriod is how long before it takes a machine GCE gives notice.
	gceNoticePeriod = 30 * time.Second
	// gcePollWait is how long one long poll waits. It is well under the notice period, so that a dead connection
	// is found while there is still time to act.
	gcePollWait = 10 * time.Second
	// gceMaxAnswer is how many bytes of an answer are read: enough to quote a wrong one in an error.
	gceMaxAnswer = 200
)

type gce struct {
	addr   string
	client *http.Client
	// etag names the last answer, so that a change between two polls is not missed.
	etag string
}

// notice returns when the machine will be taken, or the zero time. The first call returns at once. Later calls
// wait up to gcePollWait for a change.
func (g *gce) notice(ctx context.Context) (time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, gcePollWait+callTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(g.addr, "/")+"/computeMetadata/v1/instance/preempted", nil)
	if err != nil {
		return time.Time{}, err
	}
	req.Header.Set("Metadata-Flavor", "Google")
	if g.etag != "" {
		req.URL.RawQuery = url.Values{
			"wait_for_change": {"true"}, "last_etag": {g.etag}, "timeout_sec": {strconv.Itoa(int(gcePollWait.Seconds()))},
		}.Encode()
	}
	response, err := g.client.Do(req)
	if err != nil {
		return time.Time{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, gceMaxAnswer))
	if err != nil {
		return time.Time{}, err
	}
	answer := strings.TrimSpace(string(body))
	if response.StatusCode != http.StatusOK || (answer != "TRUE" && answer != "FALSE") {
		return time.Time{}, fmt.Errorf("%s answers %s, %q, where GCE says TRUE or FALSE: check --cloud and --metadata-addr", req.URL, response.Status, answer)
	}
	g.etag = response.Header.Get("ETag")
	if answer == "FALSE" {
		return time.Time{}, nil
	}
	return time.Now().Add(gceNoticePeriod), nil
}
