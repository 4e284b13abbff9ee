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
	gceWarning = 30 * time.Second
	// gceWait is short enough that a dead connection cannot hide a whole notice.
	gceWait = 10 * time.Second
)

type gce struct {
	addr   string
	client *http.Client
	// etag names the last answer, so that a change between two polls is not missed.
	etag string
}

// notice answers at once the first time, and later waits a while for a change.
func (g *gce) notice(ctx context.Context) (time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, gceWait+callTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(g.addr, "/")+"/computeMetadata/v1/instance/preempted", nil)
	if err != nil {
		return time.Time{}, err
	}
	req.Header.Set("Metadata-Flavor", "Google")
	if g.etag != "" {
		req.URL.RawQuery = url.Values{
			"wait_for_change": {"true"}, "last_etag": {g.etag}, "timeout_sec": {strconv.Itoa(int(gceWait.Seconds()))},
		}.Encode()
	}
	response, err := g.client.Do(req)
	if err != nil {
		return time.Time{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 200))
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
	return time.Now().Add(gceWarning), nil
}
