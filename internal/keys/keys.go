// Package keys keeps Ed25519 keys in PEM files, as OpenSSL does.
package keys

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"

	"github.com/moby/sys/atomicwriter"

	"github.com/oddci/oddci/internal/textfile"
)

const (
	privateType = "PRIVATE KEY"
	publicType  = "PUBLIC KEY"
)

// ErrNotAKey marks a file that can be read, and holds no key.
var ErrNotAKey = errors.New("not an Ed25519 key")

// LoadOrCreate reads a private key, making it first if the file does not exist.
func LoadOrCreate(path string) (ed25519.PrivateKey, error) {
	key, err := ReadPrivate(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	if _, key, err = ed25519.GenerateKey(nil); err != nil {
		return nil, err
	}
	return key, WritePrivate(path, key)
}

// ReadPrivate reads what [WritePrivate] saved.
func ReadPrivate(path string) (ed25519.PrivateKey, error) {
	return load[ed25519.PrivateKey](path, privateType, x509.ParsePKCS8PrivateKey)
}

// WritePrivate saves a private key.
func WritePrivate(path string, key ed25519.PrivateKey) error {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	return atomicwriter.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: privateType, Bytes: der}), 0o600)
}

// Public returns the public half of a key.
func Public(key ed25519.PrivateKey) ed25519.PublicKey { return key.Public().(ed25519.PublicKey) }

// WritePublic saves a public key.
func WritePublic(path string, key ed25519.PublicKey) error {
	der, err := x509.MarshalPKIXPublicKey(key)
	if err != nil {
		return err
	}
	return atomicwriter.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: publicType, Bytes: der}), 0o644)
}

// ReadPublic reads what [WritePublic] saved.
func ReadPublic(path string) (ed25519.PublicKey, error) {
	return load[ed25519.PublicKey](path, publicType, x509.ParsePKIXPublicKey)
}

func load[Key ed25519.PrivateKey | ed25519.PublicKey](path, pemType string, parse func([]byte) (any, error)) (Key, error) {
	text, err := textfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if block, _ := pem.Decode(text); block != nil && block.Type == pemType {
		parsed, _ := parse(block.Bytes)
		if key, ok := parsed.(Key); ok {
			return key, nil
		}
	}
	return nil, fmt.Errorf("%s is %w in a file that starts with -----BEGIN %s-----", path, ErrNotAKey, pemType)
}
