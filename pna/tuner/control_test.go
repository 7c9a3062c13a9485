package tuner_test

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/oddci/oddci/internal/keys"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/tuner"
)

func TestANewCertificateRevokesAStolenKeyAndItsSerial(t *testing.T) {
	key := func(seed byte) ed25519.PrivateKey {
		return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
	}
	root, stolen, next := key(1), key(2), key(3)
	verifier := tuner.Verifier{Trust: keys.Public(root)}
	for i, step := range []struct {
		signer        ed25519.PrivateKey
		epoch, serial uint64
		want          error
	}{
		{stolen, 1, 100, nil},
		{stolen, 1, math.MaxUint64 - 1, nil},
		{next, 2, 101, nil},
		{stolen, 1, math.MaxUint64, tuner.ErrRevoked},
		{next, 2, 100, tuner.ErrReplayed},
		{next, 2, 102, nil},
	} {
		certificate := wire.Certificate{Epoch: step.epoch, Station: keys.Public(step.signer)}.Sign(root)
		sent := wire.Control{Serial: step.serial, Pace: wire.Pace{Interval: time.Second}, Certificate: certificate}
		got, err := verifier.Verify(sent.Sign(step.signer))
		if !errors.Is(err, step.want) || (got == nil) != (step.want != nil) {
			t.Errorf("step %d gives %+v, %v", i, got, err)
		}
	}
}
