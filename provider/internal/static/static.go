// Package static serves the pages that the binary embeds.
package static

import (
	"bytes"
	"io/fs"
	"iter"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/oddci/oddci/box"
)

// Browsers load a module only with the right type, and on Windows Go asks the registry for it.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// ContentType returns the type of an embedded file.
func ContentType(name string) string { return contentTypes[path.Ext(name)] }

// Files yields what is under web/, by its path there, always in the same order.
func Files(files fs.FS) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		_ = fs.WalkDir(files, "web", func(name string, entry fs.DirEntry, _ error) error { // embedded files cannot fail
			if entry.IsDir() {
				return nil
			}
			content, err := fs.ReadFile(files, name)
			if !yield(strings.TrimPrefix(name, "web/"), content) {
				return fs.SkipAll
			}
			return err
		})
	}
}

// Mount serves web/index.html at the pattern index, and the rest of web/ under prefix,
// with a Content-Security-Policy.
func Mount(mux *http.ServeMux, files fs.FS, index, prefix, policy string) {
	for name, content := range Files(files) {
		at, blob := prefix+"/"+name, box.NewBlob(content)
		if name == "index.html" {
			at = index
		}
		mux.HandleFunc("GET "+at, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Security-Policy", policy)
			w.Header().Set("Referrer-Policy", "same-origin")
			Serve(w, r, blob, ContentType(name), "no-cache") // an upgraded station must not meet old scripts
		})
	}
}

// Serve sends a blob, with its digest as its ETag.
func Serve(w http.ResponseWriter, r *http.Request, blob box.Blob, contentType, caching string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", caching)
	w.Header().Set("ETag", strconv.Quote(blob.Digest.String()))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(blob.Bytes))
}
