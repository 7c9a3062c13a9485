// Package console serves the web console: static pages that speak the HTTP API.
//
// It is not a stable API, and may change in any release.
package console

import (
	"embed"
	"net/http"

	"github.com/oddci/oddci/provider/internal/static"
)

// policy lets the pages use this station and nothing else. Under Trusted Types with no
// policy, the browser itself refuses to turn any string into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed web
var web embed.FS

// Register serves the console at / and under /console/. It expects the API under /api/.
func Register(mux *http.ServeMux) { static.Mount(mux, web, "/{$}", "/console", policy) }
