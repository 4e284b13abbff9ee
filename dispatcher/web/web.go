// Package web serves the dispatcher's static files: the page for browsers, and the OpenAPI description. Each
// view of the page is a template in views, which layout.html wraps, and a script of the same name in assets.
//
// It is not meant for other programs, and stays importable only because a release exported it.
package web

import (
	"embed"
	"html/template"
	"net/http"
	"strings"
	"time"

	"github.com/simfleet/simfleet/internal/support/stylesheet"
)

//go:embed views assets openapi.yaml
var files embed.FS

// contentSecurityPolicy lets the page load only its own files. It requires Trusted Types and allows no policy
// to create them, so no script can turn a string into markup.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Register adds the routes of the static files to mux. They hold no users' data, so they need no token.
func Register(mux *http.ServeMux) {
	mux.Handle("GET /{$}", withSecurityHeaders(view("submit")))
	mux.Handle("GET /sims/{id}", withSecurityHeaders(view("sim")))
	mux.Handle("GET /queue", withSecurityHeaders(view("queue")))
	mux.Handle("GET /history", withSecurityHeaders(view("history")))
	mux.Handle("GET /compare", withSecurityHeaders(view("compare")))
	mux.Handle("GET /usage", withSecurityHeaders(view("usage")))
	mux.Handle("GET /assets/{name}", withSecurityHeaders(http.HandlerFunc(serveAsset)))
	mux.Handle("GET /v1/openapi.yaml", withSecurityHeaders(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/yaml")
		http.ServeFileFS(w, r, files, "openapi.yaml")
	})))
}

// sharedAssets are the files that the page shares with the report.
var sharedAssets = map[string]string{"base.css": stylesheet.Base, "tables.js": stylesheet.Tables}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	if name := r.PathValue("name"); sharedAssets[name] != "" {
		http.ServeContent(w, r, name, time.Time{}, strings.NewReader(sharedAssets[name]))
		return
	}
	http.FileServerFS(files).ServeHTTP(w, r)
}

func view(name string) http.HandlerFunc {
	page := template.Must(template.ParseFS(files, "views/layout.html", "views/"+name+".html"))
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_ = page.Execute(w, name) // fails only if the caller has gone
	}
}

func withSecurityHeaders(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		setSecurityHeaders(w.Header())
		next.ServeHTTP(w, r)
	}
}

func setSecurityHeaders(header http.Header) {
	header.Set("Content-Security-Policy", contentSecurityPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-cache") // an upgrade must not leave old scripts with new views
}
