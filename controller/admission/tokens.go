package admission

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/oddci/oddci/box"
)

// A token that names an owner is <kind>.<owner>.<proof>, each in base64url.
// Nothing is stored about it: the station can make the proof again.
const (
	ownerKind = "owner1"
	passKind  = "pass1"
)

var tokenCode = base64.RawURLEncoding

// EnrolToken returns a token that admits any number of boxes, as the owner's.
// It is the same each time, until the owner's enrolment is renewed.
func (g *Gate) EnrolToken(owner string) string { return g.token(ownerKind, owner, box.ID{}) }

// Pass returns a token that admits only the box whose key gives id. The owner may be empty.
func (g *Gate) Pass(id box.ID, owner string) string { return g.token(passKind, owner, id) }

func (g *Gate) token(kind, owner string, id box.ID) string {
	claim := kind + "." + tokenCode.EncodeToString([]byte(owner)) + "."
	mac := hmac.New(sha256.New, g.secret)
	salt, _ := g.config.Enrolment(owner)
	mac.Write(slices.Concat([]byte(claim), id[:], []byte(salt)))
	return claim + tokenCode.EncodeToString(mac.Sum(nil))
}

// checkToken reports whether a token admits the real box id, and as whose.
func (g *Gate) checkToken(token string, id box.ID) (owner string, ok bool) {
	if same(token, g.config.EnrolToken) {
		return "", true
	}
	_, rest, _ := strings.Cut(token, ".")
	name, _, _ := strings.Cut(rest, ".")
	decoded, _ := tokenCode.DecodeString(name) // a wrong name fails below
	owner = string(decoded)
	if _, exists := g.config.Enrolment(owner); owner != "" && !exists {
		return "", false
	}
	return owner, same(token, g.EnrolToken(owner)) || same(token, g.Pass(id, owner))
}

func same(given, secret string) bool {
	return secret != "" && hmac.Equal([]byte(given), []byte(secret))
}
