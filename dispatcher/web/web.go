// Package web is the dispatcher's fixed files: the page for browsers, and the
// description of the API. Each view of the page is a file in views, set in the
// layout, and a script of the same name in assets.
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

// policy admits the page's own files alone. With no trusted types to be had,
// no script can turn a string into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Register adds the files, which hold no data and need no token.
func Register(mux *http.ServeMux) {
	mux.Handle("GET /{$}", guarded(view("submit")))
	mux.Handle("GET /sims/{id}", guarded(view("sim")))
	mux.Handle("GET /queue", guarded(view("queue")))
	mux.Handle("GET /assets/{name}", guarded(http.HandlerFunc(serveAsset)))
	mux.Handle("GET /v1/openapi.yaml", guarded(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/yaml")
		http.ServeFileFS(w, r, files, "openapi.yaml")
	})))
}

// serveAsset serves a file of assets, or base.css, which the page shares with the report.
func serveAsset(w http.ResponseWriter, r *http.Request) {
	if name := r.PathValue("name"); name == "base.css" {
		http.ServeContent(w, r, name, time.Time{}, strings.NewReader(stylesheet.Base))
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

func guarded(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-cache") // an upgrade must not leave old scripts with new views
		next.ServeHTTP(w, r)
	}
}
