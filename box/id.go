// Package box is the vocabulary that stations, boxes and plugins share: who a
// box is, what it offers, and what it is asked to run.
package box

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// ID names a box. Its last bit is set for emulated boxes alone, so the holder
// of an emulator's token can never speak for a real box.
type ID [16]byte

// KeyID returns the id of the real box that owns key.
func KeyID(key ed25519.PublicKey) ID {
	sum := sha256.Sum256(key)
	id := ID(sum[:len(ID{})])
	id[len(id)-1] &^= 1
	return id
}

// EmulatedID makes an emulated box's id from random bytes.
func EmulatedID(random [16]byte) ID {
	random[len(random)-1] |= 1
	return random
}

// ParseID reads the form that [ID.String] writes.
func ParseID(text string) (ID, error) {
	var id ID
	err := id.UnmarshalText([]byte(text))
	return id, err
}

// Emulated reports whether the id belongs to an emulated box.
func (id ID) Emulated() bool { return id[len(id)-1]&1 == 1 }

// String returns the id as 32 hex digits.
func (id ID) String() string { return hex.EncodeToString(id[:]) }

// MarshalText implements [encoding.TextMarshaler].
func (id ID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (id *ID) UnmarshalText(text []byte) error { return decodeHex(id[:], text, "box id") }

func decodeHex(dst, text []byte, what string) error {
	if len(text) == hex.EncodedLen(len(dst)) {
		if _, err := hex.Decode(dst, text); err == nil {
			return nil
		}
	}
	return fmt.Errorf("%.80q is not a %s: want %d hex digits", string(text), what, hex.EncodedLen(len(dst)))
}
