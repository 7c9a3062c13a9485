package httpapi

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/oddci/oddci/internal/technical"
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
	return account.Account{}, fmt.Errorf("%w%w", account.ErrUnauthorized, technical.Only(": send a token, as Authorization: Bearer TOKEN"))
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

func (c *call) setSession(secret string, lifetime time.Duration) {
	http.SetCookie(c.w, rest.Cookie(c.r, sessionCookie, secret, lifetime))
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
	c.setSession(secret, accountstore.SessionLifetime)
	return h.showAccount(c, user)
}

// keepSignedIn runs a change of secrets, and gives the caller's browser a new session if that ends its own.
func (h *Handler) keepSignedIn(c *call, change func() error) error {
	cookie, missing := c.r.Cookie(sessionCookie)
	if missing != nil {
		return change()
	}
	secret, err := h.config.Accounts.KeepSignedIn(c.ctx, c.caller.Name, cookie.Value, change)
	if secret != "" {
		c.setSession(secret, accountstore.SessionLifetime)
	}
	return err
}

func (h *Handler) showSession(c *call) error { return h.showAccount(c, c.caller) }

func (h *Handler) signOut(c *call) (err error) {
	if cookie, missing := c.r.Cookie(sessionCookie); missing == nil {
		err = h.config.Accounts.SignOut(c.ctx, cookie.Value)
	}
	c.setSession("", -time.Second)
	return c.acknowledge(err)
}
