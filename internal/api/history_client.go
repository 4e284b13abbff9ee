package api

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
)

// MaxPage is the most sims that a page may have.
const MaxPage = 1000

// nextQuery finds the query of the next page in a Link header.
var nextQuery = regexp.MustCompile(`<[^>?]*\?([^>]*)>; *rel="next"`)

// History returns the newest sims that a filter selects, up to limit, and whether there may be more.
func (c *Client) History(ctx context.Context, f Filter, limit int) (sims []Status, more bool, err error) {
	sims = []Status{}
	for query := f.Query(); len(sims) < limit; {
		query.Set("limit", strconv.Itoa(min(limit-len(sims), MaxPage)))
		var page []Status
		r := request{method: http.MethodGet, path: "/v1/sims", query: query, read: decodeInto(&page)}
		if err := c.do(ctx, &r); err != nil {
			return nil, false, err
		}
		sims = append(sims, page...)
		next := nextQuery.FindStringSubmatch(r.header.Get("Link"))
		if next == nil {
			return sims, false, nil
		}
		if query, err = url.ParseQuery(next[1]); err != nil {
			return nil, false, fmt.Errorf("the link to the next page: %w", err)
		}
	}
	return sims, true, nil
}

// Revoke ends all shared links to a sim that have been given so far.
func (c *Client) Revoke(ctx context.Context, id string) error {
	_, err := call[struct{}](ctx, c, request{method: http.MethodDelete, path: simPath(id) + "/share", timeout: quickTimeout})
	return err
}

// Delete deletes a sim that has ended.
func (c *Client) Delete(ctx context.Context, id string) error {
	r := request{method: http.MethodDelete, path: simPath(id), read: decodeInto(&struct{}{})}
	err := c.do(ctx, &r)
	if r.tries > 1 && HasCode(err, http.StatusNotFound) { // A try whose answer was lost has deleted it.
		return nil
	}
	return err
}
