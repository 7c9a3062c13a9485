package admission

import (
	"crypto/ed25519"
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/uplink"
)

// FuzzToken holds that only the very tokens that the gate makes admit a box, and as whom they name.
func FuzzToken(f *testing.F) {
	g, id := &Gate{secret: []byte("secret")}, box.ID{1}
	g.config.EnrolToken, g.config.Enrolment = "enrol", func(owner string) (string, bool) { return "salt", owner != "gone" && owner != "" }
	g.config.Operator, g.config.AdmitsTab = "admin", func(Lender) bool { return true }
	now, later := time.Unix(1e9, 0), time.Unix(1e9+1, 0)
	made := map[string]Lender{"enrol": {}, g.EnrolToken("ann"): {Account: "ann"}}
	for _, lender := range []Lender{{}, {Account: "a.b"}, {Network: "192.0.2.1"}} {
		made[g.Pass(id, lender, later)] = lender
	}
	for token, lender := range made {
		f.Add(token, lender.Account)
	}
	f.Add(g.Pass(box.ID{2}, Lender{}, later), "")
	f.Add(g.Pass(id, Lender{}, now), "")
	f.Add(strings.Replace(g.Pass(id, Lender{}, now), ".1000", ".2000", 1), "")
	f.Add(g.EnrolToken("gone"), "gone")
	f.Fuzz(func(t *testing.T, token, name string) {
		want, genuine := made[token]
		if granted, _, err := g.checkToken(token, id, now); (err == nil) != genuine || g.lenderOf(granted) != want {
			t.Errorf("%q grants %+v: %v", token, granted, err)
		}
		_, mayLend := g.config.Enrolment(name)
		if granted, _, err := g.checkToken(g.EnrolToken(name), id, now); (err == nil) != mayLend || mayLend && granted.Owner != name {
			t.Errorf("the token of %q grants %+v: %v", name, granted, err)
		}
	})
}

// FuzzProof holds that a proof is taken only for the key that signed the nonce.
func FuzzProof(f *testing.F) {
	const signed = "the server's nonce"
	key := ed25519.NewKeyFromSeed([]byte("thirty-two bytes make up a seed."))
	signature := base64.RawURLEncoding.EncodeToString(ed25519.Sign(key, []byte(signed)))
	f.Add(uplink.User(key), signature, signed)
	f.Add(uplink.User(key), signature, "")
	f.Add("U", "", signed)
	f.Fuzz(func(t *testing.T, user, proof, nonce string) {
		var request jwt.AuthorizationRequestClaims
		request.ConnectOptions.Nkey, request.ConnectOptions.SignedNonce, request.ClientInformation.Nonce = user, proof, nonce
		id, ok := provenID(&request)
		if ok && (id != box.KeyID(key.Public().(ed25519.PublicKey)) || nonce != signed) || !ok && user == uplink.User(key) && proof == signature && nonce == signed {
			t.Errorf("%q with %q over %q is box %s: %v", user, proof, nonce, id, ok)
		}
	})
}
