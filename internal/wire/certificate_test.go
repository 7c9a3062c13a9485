package wire

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/oddci/oddci/box"
)

func keyOf(seed byte) (ed25519.PublicKey, ed25519.PrivateKey) {
	key := ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
	return key.Public().(ed25519.PublicKey), key
}

func TestWhomARootKeyVouchesFor(t *testing.T) {
	rootPublic, root := keyOf(1)
	thiefPublic, thief := keyOf(2)
	signedAgents := map[box.Platform]box.Digest{"linux-arm": {1}, "linux-amd64": {2}}
	aired := map[box.Platform]box.Digest{"linux-arm": {1}, "linux-amd64": {3}, "linux-mipsle": {2}}
	genuine := Certificate{Epoch: 7, Station: trustedKey, Agents: signedAgents}.Sign(root)
	for name, c := range map[string]struct {
		certificate []byte
		signer      ed25519.PrivateKey
		trust       ed25519.PublicKey
		epoch       uint64
		agents      map[box.Platform]box.Digest // nil if the file is refused
	}{
		"only agents that the root signed":  {genuine, signingKey, rootPublic, 7, map[box.Platform]box.Digest{"linux-arm": {1}}},
		"a box that trusts the station":     {genuine, signingKey, trustedKey, 0, aired},
		"no certificate":                    {nil, signingKey, rootPublic, 0, nil},
		"another key under the certificate": {genuine, thief, rootPublic, 0, nil},
		"the station's own certificate":     {Certificate{Epoch: 8, Station: trustedKey, Agents: aired}.Sign(signingKey), signingKey, rootPublic, 0, nil},
		"another root":                      {Certificate{Epoch: 8, Station: thiefPublic}.Sign(thief), thief, rootPublic, 0, nil},
	} {
		sent := *sampleControl
		sent.Agents, sent.Certificate = aired, c.certificate
		got, err := VerifyControl(sent.Sign(c.signer), c.trust)
		if c.agents == nil && !errors.Is(err, ErrForged) || c.agents != nil && (err != nil || got.Epoch != c.epoch || !maps.Equal(got.Agents, c.agents)) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestEveryBitOfACertificateIsSigned(t *testing.T) {
	_, root := keyOf(1)
	signed := Certificate{Epoch: 7, Station: trustedKey, Agents: sampleControl.Agents}.Sign(root)
	for i := range signed {
		altered := slices.Clone(signed)
		altered[i] ^= 1 << (i % 8)
		for _, forged := range [][]byte{altered, signed[:i]} {
			if _, err := ParseCertificate(forged); err == nil {
				t.Fatalf("a change at byte %d passes", i)
			}
		}
	}
}

// The fuzzer cannot forge a signature, so what it makes is signed.
func FuzzCertificate(f *testing.F) {
	public, root := keyOf(1)
	head := slices.Concat([]byte(certificateMagic), public)
	signed, _ := cutSignature(Certificate{Epoch: 7, Station: trustedKey, Agents: sampleControl.Agents}.Sign(root))
	f.Add(signed[len(head):])
	f.Fuzz(func(t *testing.T, fields []byte) {
		signed := slices.Concat(head, fields)
		certificate, err := ParseCertificate(append(signed, ed25519.Sign(root, signed)...))
		if err != nil {
			return
		}
		again, err := ParseCertificate(certificate.Sign(root))
		if err != nil || !bytes.Equal(again.Sign(root), certificate.Sign(root)) {
			t.Errorf("%+v reads back as %+v, %v", certificate, again, err)
		}
	})
}
