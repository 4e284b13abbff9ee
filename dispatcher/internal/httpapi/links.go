package httpapi

import (
	"net/http"
	"path"
	"strings"

	"github.com/simfleet/simfleet/dispatcher/web"
	"github.com/simfleet/simfleet/internal/api"
)

// sharedPrefix starts the path of every shared link.
const sharedPrefix = "/v1/shared/"

// linkVisitor marks the answer to a person who has followed a link. WriteError gives them a page in place of JSON.
type linkVisitor struct {
	http.ResponseWriter
	// shared says that the link is a shared one, which needs no token.
	shared bool
}

// explainBadLinks marks the requests that browsers make for the addresses that people pass on: shared
// links, whole or not, and reports.
func explainBadLinks(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if shared := strings.HasPrefix(r.URL.Path, sharedPrefix); shared || path.Ext(r.URL.Path) == ".html" {
			w.Header().Add("Vary", "Accept")
			if r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html") {
				w = linkVisitor{w, shared}
			}
		}
		next.ServeHTTP(w, r)
	}
}

// explain words an error for the visitor.
func (v linkVisitor) explain(err *api.Error) web.Problem {
	page := web.Problem{Code: err.Code, Title: "This link leads to no report"}
	switch {
	case err.Code == http.StatusServiceUnavailable:
		page.Title, page.Advice, page.Detail = "The report cannot be read just now", "Reload this page in a moment.", err.Message
	case v.shared:
		// The message would mislead: a link that is cut short fits no route, and so is asked for a token.
		page.Advice = "The link is incomplete or was revoked, or its sim has expired or was deleted. Check that you have the whole link, or ask its sender for a new one."
	case err.Code == http.StatusUnauthorized:
		page.Title, page.Advice = "This report is private", "Its owner can get a link that opens for anyone, with Share on the sim's page."
	default:
		page.Advice, page.Detail = "Check that you have the whole link.", err.Message
	}
	return page
}
