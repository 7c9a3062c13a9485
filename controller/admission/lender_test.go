package admission

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
)

func TestWhoAnswersForABoxIsDurable(t *testing.T) {
	r := newRig(t)
	key, id := newKey()
	visitor := Lender{Network: "2001:db8::/64"}
	for _, step := range []struct {
		token  string
		lender Lender
		owner  string
	}{
		{r.EnrolToken("a.n n*"), Lender{Account: "a.n n*"}, "a.n n*"},
		{r.pass(id, "bob"), Lender{Account: "bob"}, "bob"},
		{r.Pass(id, visitor, time.Now().Add(time.Hour)), visitor, ""},
		{r.pass(id, ""), Lender{}, "admin"},
		{r.EnrolToken("admin"), Lender{}, "admin"},
		{"enrol", Lender{}, ""},
	} {
		testenv.Must(r.dial(key, step.token))
		r.restart("enrol")
		if r.Lender(id) != step.lender || r.Owner(id) != step.owner || !r.Admits(id) {
			t.Errorf("got %+v and the owner %q, want %+v; admits: %v", r.Lender(id), r.Owner(id), step, r.Admits(id))
		}
	}
	if got := r.Lender(box.EmulatedID(id)); got != (Lender{}) {
		t.Errorf("an emulated box is lent by %+v", got)
	}
}

func TestRevokedBoxesStopAndStayTheirLenders(t *testing.T) {
	for name, revoke := range map[string]func(*rig) (owner string){
		"a new salt": func(r *rig) string { r.salts.Store("ann", "renewed"); return "ann" },
		"no host":    func(r *rig) string { r.salts.Store("ann", false); return "ann" },
		"deleted": func(r *rig) string {
			r.salts.Store("ann", false)
			testenv.Check(r.t, r.Disown(r.t.Context(), "ann"))
			r.salts.Store("ann", "of a later account")
			return ""
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			key, id := newKey()
			otherKey, other := newKey()
			token, pass := r.EnrolToken("ann"), r.pass(id, "ann")
			conn, bystander := testenv.Must(r.dial(key, token)), testenv.Must(r.dial(otherKey, r.EnrolToken("bob")))
			owner := revoke(r)
			if r.Admits(id) {
				t.Error("its messages are still read")
			}
			testenv.Check(t, errors.Join(r.DisconnectRevoked(t.Context(), "ann"), r.DisconnectRevoked(t.Context(), "bob")))
			awaitClosed(t, conn)
			if forgotten := <-r.forgotten; forgotten != id || bystander.Flush() != nil {
				t.Errorf("box %s left the census; the bystander: %v", forgotten, bystander.Flush())
			}
			r.restart("enrol")
			if r.Admits(id) || !r.Admits(other) || r.Owner(id) != owner || r.Lender(id) != (Lender{Account: "ann"}) {
				t.Errorf("after a restart it is admitted: %v, with the owner %q and %+v", r.Admits(id), r.Owner(id), r.Lender(id))
			}
			r.refuses("the old token", key, token)
			r.refuses("the old pass", key, pass)
			r.salts.Store("ann", "current")
			testenv.Must(r.dial(key, r.EnrolToken("ann")))
			if !r.Admits(id) {
				t.Error("a current token does not bring it back")
			}
		})
	}
}

// On outside servers a connection outlives the station's restart.
func TestAConnectionEndsAtItsFirstMessageUnderNewSettings(t *testing.T) {
	for name, restart := range map[string]func(*rig){
		"no tabs":           func(r *rig) { r.noTabs.Store(true); r.restart("enrol") },
		"a new enrol.token": func(r *rig) { r.restart("replaced") },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			key, id := newKey()
			pass := r.Pass(id, Lender{Network: "192.0.2.1"}, time.Now().Add(time.Hour))
			conn := testenv.Must(r.dial(key, pass))
			restart(r)
			if r.Charge(id, 1); r.Admits(id) {
				t.Error("its message is read")
			}
			awaitClosed(t, conn)
			r.refuses("the pass", key, pass)
		})
	}
}

func TestAPassAndItsConnectionExpire(t *testing.T) {
	r := newRig(t)
	key, id := newKey()
	for lifetime := time.Second; ; lifetime *= 2 { // a slow machine may miss a short one
		pass := r.Pass(id, Lender{Account: "ann"}, time.Now().Add(lifetime))
		conn, err := r.dial(key, pass)
		if err != nil && lifetime < patience {
			continue
		}
		testenv.Check(t, err)
		awaitClosed(t, conn)
		break
	}
	expired := r.Pass(id, Lender{Account: "ann"}, time.Now())
	r.refuses("an expired pass", key, expired)
	if _, err := r.CheckPass(expired, id); !errors.Is(err, ErrExpired) {
		t.Errorf("got %v", err)
	}
	if _, err := r.CheckPass(r.EnrolToken("ann"), id); err == nil {
		t.Error("an enrolment token is taken for a pass")
	}
}

func TestAnOwnerFromTheFirstReleaseIsKept(t *testing.T) {
	r := newRig(t)
	_, id := newKey()
	stored := testenv.Must(json.Marshal(map[string]any{"format": 1, "id": id, "owner": "ann"}))
	testenv.Check(t, r.registry.Put(t.Context(), ownerPrefix+id.String(), stored))
	r.restart("enrol")
	if r.Owner(id) != "ann" || r.Lender(id).Account != "ann" {
		t.Errorf("the owner is %q", r.Owner(id))
	}
}
