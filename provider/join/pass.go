package join

import (
	"cmp"
	"crypto/ed25519"
	"crypto/hmac"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/nats-io/nkeys"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/provider/internal/rest"
)

const (
	// For each account, and each visitor's address.
	passBurst, passEvery = 30, 20 * time.Second

	maxPassRequest = 1 << 10
	requestTimeout = 10 * time.Second
)

var errBanned = fmt.Errorf("%w: the operator has banned this box", account.ErrForbidden)

// visitor is what the page shows before, and beside, its box.
type visitor struct {
	Account string `json:"account"`
	Host    bool   `json:"host"` // the account is credited
	Earned  int64  `json:"earned"`
	Open    bool   `json:"open"` // the station takes browsers at all
	MayJoin bool   `json:"may_join"`
}

type pass struct {
	Box   box.ID `json:"box"`
	User  string `json:"user"` // its name at NATS
	Owner string `json:"owner"`
	Token string `json:"token"`
	Trust string `json:"trust"`
}

// caller returns the zero account for a visitor, and as owner the name of a host.
func (h *handler) caller(r *http.Request) (caller account.Account, owner string, err error) {
	if caller, err = h.Caller(r); errors.Is(err, account.ErrUnauthorized) {
		return account.Account{}, "", nil
	} else if caller.May(account.Host) {
		owner = caller.Name
	}
	return caller, owner, err
}

func (h *handler) describeVisitor(w http.ResponseWriter, r *http.Request) error {
	caller, owner, err := h.caller(r)
	if err == nil {
		reply(w, http.StatusOK, visitor{caller.Name, owner != "", caller.Credit.Earned, h.Policy != Off, h.Policy.check(r, owner) == nil})
	}
	return err
}

// issuePass asks for no proof: a pass is of use at NATS only with the key's other half.
func (h *handler) issuePass(w http.ResponseWriter, r *http.Request) error {
	_, owner, err := h.caller(r)
	if err := cmp.Or(err, h.Policy.check(r, owner)); err != nil {
		return err
	}
	if err := h.passes.Take(cmp.Or(owner, rest.Peer(r)), time.Now()); err != nil {
		return err
	}
	key, err := readKey(w, r)
	if err != nil {
		return err
	}
	id := box.KeyID(key)
	if h.Gate.Banned(id) {
		return errBanned
	}
	user, err := nkeys.Encode(nkeys.PrefixByteUser, key)
	if err == nil {
		reply(w, http.StatusOK, pass{id, string(user), owner, h.Gate.Pass(id, owner), hex.EncodeToString(h.Trust)})
	}
	return err
}

func readKey(w http.ResponseWriter, r *http.Request) (ed25519.PublicKey, error) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(requestTimeout)) // not every server can
	var request struct{ Key string }
	if json.NewDecoder(http.MaxBytesReader(w, r.Body, maxPassRequest)).Decode(&request) == nil {
		if key, err := hex.DecodeString(request.Key); err == nil && len(key) == ed25519.PublicKeySize {
			return key, nil
		}
	}
	return nil, fmt.Errorf(`%w: send {"key": KEY}, with an Ed25519 public key in hex`, backend.ErrInvalid)
}

// holder returns the box whose pass a request shows, if that may still serve.
func (h *handler) holder(r *http.Request) (box.ID, error) {
	owner := r.Header.Get("Oddci-Owner")
	id, err := box.ParseID(r.Header.Get("Oddci-Box"))
	if err != nil || !hmac.Equal([]byte(r.Header.Get("Oddci-Pass")), []byte(h.Gate.Pass(id, owner))) {
		return id, fmt.Errorf("%w: the box's pass is not valid here: press Start for a new one", account.ErrForbidden)
	}
	if h.Gate.Banned(id) {
		return id, errBanned
	}
	if owner != "" {
		if host, err := h.Accounts.Get(owner); err != nil || host.Disabled || !host.May(account.Host) {
			return id, fmt.Errorf("%w: the account %s can no longer lend boxes", account.ErrForbidden, owner)
		}
	}
	return id, h.Policy.check(r, owner)
}
