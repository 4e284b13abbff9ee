// Package stylesheet holds the CSS, and the one script, that the dispatcher's page and a sim's report have in common.
package stylesheet

import _ "embed" // for go:embed

// Base is the shared colours and element defaults. It must come before a page's own rules, which build on it.
//
//go:embed base.css
var Base string

// Tables is a JavaScript module that draws a result's abilities, stat weights and plots. Base has its rules.
//
//go:embed tables.js
var Tables string
