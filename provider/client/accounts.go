package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/provider/internal/rest"
)

func accountPath(name, rest string) string { return "/accounts/" + url.PathEscape(name) + rest }

// Self returns the token's own account.
func (c *Client) Self(ctx context.Context) (account.Standing, error) {
	return fetch[account.Standing](ctx, c, get("/session"))
}

// Account returns one account.
func (c *Client) Account(ctx context.Context, name string) (account.Standing, error) {
	return fetch[account.Standing](ctx, c, get(accountPath(name, "")))
}

// Accounts lists them all, by name.
func (c *Client) Accounts(ctx context.Context) (all []account.Account, err error) {
	for after := ""; ; {
		page, err := fetch[rest.Accounts](ctx, c, get(fmt.Sprintf("/accounts?limit=%d&after=%s", rest.MaxLimit, url.QueryEscape(after))))
		all, after = append(all, page.Accounts...), page.Next
		if after == "" {
			return all, err
		}
	}
}

// AddAccount makes an account, and returns its token.
func (c *Client) AddAccount(ctx context.Context, name string, settings account.Settings) (token string, err error) {
	return c.token(ctx, request{method: http.MethodPost, path: "/accounts", once: true}.with(rest.NewAccount{Name: name, Settings: settings}))
}

// Register is [Client.AddAccount] without a token, while registration is open.
func (c *Client) Register(ctx context.Context, name string, settings account.Settings) (token string, err error) {
	return c.token(ctx, request{method: http.MethodPost, path: "/registration", once: true}.with(rest.NewAccount{Name: name, Settings: settings}))
}

// ChangeAccount applies settings. Users may change their own password, and admins anything.
func (c *Client) ChangeAccount(ctx context.Context, name string, settings account.Settings) (account.Standing, error) {
	return fetch[account.Standing](ctx, c, request{method: http.MethodPatch, path: accountPath(name, "")}.with(settings))
}

// DeleteAccount removes an account that has no job and no instance, and disconnects
// its boxes. Its credit passes to [account.Operator].
func (c *Client) DeleteAccount(ctx context.Context, name string) error {
	return c.command(ctx, request{method: http.MethodDelete, path: accountPath(name, ""), once: true})
}

// RenewToken replaces an account's token.
func (c *Client) RenewToken(ctx context.Context, name string) (token string, err error) {
	return c.token(ctx, request{method: http.MethodPost, path: accountPath(name, "/token"), once: true})
}

// EnrolmentToken returns the token that admits boxes whose credit goes to the account.
func (c *Client) EnrolmentToken(ctx context.Context, name string) (token string, err error) {
	return c.token(ctx, get(accountPath(name, "/enrolment")))
}

// RenewEnrolmentToken replaces that token, and disconnects the account's boxes.
func (c *Client) RenewEnrolmentToken(ctx context.Context, name string) (token string, err error) {
	return c.token(ctx, request{method: http.MethodPost, path: accountPath(name, "/enrolment")})
}

func (c *Client) token(ctx context.Context, r request) (string, error) {
	issued, err := fetch[rest.Token](ctx, c, r)
	return issued.Token, err
}

// RegistrationOpen reports whether anyone may make an account.
func (c *Client) RegistrationOpen(ctx context.Context) (bool, error) {
	registration, err := fetch[rest.Registration](ctx, c, get("/registration"))
	return registration.Open, err
}

// SetRegistration opens or closes registration.
func (c *Client) SetRegistration(ctx context.Context, open bool) error {
	return c.command(ctx, request{method: http.MethodPut, path: "/registration"}.with(rest.Registration{Open: open}))
}
