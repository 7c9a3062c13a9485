// Package browser holds the box for a browser's tab: the monitor, worker and sandbox in JavaScript.
//
// It is not a stable API, and may change in any release.
package browser

import "embed"

// Files has the page and its scripts, under web/.
//
//go:embed web
var Files embed.FS
