package join

import (
	"bytes"
	"embed"
	"io/fs"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/oddci/oddci/box"
)

//go:embed web
var web embed.FS

// Browsers load a module only with the right type, and on Windows Go asks the registry for it.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

func mountFiles(mux *http.ServeMux) {
	mux.Handle("GET "+Path+"/{$}", http.RedirectHandler(Path, http.StatusMovedPermanently))
	_ = fs.WalkDir(web, "web", func(name string, _ fs.DirEntry, _ error) error { // embedded files cannot fail
		if content, err := web.ReadFile(name); err == nil {
			at := strings.TrimSuffix(strings.TrimPrefix(name, "web"), "/index.html")
			mux.Handle("GET "+Path+at, file{contentTypes[path.Ext(name)], "no-cache", box.NewBlob(content)})
		}
		return nil
	})
}

// file is served with its digest as its ETag.
type file struct {
	contentType, caching string
	box.Blob
}

func (f file) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", f.contentType)
	w.Header().Set("Cache-Control", f.caching)
	w.Header().Set("ETag", strconv.Quote(f.Digest.String()))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(f.Bytes))
}
