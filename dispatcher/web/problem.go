package web

import (
	"html/template"
	"net/http"
)

var problemView = template.Must(template.ParseFS(files, "views/problem.html"))

// Problem is a page that tells a person why a link did not open.
type Problem struct {
	// Code is the answer's HTTP status.
	Code          int
	Title, Advice string
	// Detail is the error's own message, if that would help.
	Detail string
}

// Write answers with the page.
func (p Problem) Write(w http.ResponseWriter) {
	setSecurityHeaders(w.Header())
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(p.Code)
	_ = problemView.Execute(w, p) // fails only if the caller has gone
}
