package admission

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/oddci/oddci/box"
)

// Tokens are not stored, since the station can make their proofs again:
//
//	owner1.ACCOUNT.PROOF                   a host's enrolment token
//	pass2.ACCOUNT.NETWORK.EXPIRES.PROOF    a tab's pass
//	tv1..NETWORK.EXPIRES.PROOF             a television's, which serves only to connect
//
// EXPIRES is Unix time in decimal, and the others are in base64url. PROOF is an HMAC
// of the text before it, the box's id (zero in an enrolment token) and the account's salt.
const (
	ownerKind      = "owner1"
	passKind       = "pass2"
	televisionKind = "tv1"
)

var tokenCode = base64.RawURLEncoding

// Why a token does not admit a box.
var (
	ErrExpired = errors.New("its pass has expired")

	errToken         = errors.New("its token has been replaced, or is not this station's")
	errNoHost        = errors.New("its account is disabled or deleted, or lacks the host role")
	errNoTelevisions = errors.New("the station no longer takes televisions")
	errNoTabs        = errors.New("the station no longer takes such a tab")
)

// grant is what a box was admitted with. It is in force until the account's salt or
// roles change, or the station's rule for tabs.
type grant struct {
	Owner      string `json:"owner,omitempty"`
	Network    string `json:"network,omitempty"` // of a visitor
	Salt       string `json:"salt,omitempty"`    // the account's, at the time
	KeyID      string `json:"key_id,omitempty"`  // of the secret behind the token
	Tab        bool   `json:"tab,omitempty"`
	Television bool   `json:"television,omitempty"`

	DeletedOwner string `json:"deleted_owner,omitempty"` // replaces Owner, whose name another may take
}

func (g grant) isGuest() bool { return g.Tab || g.Television }

// EnrolToken returns a token that admits any number of boxes, as the owner's.
// It is the same each time, until the owner's enrolment is renewed.
func (g *Gate) EnrolToken(owner string) string {
	salt, _ := g.config.Enrolment(owner)
	return g.sign(ownerClaim(owner), box.ID{}, salt)
}

// Pass returns a token that admits only the box whose key gives id, until it expires.
// The box's connections end then too.
func (g *Gate) Pass(id box.ID, lender Lender, expires time.Time) string {
	owner := g.ownerOf(lender)
	salt, _ := g.config.Enrolment(owner)
	return g.sign(passClaim(passKind, owner, lender.Network, expires.Unix()), id, salt)
}

// TelevisionPass is [Gate.Pass] for an HbbTV set at a network address. [Gate.CheckPass] refuses it.
func (g *Gate) TelevisionPass(id box.ID, network string, expires time.Time) string {
	salt, _ := g.config.Enrolment("")
	return g.sign(passClaim(televisionKind, "", network, expires.Unix()), id, salt)
}

// CheckPass returns for whom a pass admits the box id, or why it does not.
func (g *Gate) CheckPass(token string, id box.ID) (Lender, error) {
	granted, _, err := g.checkToken(token, id, time.Now())
	if err == nil && !granted.Tab {
		err = errToken
	}
	return g.lenderOf(granted), err
}

func ownerClaim(owner string) string {
	return ownerKind + "." + tokenCode.EncodeToString([]byte(owner)) + "."
}

func passClaim(kind, owner, network string, expires int64) string {
	return fmt.Sprintf("%s.%s.%s.%d.", kind, tokenCode.EncodeToString([]byte(owner)), tokenCode.EncodeToString([]byte(network)), expires)
}

func (g *Gate) sign(claim string, id box.ID, salt string) string {
	mac := hmac.New(sha256.New, g.secret)
	mac.Write(slices.Concat([]byte(claim), id[:], []byte(salt)))
	return claim + tokenCode.EncodeToString(mac.Sum(nil))
}

// checkToken returns what a token grants the real box id and, for a pass, until which
// Unix time. It makes the token again from its fields, so a malformed one fails to match.
func (g *Gate) checkToken(token string, id box.ID, now time.Time) (granted grant, expires int64, err error) {
	if same(token, g.config.EnrolToken) {
		return grant{}, 0, nil
	}
	var fields [5]string
	copy(fields[:], strings.SplitN(token, ".", len(fields)))
	granted = grant{Owner: decodeField(fields[1]), KeyID: g.keyID, Tab: fields[0] == passKind, Television: fields[0] == televisionKind}
	isPass := granted.isGuest()
	granted.Salt, _ = g.config.Enrolment(granted.Owner)
	claim, subject := ownerClaim(granted.Owner), box.ID{}
	if isPass {
		granted.Network = decodeField(fields[2])
		expires, _ = strconv.ParseInt(fields[3], 10, 64)
		claim, subject = passClaim(fields[0], granted.Owner, granted.Network, expires), id
	}
	if !same(token, g.sign(claim, subject, granted.Salt)) {
		return grant{}, 0, errToken
	}
	if err := g.checkGrant(granted); err != nil {
		return grant{}, 0, err
	}
	if isPass && now.Unix() >= expires {
		return grant{}, 0, ErrExpired
	}
	return granted, expires, nil
}

func decodeField(field string) string {
	text, _ := tokenCode.DecodeString(field)
	return string(text)
}

// checkGrant returns why a grant is no longer in force. It runs for each message of a box that has one.
func (g *Gate) checkGrant(granted grant) error {
	if granted.KeyID != g.keyID {
		return errToken
	}
	if granted.Network == "" {
		salt, mayLend := g.config.Enrolment(granted.Owner)
		if !mayLend {
			return errNoHost
		}
		if salt != granted.Salt {
			return errToken
		}
	}
	if granted.Tab && (g.config.AdmitsTab == nil || !g.config.AdmitsTab(g.lenderOf(granted))) {
		return errNoTabs
	}
	if granted.Television && !g.config.Televisions {
		return errNoTelevisions
	}
	return nil
}

func same(given, secret string) bool {
	return secret != "" && hmac.Equal([]byte(given), []byte(secret))
}
