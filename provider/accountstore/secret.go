package accountstore

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
	"golang.org/x/sync/semaphore"
	"golang.org/x/text/unicode/norm"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
)

const (
	tokenPrefix   = "oddci_"
	sessionPrefix = "session_"

	minPassword = 8 // characters
	maxPassword = 256

	argonPasses = 2
	argonKiB    = 19 << 10
	hashBytes   = 32
	maxHashing  = 2 // passwords at once, so that sign-ins take bounded memory
)

// digest stands for a token or a session. Those are random, so a fast hash is enough.
type digest = box.Digest

func digestOf(secret string) digest { return sha256.Sum256([]byte(secret)) }

func newSecret(prefix string) string { return prefix + rand.Text() }

// password is an Argon2id hash with its parameters.
type password struct {
	Passes uint32 `json:"passes"`
	KiB    uint32 `json:"kib"`
	Salt   string `json:"salt"`
	Hash   []byte `json:"hash"`
}

func newPassword() *password { return &password{Passes: argonPasses, KiB: argonKiB, Salt: rand.Text()} }

type hasher struct{ turns *semaphore.Weighted }

func newHasher() hasher { return hasher{semaphore.NewWeighted(maxHashing)} }

// hash returns nil for no password.
func (h hasher) hash(ctx context.Context, text string) (p *password, err error) {
	if text == "" {
		return nil, nil
	}
	if n := utf8.RuneCountInString(text); n < minPassword || n > maxPassword {
		return nil, fmt.Errorf("%w: a password needs %d to %d characters", backend.ErrInvalid, minPassword, maxPassword)
	}
	p = newPassword()
	p.Hash, err = h.derive(ctx, p, text)
	return p, err
}

// matches takes as long without a password as with one, so that time gives no name away.
func (h hasher) matches(ctx context.Context, p *password, text string) (bool, error) {
	if p == nil {
		p = newPassword()
	}
	derived, err := h.derive(ctx, p, text)
	return err == nil && subtle.ConstantTimeCompare(derived, p.Hash) == 1, err
}

func (h hasher) derive(ctx context.Context, p *password, text string) ([]byte, error) {
	if err := h.turns.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer h.turns.Release(1)
	// Keyboards differ in how they encode an accented letter.
	return argon2.IDKey([]byte(norm.NFC.String(text)), []byte(p.Salt), p.Passes, p.KiB, 1, hashBytes), nil
}
