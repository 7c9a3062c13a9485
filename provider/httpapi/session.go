package httpapi

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/provider/accountstore"
	"github.com/oddci/oddci/provider/internal/rest"
)

const sessionCookie = "oddci_session"

// Caller returns the account whose token or session a request carries. A request
// that another site has made a browser send is [account.ErrForbidden], unless it only reads.
func (h *Handler) Caller(r *http.Request) (account.Account, error) {
	if err := h.checkOrigin(r); err != nil {
		return account.Account{}, err
	}
	if token := bearer(r); token != "" {
		return h.config.Accounts.Authenticate(token)
	}
	if cookie, err := r.Cookie(sessionCookie); err == nil {
		return h.config.Accounts.Authenticate(cookie.Value)
	}
	return account.Account{}, fmt.Errorf("%w: send a token, as Authorization: Bearer TOKEN", account.ErrUnauthorized)
}

func bearer(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

func (h *Handler) checkOrigin(r *http.Request) error {
	if h.origins.Check(r) != nil {
		return fmt.Errorf("%w: the request comes from another site", account.ErrForbidden)
	}
	return nil
}

func (h *Handler) admit(c *call, role account.Role) (err error) {
	if role == anyone {
		return h.checkOrigin(c.r)
	}
	if c.caller, err = h.Caller(c.r); err != nil {
		return err
	}
	if role != signedIn && !c.caller.May(role) {
		return fmt.Errorf("%w: this needs the role %s, which the account %s lacks", account.ErrForbidden, role, c.caller.Name)
	}
	c.station = h.config.Tenants.As(c.caller)
	return nil
}

func (c *call) setSession(secret string, seconds int) {
	http.SetCookie(c.w, &http.Cookie{
		Name: sessionCookie, Value: secret, Path: "/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: c.r.TLS != nil || strings.HasPrefix(c.r.Header.Get("Origin"), "https://"), // TLS may end at a proxy
	})
}

func (h *Handler) signIn(c *call) error {
	credentials, err := decode[accountstore.Credentials](c, maxRequest)
	if err != nil {
		return err
	}
	user, secret, err := h.config.Accounts.SignIn(c.ctx, rest.Peer(c.r), credentials)
	if err != nil {
		return err
	}
	c.setSession(secret, int(accountstore.SessionLifetime.Seconds()))
	return h.showAccount(c, user)
}

func (h *Handler) showSession(c *call) error { return h.showAccount(c, c.caller) }

func (h *Handler) signOut(c *call) (err error) {
	if cookie, missing := c.r.Cookie(sessionCookie); missing == nil {
		err = h.config.Accounts.SignOut(c.ctx, cookie.Value)
	}
	c.setSession("", -1)
	return c.acknowledge(err)
}
