package console_test

import (
	"errors"
	"net/http"
	"slices"
	"testing"

	"github.com/oddci/oddci/internal/browsertest"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/provider/accountstore"
)

func (s *site) changeAna(settings account.Settings) {
	testenv.Must(s.Accounts.Change(s.t.Context(), "ana", settings))
}

func TestAClientReplacesItsSecretsAlsoDuringALockout(t *testing.T) {
	s := newSite(t)
	ana := s.visit(browsertest.Start(t), "/#/account", http.StatusUnauthorized)
	ana.signInAsAna(password)
	ana.press("New token")
	ana.fill("old", "not the password")
	ana.press("Make token")
	ana.sees("dialog .notice", "password is wrong")
	ana.Screenshot("console-new-token")
	ana.fill("old", password)
	ana.press("Make token")
	ana.sees("dialog", "The token of ana")
	token := ana.Text(".copyable code")
	ana.confirm("Done")

	try := func(password string) error {
		return s.Accounts.Confirm(t.Context(), "elsewhere", accountstore.Credentials{Name: "ana", Password: password})
	}
	for locked := false; !locked; {
		locked = errors.Is(try("a stranger's guess"), account.ErrThrottled)
	}
	ana.press("Change password")
	ana.fill("old", token)
	ana.tick("by-token")
	ana.fill("password", "another password")
	ana.confirm("Change password")
	ana.sees("#toasts", "Your password is changed")
	testenv.Check(t, try("another password"))
	ana.press("Jobs")
	ana.sees(".empty", "No jobs")
}

func TestAHostsPagesFollowTheStationsSession(t *testing.T) {
	s := newSite(t)
	s.changeAna(account.Settings{Roles: []account.Role{account.Host}})
	u := s.visit(browsertest.Start(t), "/#/boxes", http.StatusUnauthorized)
	u.sees("h1", "Sign in")
	signInElsewhere := func(credentials string) {
		u.run(`await fetch("/api/v1/session", {method: "POST", body: JSON.stringify(` + credentials + `)}); dispatchEvent(new Event("focus"))`)
	}
	signInElsewhere(`{name: "ana", password: ` + quote(password) + `}`)
	u.sees(".who", "ana")
	u.sees(".stat", "Earned0records")
	u.Screenshot("console-boxes")

	s.changeAna(account.Settings{Password: "set by an admin"})
	u.sees(".entrance", "Your session has ended") // although this page asks for nothing by itself
	u.Wait(`document.getElementById("bar").hidden && !document.body.innerText.includes("Bearer")`)
	u.signInAsAna("set by an admin")
	u.sees("h1", "Boxes")
	signInElsewhere(`{token: ` + quote(s.Tokens.Admin) + `}`)
	u.sees(".who", "admin")
}

func TestAnEditChangesOnlyWhatWasTouched(t *testing.T) {
	s := newSite(t)
	s.changeAna(account.Settings{Roles: []account.Role{account.Client, account.Host}, Quota: account.QuotaChange{Boxes: new(7)}})
	_, _, err := s.Accounts.Add(t.Context(), "bob", account.Settings{})
	testenv.Check(t, err)
	admin := s.visit(browsertest.Start(t), "/#/accounts")
	admin.signInWithToken(s.Tokens.Admin)
	admin.sees("tbody", "bob")
	admin.Screenshot("console-accounts")
	admin.fill("search", " AN")
	admin.Wait(`document.querySelector("tbody").rows.length === 1 && document.activeElement.name === "search"`)

	admin.press("Edit")
	s.changeAna(account.Settings{Roles: []account.Role{account.Client}, Disabled: new(true)})
	admin.tick("admin")
	admin.fill("boxes", "")
	admin.fill("storage", "0.01")
	admin.Screenshot("console-edit-account")
	admin.confirm("Save")
	got := testenv.Must(s.Accounts.Get("ana"))
	if !got.Disabled || !slices.Equal(got.Roles, []account.Role{account.Admin, account.Client}) || got.Quota != (account.Resources{Boxes: 10_000, StorageBytes: 10_737_418}) {
		t.Errorf("the account is %+v", got)
	}
	admin.sees("tbody", "disabled")
	admin.press("Edit")
	admin.holds("storage", "0.01")
	admin.confirm("Go back")

	before := s.Gate.EnrolToken("ana")
	admin.press("Void enrolment")
	admin.confirm("Void token")
	if s.Gate.EnrolToken("ana") == before {
		t.Error("the enrolment token is the same")
	}
	admin.press("host")
	admin.sees(".empty", "No account matches")
	admin.press("disabled")
	admin.sees("tbody", "ana")
	admin.fitsAPhone()
	admin.Screenshot("console-accounts-phone")
}
