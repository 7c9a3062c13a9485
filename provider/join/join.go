// Package join serves the page that makes a browser's tab a box, and gives such
// boxes what others get from the broadcast. It also serves that box to HbbTV sets.
// docs/browser.md and docs/hbbtv.md describe them.
//
// The page expects the HTTP API and, at /nats, NATS's WebSocket listener on its own origin.
//
// It is not a stable API, and may change in any release.
package join

import (
	"cmp"
	"crypto/ed25519"
	"encoding/json"
	"net/http"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/controller/admission"
	"github.com/oddci/oddci/pna/browser"
	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/provider/internal/rest"
	"github.com/oddci/oddci/provider/internal/static"
	"github.com/oddci/oddci/provider/internal/throttle"
)

// Path is where the page is. All that it loads is beneath.
const Path = "/join"

// Scripts and workers come only from here, and only they compile WebAssembly.
const contentPolicy = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; connect-src 'self'; style-src 'self'; " +
	"img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// RegisterPage serves the page's files, which need no station.
func RegisterPage(mux *http.ServeMux) {
	mux.Handle("GET "+Path+"/{$}", http.RedirectHandler(Path, http.StatusMovedPermanently))
	static.Mount(mux, browser.Files, Path, Path, contentPolicy)
}

// Config is what tabs are served from.
type Config struct {
	Policy       Policy        // must be the gate's
	PassLifetime time.Duration // the default is an hour
	Link         *Link
	Trust        ed25519.PublicKey
	Air          Air
	Gate         Gate
	Televisions  *Televisions // nil takes none
	// Caller returns who has signed in, as the HTTP API does.
	Caller func(*http.Request) (account.Account, error)
}

// Air is what a station broadcasts.
type Air interface {
	Edition() *controller.Edition
}

// Gate is what the page needs of an [admission.Gate].
type Gate interface {
	Pass(id box.ID, lender admission.Lender, expires time.Time) string
	TelevisionPass(id box.ID, network string, expires time.Time) string
	CheckPass(token string, id box.ID) (admission.Lender, error)
	Banned(id box.ID) bool
}

type handler struct {
	Config
	passes, downloads *throttle.Throttle
}

// Register serves what the page asks of a station on air.
func Register(mux *http.ServeMux, config Config) {
	config.PassLifetime = cmp.Or(config.PassLifetime, time.Hour)
	h := &handler{config, throttle.New(passBurst, passEvery), throttle.New(downloadBurst, downloadEvery)}
	mux.Handle("GET "+Path+"/visitor", route(h.describeVisitor))
	mux.Handle("POST "+Path+"/link", route(h.redeemLink))
	mux.Handle("POST "+Path+"/pass", route(h.issuePass))
	mux.Handle("GET "+Path+"/control", route(h.sendControl))
	mux.Handle("GET "+Path+"/images/{digest}", route(h.sendImage))
	if h.Televisions != nil {
		h.registerTelevisions(mux)
	}
}

// route answers an error as the HTTP API does.
type route func(http.ResponseWriter, *http.Request) error

func (serve route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", "default-src 'none'; sandbox") // images are users' bytes
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	if err := serve(w, r); err != nil {
		problem, status := rest.Describe(err)
		reply(w, status, problem)
	}
}

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only when the tab is gone
}
