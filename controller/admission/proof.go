package admission

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"math/big"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"

	"github.com/oddci/oddci/box"
)

// User returns how a box names its public key when it connects, and false for bytes that are no
// key. An Ed25519 key is its nkey. A P-256 key, of a browser without Ed25519, is its name.
func User(key []byte) (string, bool) {
	if len(key) == ed25519.PublicKeySize {
		user, err := nkeys.Encode(nkeys.PrefixByteUser, key)
		return string(user), err == nil
	}
	_, err := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), key)
	return hex.EncodeToString(key), err == nil
}

// provenID returns the id of the key that signed this connection's nonce.
func provenID(request *jwt.AuthorizationRequestClaims) (box.ID, bool) {
	nonce, options := []byte(request.ClientInformation.Nonce), request.ConnectOptions
	signature, err := base64.RawURLEncoding.DecodeString(options.SignedNonce)
	if err != nil || len(nonce) == 0 {
		return box.ID{}, false
	}
	if options.Nkey == "" {
		key, err := hex.DecodeString(options.Name)
		return box.KeyID(key), err == nil && verifyP256(key, nonce, signature)
	}
	key, err := nkeys.Decode(nkeys.PrefixByteUser, []byte(options.Nkey))
	return box.KeyID(key), err == nil && len(key) == ed25519.PublicKeySize && ed25519.Verify(key, nonce, signature)
}

// verifyP256 takes a signature as Web Crypto makes it: r:256 s:256.
func verifyP256(point, message, signature []byte) bool {
	const half = 32
	key, err := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), point)
	if err != nil || len(signature) != 2*half {
		return false
	}
	digest := sha256.Sum256(message)
	return ecdsa.Verify(key, digest[:], new(big.Int).SetBytes(signature[:half]), new(big.Int).SetBytes(signature[half:]))
}
