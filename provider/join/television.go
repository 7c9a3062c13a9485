package join

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/pna/browser"
	"github.com/oddci/oddci/provider/internal/rest"
	"github.com/oddci/oddci/provider/internal/static"
	"github.com/oddci/oddci/provider/internal/throttle"
)

// The HbbTV application's directory, and its first page.
const (
	TelevisionPath  = "/tv/"
	TelevisionEntry = "index.xhtml"
)

const (
	// For each address. A set renews its pass by asking again, so this also bounds the sets that one address keeps.
	setPassBurst, setPassEvery = 60, time.Minute
	// For all sets. It paces a crowd that tunes in together, since a set connects as soon as it has a pass.
	crowdBurst, crowdEvery = 1000, 2 * time.Millisecond

	settingsMarker = "/* the station's settings */ null"
)

// Televisions is how a station takes HbbTV sets.
type Televisions struct {
	URL   string // of the station as sets reach it, without a final slash
	Tag   uint8  // the carousel's component tag
	Words Words
}

type televisions struct {
	*handler
	addresses, crowd *throttle.Throttle
}

// registerTelevisions serves what is the same for every set, and passes. Sets get no control file and no image here.
func (h *handler) registerTelevisions(mux *http.ServeMux) {
	t := televisions{h, throttle.New(setPassBurst, setPassEvery), throttle.New(crowdBurst, crowdEvery)}
	mux.Handle("POST "+TelevisionPath+"pass", anyOrigin(route(t.issuePass)))
	mount := func(name string, content []byte, contentType, caching string) {
		blob := box.NewBlob(content)
		mux.Handle("GET "+TelevisionPath+name, anyOrigin(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			static.Serve(w, r, blob, contentType, caching)
		})))
	}
	files, version := browserFiles()
	for name, content := range files {
		if strings.HasSuffix(name, ".js") {
			mount(version+"/"+name, content, static.ContentType(name), "public, max-age=31536000, immutable")
		}
	}
	settings, _ := json.Marshal(struct { // these types always encode
		Station string `json:"station"`
		Code    string `json:"code"`
		Tag     uint8  `json:"tag"`
		Words   Words  `json:"words"`
	}{h.Televisions.URL, h.Televisions.URL + TelevisionPath + version + "/tv/main.js", h.Televisions.Tag, h.Televisions.Words.complete()})
	mount("oddci.js", bytes.Replace(files["tv/loader.js"], []byte(settingsMarker), settings, 1), static.ContentType("oddci.js"), "no-cache")
	mount(TelevisionEntry, files["tv/"+TelevisionEntry], "application/vnd.hbbtv.xhtml+xml; charset=utf-8", "no-cache")
}

// browserFiles also returns a name that changes with any of them, so that caches may keep them for good.
func browserFiles() (files map[string][]byte, version string) {
	files = map[string][]byte{}
	all := sha256.New()
	for name, content := range static.Files(browser.Files) {
		files[name] = content
		all.Write(content)
	}
	return files, fmt.Sprintf("%.8x", all.Sum(nil))
}

// anyOrigin lets a broadcaster's application ask. No such route reads a cookie.
func anyOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		next.ServeHTTP(w, r)
	})
}

func (t televisions) issuePass(w http.ResponseWriter, r *http.Request) error {
	network, now := rest.Peer(r), time.Now()
	if err := t.addresses.Take(network, now); err != nil {
		return err
	}
	if err := t.crowd.Take("", now); err != nil {
		return err
	}
	issued, err := t.passFor(w, r)
	if err == nil {
		issued.Token = t.Gate.TelevisionPass(issued.Box, network, now.Add(t.PassLifetime))
		reply(w, http.StatusOK, issued)
	}
	return err
}
