package httpapi

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/provider/accountstore"
	"github.com/oddci/oddci/provider/internal/rest"
)

// withAccount finds the account in the path. Another's is not found, but by an admin.
func (h *Handler) withAccount(serve func(*call, account.Account) error) func(*call) error {
	return func(c *call) error {
		name := c.r.PathValue("name")
		found, err := h.config.Accounts.Get(name)
		if err != nil || !c.station.Sees(found.Name) {
			return fmt.Errorf("account %.40q %w", name, backend.ErrNotFound)
		}
		return serve(c, found)
	}
}

func (h *Handler) showAccount(c *call, a account.Account) error {
	usage, err := h.config.Tenants.Usage(c.ctx, a.Name)
	return c.answer(account.Standing{Account: a, Usage: usage}, err)
}

func (h *Handler) listAccounts(c *call) error {
	limit, err := c.limit()
	if err != nil {
		return err
	}
	query := c.r.URL.Query()
	matches, err := accountFilter(query)
	if err != nil {
		return err
	}
	names := h.config.Accounts.Names()
	start, found := slices.BinarySearch(names, query.Get("after"))
	if found {
		start++
	}
	page := rest.Accounts{Accounts: []account.Account{}, DefaultQuota: accountstore.DefaultQuota}
	for _, name := range names[start:] {
		a, deleted := h.config.Accounts.Get(name)
		if deleted != nil || !matches(a) {
			continue
		}
		if len(page.Accounts) == limit {
			page.Next = page.Accounts[limit-1].Name
			break
		}
		page.Accounts = append(page.Accounts, a)
	}
	return c.reply(http.StatusOK, page)
}

func accountFilter(query url.Values) (func(account.Account) bool, error) {
	part, only := accountstore.Fold(query.Get("name")), query.Get("only")
	if !slices.Contains([]string{"", "admin", "client", "host", "disabled"}, only) {
		return nil, invalid("the parameter only is %.40q: give admin, client, host or disabled", only)
	}
	return func(a account.Account) bool {
		kindMatches := only == "" || only == "disabled" && a.Disabled || slices.Contains(a.Roles, account.Role(only))
		return kindMatches && strings.Contains(a.Name, part)
	}, nil
}

func (h *Handler) addAccount(c *call) error {
	request, err := decode[rest.NewAccount](c, maxRequest)
	if err != nil {
		return err
	}
	return c.replyToken(h.config.Accounts.Add(c.ctx, request.Name, request.Settings))
}

func (h *Handler) register(c *call) error {
	request, err := decode[rest.NewAccount](c, maxRequest)
	if err != nil {
		return err
	}
	return c.replyToken(h.config.Accounts.Register(c.ctx, rest.Peer(c.r), request.Name, request.Settings))
}

func (h *Handler) renewToken(c *call, a account.Account) error {
	renewal, err := decode[rest.Renewal](c, maxRequest)
	if err == nil && !c.caller.May(account.Admin) {
		err = h.confirm(c, renewal.Password)
	}
	if err != nil {
		return err
	}
	var token string
	err = h.keepSignedIn(c, func() (err error) {
		_, token, err = h.config.Accounts.RenewToken(c.ctx, a.Name)
		return err
	})
	return c.replyToken(a, token, err)
}

func (c *call) replyToken(a account.Account, token string, err error) error {
	if err != nil {
		return err
	}
	return c.reply(http.StatusCreated, rest.Token{Name: a.Name, Token: token})
}

func (h *Handler) changeAccount(c *call, a account.Account) error {
	change, err := decode[rest.AccountChange](c, maxRequest)
	if err == nil && !c.caller.May(account.Admin) {
		err = h.checkOwnChange(c, change)
	}
	if err == nil {
		err = h.keepSignedIn(c, func() (err error) {
			a, err = h.config.Accounts.Change(c.ctx, a.Name, change.Settings)
			return err
		})
	}
	if err == nil {
		err = h.disconnectRevoked(a)
	}
	if err != nil {
		return err
	}
	return h.showAccount(c, a)
}

func (h *Handler) deleteAccount(c *call, a account.Account) error {
	if err := h.config.Tenants.DeleteAccount(c.ctx, a.Name); err != nil {
		return err
	}
	return c.acknowledge(h.config.Gate.Disown(h.running, a.Name))
}

// disconnectRevoked goes on when the caller gives up, since the tokens are void by now.
func (h *Handler) disconnectRevoked(a account.Account) error {
	return h.config.Gate.DisconnectRevoked(h.running, a.Name)
}

func (h *Handler) checkOwnChange(c *call, change rest.AccountChange) error {
	if len(change.Roles) > 0 || change.Quota != (account.QuotaChange{}) || change.Disabled != nil {
		return fmt.Errorf("%w: only an admin changes roles and quotas", account.ErrForbidden)
	}
	return h.confirm(c, change.OldPassword)
}

// confirm asks for the caller's password or token, since a session may have been left open.
func (h *Handler) confirm(c *call, password string) error {
	credentials := accountstore.Credentials{Name: c.caller.Name, Password: password}
	if password == "" {
		credentials.Token = bearer(c.r)
	}
	if password == "" && credentials.Token == "" { // no guess was made, so none is counted
		return fmt.Errorf("%w: this change needs the account's password or token", account.ErrUnauthorized)
	}
	return h.config.Accounts.Confirm(c.ctx, rest.Peer(c.r), credentials)
}

func checkHost(a account.Account) error {
	if !a.May(account.Host) {
		return fmt.Errorf("%w: only an account with the role host lends boxes, and %s lacks it", account.ErrForbidden, a.Name)
	}
	return nil
}

// renewEnrolment lets an admin void the token of a former host too, which the role would bring back into force.
func (h *Handler) renewEnrolment(c *call, a account.Account) error {
	err := checkHost(c.caller)
	if err == nil {
		err = h.config.Accounts.RenewEnrolment(c.ctx, a.Name)
	}
	if err == nil {
		err = h.disconnectRevoked(a)
	}
	return c.replyToken(a, h.config.Gate.EnrolToken(a.Name), err)
}

func (h *Handler) showEnrolment(c *call, a account.Account) error {
	if err := checkHost(a); err != nil {
		return err
	}
	return c.reply(http.StatusOK, rest.Token{Name: a.Name, Token: h.config.Gate.EnrolToken(a.Name)})
}

func (h *Handler) showRegistration(c *call) error {
	return c.reply(http.StatusOK, rest.Registration{Open: h.config.Accounts.RegistrationOpen()})
}

func (h *Handler) setRegistration(c *call) error {
	registration, err := decode[rest.Registration](c, maxRequest)
	if err != nil {
		return err
	}
	return c.answer(registration, h.config.Accounts.SetRegistration(c.ctx, registration.Open))
}
