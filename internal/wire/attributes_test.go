package wire_test

import (
	"crypto/ed25519"
	"testing"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

func TestOwnRootSharesTheByteOfNative(t *testing.T) {
	for encoded, want := range map[string]bool{"\x03arm\x01\x00\x00": false, "\x03arm\x03\x00\x00": true} {
		if got := wire.AppendAttributes(nil, &box.Attributes{Arch: "arm", Native: true, OwnRoot: want}); string(got) != encoded {
			t.Errorf("encoded as %q, want %q", got, encoded)
		}
		if a, err := wire.ParseAttributes([]byte(encoded)); err != nil || !a.Native || a.OwnRoot != want {
			t.Errorf("%q reads as %+v, %v", encoded, a, err)
		}
	}
}

func TestAnOrderSaysThatItsImageNeedsARoot(t *testing.T) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	for _, data := range []box.Digest{{}, {1}} {
		control := wire.Control{Pace: wire.Pace{Interval: time.Second}, Orders: []wire.Order{{Image: box.Image{Data: data, NeedsRoot: true}}}}
		heard, err := wire.VerifyControl(control.Sign(key), key.Public().(ed25519.PublicKey))
		if err != nil || !heard.Orders[0].Image.NeedsRoot || heard.Orders[0].Image.Data != data {
			t.Errorf("heard %+v, %v", heard, err)
		}
	}
}
