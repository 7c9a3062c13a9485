package wire

import (
	"bytes"
	"crypto/ed25519"
	"encoding/binary"
	"errors"

	"github.com/oddci/oddci/box"
)

// certificateMagic differs from controlMagic, so that no signature serves for both.
const certificateMagic = "OddCI certificate\x01"

// ErrCertificate marks bytes that are no certificate, or not as its root key signed it.
var ErrCertificate = errors.New("the certificate is damaged, or from a later version")

// Certificate is a root key's word on which key signs the broadcast, and which agents may run.
type Certificate struct {
	Root    ed25519.PublicKey
	Epoch   uint64 // a certificate revokes all with a lower one
	Station ed25519.PublicKey
	Agents  map[box.Platform]box.Digest
}

// Sign returns the certificate's bytes, with root's public half as Root.
func (c Certificate) Sign(root ed25519.PrivateKey) []byte {
	signed := append([]byte(certificateMagic), root.Public().(ed25519.PublicKey)...)
	signed = append(binary.BigEndian.AppendUint64(signed, c.Epoch), c.Station...)
	signed = appendPrograms(signed, c.Agents)
	return append(signed, ed25519.Sign(root, signed)...)
}

// ParseCertificate reads a certificate that its own Root has signed. The caller decides whether to trust that key.
//
//	"OddCI certificate" version:8 root_key:256 epoch:64 station_key:256
//	n×{<platform> agent_sha256:256}
//	signature:512
func ParseCertificate(certificate []byte) (Certificate, error) {
	signed, signature := cutSignature(certificate)
	body, ok := bytes.CutPrefix(signed, []byte(certificateMagic))
	d := decoder{rest: body}
	c := Certificate{Root: bytes.Clone(d.fixed(ed25519.PublicKeySize))}
	if !ok || !ed25519.Verify(c.Root, signed, signature) {
		return Certificate{}, ErrCertificate
	}
	c.Epoch, c.Station, c.Agents = d.uint64(), bytes.Clone(d.fixed(ed25519.PublicKeySize)), d.programs()
	if d.err() != nil {
		return Certificate{}, ErrCertificate
	}
	return c, nil
}

func cutSignature(file []byte) (signed, signature []byte) {
	end := max(len(file)-ed25519.SignatureSize, 0)
	return file[:end], file[end:]
}

// Position orders control files. The epoch comes first, so that a new certificate
// also undoes any serial that the thief of a key has aired.
type Position struct {
	Epoch  uint64 `json:"epoch,omitzero"` // of the certificate; 0 for a box that trusts the station's own key
	Serial uint64 `json:"serial"`
}

// Before reports whether p is the earlier.
func (p Position) Before(q Position) bool {
	return p.Epoch < q.Epoch || p.Epoch == q.Epoch && p.Serial < q.Serial
}

// Later returns the later of two positions.
func (p Position) Later(q Position) Position {
	if p.Before(q) {
		return q
	}
	return p
}
