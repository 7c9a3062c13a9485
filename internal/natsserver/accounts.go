package natsserver

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/oddci/oddci/internal/uplink"
)

// Account is a NATS account. No message crosses from one to another.
type Account string

// The accounts. The station has a user in each, and boxes are admitted to the first.
const (
	Boxes  Account = "ODDCI_BOXES"
	State  Account = "ODDCI_STATE" // the only one with JetStream
	Gate   Account = "ODDCI_GATE"  // where servers ask whom to admit
	System Account = "ODDCI_SYSTEM"
	// Link takes the place of State on a cell's servers. Only it is joined to the centre, so no box's subject leaves the cell.
	Link Account = "ODDCI_LINK"
)

// Keys derives every NATS credential from the station's one key, so that a
// standby needs no other.
type Keys struct {
	Station ed25519.PrivateKey
	Tokens  ed25519.PrivateKey // the first Station, once that has been replaced
}

// TokenSecret is a [Keys.Secret] that stays the same when the station's key is replaced.
func (k Keys) TokenSecret(purpose string) []byte {
	if k.Tokens != nil {
		k.Station = k.Tokens
	}
	return k.Secret(purpose)
}

// Secret returns 32 bytes that only the station's key gives, and only for this purpose.
func (k Keys) Secret(purpose string) []byte {
	mac := hmac.New(sha256.New, k.Station.Seed())
	mac.Write([]byte("oddci " + purpose))
	return mac.Sum(nil)
}

func (k Keys) user(account Account) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(k.Secret("user " + string(account)))
}

// As signs in as the station's user in an account.
func (k Keys) As(account Account) nats.Option { return uplink.Identity(k.user(account)) }

// Issuer returns the key whose word servers take on whom to admit.
func (k Keys) Issuer() nkeys.KeyPair {
	seed := k.Secret("issuer")
	pair, _ := nkeys.FromRawSeed(nkeys.PrefixByteAccount, seed) // only a wrong prefix or length fails
	public, _ := pair.PublicKey()
	return expandedPair{pair, public, ed25519.NewKeyFromSeed(seed)}
}

// expandedPair spares nkeys from deriving the key again at each use.
type expandedPair struct {
	nkeys.KeyPair
	public  string
	private ed25519.PrivateKey
}

func (p expandedPair) PublicKey() (string, error) { return p.public, nil }

func (p expandedPair) Sign(input []byte) ([]byte, error) { return ed25519.Sign(p.private, input), nil }

// Accounts returns the part of a NATS server's configuration that makes it this
// station's. It holds public keys only.
func (k Keys) Accounts() string {
	return "# Written by oddci serve. It holds public keys only.\n" + k.accounts(State, ", jetstream: enabled")
}

// Centre is how a cell's servers reach the centre's.
type Centre struct {
	URLs   []string // of leaf listeners, or of WebSocket ones
	Token  string
	CAFile string // vouches for them; the default is the system's
}

// CellAccounts is [Keys.Accounts] for a cell's servers, with their leaf connection. It holds the cell's token.
func (k Keys) CellAccounts(centre Centre) (string, error) {
	var urls []string
	for _, address := range centre.URLs {
		parsed, err := url.Parse(address)
		if err != nil {
			return "", err
		}
		parsed.User = url.UserPassword("cell", centre.Token)
		urls = append(urls, strconv.Quote(parsed.String()))
	}
	tls := ""
	if centre.CAFile != "" {
		tls = fmt.Sprintf(", tls { ca_file: %q }", centre.CAFile)
	}
	return "# Written by oddci cell. It holds the cell's token.\n" + k.accounts(Link, "") +
		fmt.Sprintf("leafnodes {\n  remotes: [{ urls: [%s], account: %s%s }]\n}\n", strings.Join(urls, ", "), Link, tls), nil
}

func (k Keys) accounts(own Account, settings string) string {
	issuer, _ := k.Issuer().PublicKey()
	return fmt.Sprintf(accountsText, Boxes, uplink.User(k.user(Boxes)), own, uplink.User(k.user(own)),
		Gate, uplink.User(k.user(Gate)), System, uplink.User(k.user(System)), issuer, settings)
}

const accountsText = `accounts {
  %[1]s { users: [{nkey: %[2]s}] }
  %[3]s { users: [{nkey: %[4]s}]%[10]s }
  %[5]s { users: [{nkey: %[6]s}] }
  %[7]s { users: [{nkey: %[8]s}] }
}
system_account: %[7]s
authorization {
  timeout: 5
  auth_callout {
    issuer: %[9]s
    account: %[5]s
    auth_users: [
      %[2]s
      %[4]s
      %[6]s
      %[8]s
    ]
  }
}
`
