package admission

import (
	"crypto/ed25519"
	"encoding/base64"
	"testing"

	"github.com/nats-io/jwt/v2"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/uplink"
)

// FuzzToken holds that only the very tokens that the gate makes admit a box, and as whom they name.
func FuzzToken(f *testing.F) {
	g, id := &Gate{secret: []byte("secret")}, box.ID{1}
	g.config.EnrolToken, g.config.Enrolment = "enrol", func(owner string) (string, bool) { return "salt", owner != "gone" }
	made := map[string]string{"enrol": "", g.EnrolToken("ann"): "ann", g.Pass(id, "a.b"): "a.b", g.Pass(id, ""): ""}
	for token, owner := range made {
		f.Add(token, owner)
	}
	f.Add(g.Pass(box.ID{2}, "ann"), "")
	f.Add(g.EnrolToken("gone"), "gone")
	f.Fuzz(func(t *testing.T, token, name string) {
		want, genuine := made[token]
		if owner, ok := g.checkToken(token, id); ok != genuine || ok && owner != want {
			t.Errorf("%q admits as %q: %v", token, owner, ok)
		}
		if owner, ok := g.checkToken(g.EnrolToken(name), id); ok != (name != "gone") || ok && owner != name {
			t.Errorf("the token of %q admits as %q: %v", name, owner, ok)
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
