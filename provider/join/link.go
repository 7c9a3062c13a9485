package join

import (
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/admission"
	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/provider/accountstore"
	"github.com/oddci/oddci/provider/internal/rest"
)

const (
	linkLifetime = time.Hour // it is printed, and may end up in a log
	linkCookie   = "oddci_lender"
)

// linkID stands for a browser that has redeemed a link: its cookie is a pass for this id, which no key gives.
var linkID box.ID

// Link lets one browser lend its tabs as the operator's own. It gives no other right.
type Link struct {
	code    string
	expires time.Time
	used    atomic.Bool
}

// NewLink returns a link that works once, within an hour.
func NewLink() *Link { return &Link{code: rand.Text(), expires: time.Now().Add(linkLifetime)} }

// URL returns the link for a station's address. The code is in the fragment, which
// browsers send to no server, so a preview of the link does not use it up.
func (l *Link) URL(station string) string { return station + Path + "#link=" + l.code }

func (l *Link) redeem(code string) bool {
	if l == nil || subtle.ConstantTimeCompare([]byte(code), []byte(l.code)) != 1 || time.Now().After(l.expires) {
		return false
	}
	return l.used.CompareAndSwap(false, true)
}

func (h *handler) redeemLink(w http.ResponseWriter, r *http.Request) error {
	var request struct{ Code string }
	_ = decode(w, r, &request) // then no code matches
	if h.Link.redeem(request.Code) {
		cookie := rest.Cookie(r, linkCookie, h.Gate.Pass(linkID, admission.Lender{}, time.Now().Add(accountstore.SessionLifetime)), accountstore.SessionLifetime)
		cookie.Path = Path
		http.SetCookie(w, cookie)
	} else if !h.redeemedLink(r) {
		return fmt.Errorf("%w: this link has been used, or has expired: sign in to the console with the admin token, and come back", account.ErrForbidden)
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (h *handler) redeemedLink(r *http.Request) bool {
	cookie, err := r.Cookie(linkCookie)
	if err == nil {
		_, err = h.Gate.CheckPass(cookie.Value, linkID)
	}
	return err == nil
}
