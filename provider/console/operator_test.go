package console_test

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/internal/browsertest"
	"github.com/oddci/oddci/internal/natsserver"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/provider/accountstore"
	"github.com/oddci/oddci/station"
	"github.com/oddci/oddci/station/emulated"
)

func TestAnOperatorWatchesAnInstanceThroughItsLife(t *testing.T) {
	s := newSite(t)
	admin := s.visit(browsertest.Start(t), "/", http.StatusBadGateway)
	admin.signInWithToken(s.Tokens.Admin)
	admin.sees(".key.idle", fmt.Sprint("Idle", audience))
	admin.sees("tbody", "Control file")

	admin.press("Instances")
	admin.press("Provision")
	admin.choose("program-files", s.copyProgram())
	admin.fill("size", "1,2")
	admin.Wait(`document.activeElement.validationMessage.includes("whole number")`)
	admin.fill("size", "1.2e1")
	admin.confirm("Provision")
	admin.sees(".tile", "12 of 12 boxes")
	admin.press("Resize")
	admin.fill("size", "5")
	admin.confirm("Resize")
	admin.sees(".tile", "5 of 5 boxes")
	admin.fitsAPhone()

	admin.press("Overview")
	admin.sees(".key.busy", "Busy5")
	admin.sees("tbody", "copy.wasm of")
	admin.Wait(`document.querySelector(".tile .chart").ariaLabel.endsWith("Busy 5, Loading 0, Target 5")`)
	admin.Wait(`document.querySelector(".tile polyline.target").points.length > 1 && document.querySelector("polyline.beats")`)

	s.away.Store(true)
	admin.sees(".notice", "may be out of date")
	admin.sees(".key.busy", "Busy5")
	admin.press("Instances")
	admin.sees(".empty", "status 502")
	s.away.Store(false)

	admin.press("Run a job")
	admin.fill("source", "range")
	admin.fill("last", "3")
	admin.press("Submit job")
	admin.sees("[aria-label=Results]", "1\n2\n3\n")

	admin.press("Boxes")
	admin.press("busy")
	admin.sees(".aside", "5 boxes")
	admin.fitsAPhone()
	admin.press("Instances")
	admin.press("Release")
	admin.sees("dialog", "It gives up 5 boxes")
	admin.confirm("Release")
	admin.sees(".empty", "No instances")
}

func TestAccountsAreMadeChangedAndShutOut(t *testing.T) {
	s := newSite(t)
	u := s.visit(browsertest.Start(t), "/#/accounts", http.StatusUnauthorized)
	u.signInAsAna("not the password")
	u.sees(".notice", "password is wrong")
	u.Wait(`![...document.querySelectorAll(".others button")].some(e => e.checkVisibility() && e.textContent === "Create an account")`)
	u.signInWithToken(s.Tokens.Admin)
	u.press("Open registration")
	u.sees("h3", "Registration is open")

	u.press("Edit")
	u.fill("boxes", "2k")
	u.fill("storage", "0.5")
	u.confirm("Save")
	if got, want := testenv.Must(s.Accounts.Get("ana")).Quota, (account.Resources{Boxes: 2000, StorageBytes: 1 << 29}); got != want {
		t.Errorf("the quota is %+v, want %+v", got, want)
	}
	u.press("Add account")
	u.fill("name", "bo")
	u.press("Add account")
	u.sees("dialog", "The token of bo")
	if holder := testenv.Must(s.Accounts.Authenticate(u.Text(".copyable code"))); holder.Name != "bo" {
		t.Errorf("the token is that of %s", holder.Name)
	}
	u.confirm("Done")
	u.fitsAPhone()
	u.sees("tbody tr:last-child", "bo")
	u.press("Delete")
	u.confirm("Delete account")
	u.sees("#toasts", "The account bo is deleted")
	if _, err := s.Accounts.Get("bo"); err == nil {
		t.Error("the deleted account is still there")
	}

	u.press("Sign out")
	u.press("Create an account")
	u.fill("name", "Cy")
	u.fill("password", password)
	u.press("Create account")
	u.sees(".bar nav", "OverviewJobsInstancesBoxes")
	u.press("Your account, cy")
	u.sees(".field", "0 of 10,000")
	u.fitsAPhone()
	u.press("Show token")
	first := s.Gate.EnrolToken("cy")
	u.sees(".copyable", first)
	u.confirm("Done")
	u.press("Replace token")
	u.press("Replace it")
	u.sees("dialog", "Your enrolment token")
	if shown := u.Text(".copyable code"); shown == first || shown != s.Gate.EnrolToken("cy") {
		t.Error("the enrolment token is not a new one")
	}
	u.confirm("Done")
	u.press("Change password")
	u.fill("old", password)
	u.fill("password", "another password")
	u.confirm("Change password")
	u.sees("#toasts", "Your password is changed")
	if err := s.Accounts.Confirm(t.Context(), "test", accountstore.Credentials{Name: "cy", Password: "another password"}); err != nil {
		t.Error(err)
	}

	testenv.Must(s.Accounts.Change(t.Context(), "cy", account.Settings{Disabled: new(true)}))
	u.sees(".entrance", "Your session has ended")

	const typed = `["7", "-3", "1e5", "2.5K", "1 M", "1,000", "10 000", "1,5", "1.000", "1.5", "", "x", "1e30"]`
	got := browsertest.Eval[[]string](u.Tab, `import("/console/lib/format.js").then(f => `+typed+`.map(text => String(f.parseWhole(text) ?? "no")))`)
	if diff := cmp.Diff([]string{"7", "-3", "100000", "2500", "1000000", "1000", "10000", "no", "no", "no", "no", "no", "no"}, got); diff != "" {
		t.Errorf("numbers as people type them: %s", diff)
	}
}

func TestAnOperatorSeesCellsAndChannels(t *testing.T) {
	s := newSite(t, controller.Channel{Name: "north", Bitrate: 500_000})
	token := testenv.Must(s.Gate.CellToken(t.Context(), box.Shards{First: 192, End: 256}))
	config := station.CellConfig{
		Dir: t.TempDir(), Service: *emulated.LoopbackService(), Greeted: func([]string, []byte) error { return nil },
		Centre: natsserver.Centre{URLs: []string{s.WebSocket}, Token: token},
	}
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { testenv.Check(t, station.RunCell(ctx, config)) })

	admin := s.visit(browsertest.Start(t), "/")
	admin.signInWithToken(s.Tokens.Admin)
	admin.sees("[data-key='192-255']", "up192-2555")
	admin.sees("[data-key=north]", "unknown500 kbit/s")
	stop()
	admin.sees(".notice", "Lost cells: 192-255.")
	admin.Screenshot("console-cells")
	admin.fitsAPhone()
}
