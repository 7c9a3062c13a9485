package join

import (
	"cmp"
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/admission"
	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/provider/internal/rest"
)

const (
	// For each account, and each visitor's address.
	passBurst, passEvery = 30, 20 * time.Second

	passHeader = "Oddci-Pass"

	maxRequest     = 1 << 10
	requestTimeout = 10 * time.Second
)

var errBanned = fmt.Errorf("%w: the operator has banned this box", account.ErrForbidden)

// visitor is what the page shows before, and beside, its box.
type visitor struct {
	Account string `json:"account"`
	Owner   string `json:"owner"` // of a box that it starts now
	Host    bool   `json:"host"`  // the account is credited
	Earned  int64  `json:"earned"`
	Open    bool   `json:"open"` // the station takes browsers at all
	MayJoin bool   `json:"may_join"`
}

type pass struct {
	Box      box.ID  `json:"box"`
	User     string  `json:"user"` // its name at NATS
	Owner    string  `json:"owner"`
	Token    string  `json:"token"`
	Trust    string  `json:"trust"`
	Lifetime float64 `json:"lifetime"` // in seconds
}

// caller returns who has signed in, or the zero account, and whose box the tab would be.
func (h *handler) caller(r *http.Request) (account.Account, admission.Lender, error) {
	caller, err := h.Caller(r)
	switch {
	case err != nil && !errors.Is(err, account.ErrUnauthorized):
		return caller, admission.Lender{}, err
	case caller.Name == account.Operator:
		return caller, admission.Lender{}, nil
	case caller.May(account.Host):
		return caller, admission.Lender{Account: caller.Name}, nil
	case h.redeemedLink(r):
		return caller, admission.Lender{}, nil
	}
	return caller, visitorAt(r), nil
}

// visitorAt goes by the connection's address, since a visitor can write any header.
func visitorAt(r *http.Request) admission.Lender { return admission.Lender{Network: rest.Peer(r)} }

// ownerOf returns the account that a lender's work is booked to, or "" for a visitor.
func ownerOf(lender admission.Lender) string {
	if lender == (admission.Lender{}) {
		return account.Operator
	}
	return lender.Account
}

func (h *handler) describeVisitor(w http.ResponseWriter, r *http.Request) error {
	caller, lender, err := h.caller(r)
	if err == nil {
		reply(w, http.StatusOK, visitor{caller.Name, ownerOf(lender), caller.May(account.Host), caller.Credit.Earned, h.Policy != Off, h.Policy.Admits(lender)})
	}
	return err
}

// issuePass asks for no proof: a pass is of use at NATS only with the key's other half.
func (h *handler) issuePass(w http.ResponseWriter, r *http.Request) error {
	_, lender, err := h.caller(r)
	if err := cmp.Or(err, h.Policy.check(lender)); err != nil {
		return err
	}
	if err := h.passes.Take(cmp.Or(ownerOf(lender), lender.Network), time.Now()); err != nil {
		return err
	}
	issued, err := h.passFor(w, r)
	if err == nil {
		issued.Owner, issued.Token = ownerOf(lender), h.newPass(issued.Box, lender)
		reply(w, http.StatusOK, issued)
	}
	return err
}

// passFor returns a pass for the request's key, without its token. The box is to trust a key of the same kind.
func (h *handler) passFor(w http.ResponseWriter, r *http.Request) (pass, error) {
	var request struct{ Key string }
	undecoded := decode(w, r, &request)
	key, notHex := hex.DecodeString(request.Key)
	user, isKey := admission.User(key)
	if undecoded != nil || notHex != nil || !isKey {
		return pass{}, fmt.Errorf(`%w: send {"key": KEY}, with an Ed25519 public key in hex, or an uncompressed P-256 one`, backend.ErrInvalid)
	}
	id, trust := box.KeyID(key), []byte(h.Trust)
	if h.Gate.Banned(id) {
		return pass{}, errBanned
	}
	if len(key) != ed25519.PublicKeySize {
		trust = h.Air.Edition().P256.Trust
	}
	return pass{Box: id, User: user, Trust: hex.EncodeToString(trust), Lifetime: h.PassLifetime.Seconds()}, nil
}

func (h *handler) newPass(id box.ID, lender admission.Lender) string {
	return h.Gate.Pass(id, lender, time.Now().Add(h.PassLifetime))
}

// renewPass returns a fresh pass for the holder of a valid one.
func (h *handler) renewPass(r *http.Request) (string, error) {
	id, lender, err := h.holder(r)
	if err != nil {
		return "", err
	}
	renewed := h.newPass(id, lender)
	// Had the lender's token just been replaced, the fresh pass would be valid and the old one not.
	_, _, err = h.holder(r)
	return renewed, err
}

func decode[T any](w http.ResponseWriter, r *http.Request, request *T) error {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(requestTimeout)) // not every server can
	return json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequest)).Decode(request)
}

// holder returns the box whose pass a request shows, and its lender, if it may still serve.
// A pass that has merely expired is [account.ErrUnauthorized], and the tab asks for another.
func (h *handler) holder(r *http.Request) (box.ID, admission.Lender, error) {
	id, err := box.ParseID(r.Header.Get("Oddci-Box"))
	if err != nil || id == linkID {
		return id, admission.Lender{}, fmt.Errorf("%w: the request shows no box's pass", account.ErrForbidden)
	}
	lender, err := h.Gate.CheckPass(r.Header.Get(passHeader), id)
	switch {
	case errors.Is(err, admission.ErrExpired):
		err = fmt.Errorf("%w: %w", account.ErrUnauthorized, err)
	case err != nil:
		err = fmt.Errorf("%w: this box is refused, because %w", account.ErrForbidden, err)
	case h.Gate.Banned(id):
		err = errBanned
	case lender.Network != "":
		lender = visitorAt(r)
	}
	return id, lender, err
}
