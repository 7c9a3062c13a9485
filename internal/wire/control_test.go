package wire

import (
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
)

var (
	signingKey    = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	trustedKey    = signingKey.Public().(ed25519.PublicKey)
	sampleControl = &Control{
		Serial:    1_798_000_000_000,
		Pace:      Pace{5 * time.Second, 20 * time.Millisecond},
		Addresses: []string{"tls://station.example:4222"},
		Anchor:    []byte("certificates"),
		Agents:    map[box.Platform]box.Digest{"linux-arm": {1}},
		Orders: []Order{{
			Instance: uuid.UUID{2}, Generation: 3, Join: Rank{4, Everyone / 2}, Keep: Everyone, Lifetime: time.Minute,
			Require: box.Requirements{{Name: "mem", Operator: box.AtLeast, Number: 512}},
			Scale:   box.Scale{"mem": 64},
			Image:   box.Image{Programs: map[box.Platform]box.Digest{box.WASI: {5}}, Data: box.Digest{6}},
		}},
	}
	sampleAttributes = &box.Attributes{Arch: "arm", Native: true, Hours: 0x3F, Numbers: map[string]float64{"mem": 512}}
	sampleHeartbeat  = Heartbeat{1, 2, 3, box.Busy, uuid.UUID{4}, 5, AppendAttributes(nil, sampleAttributes)}
)

func TestControlRoundTrip(t *testing.T) {
	got, err := VerifyControl(sampleControl.Sign(signingKey), trustedKey)
	if diff := cmp.Diff(sampleControl, got); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
}

func TestEveryBitOfControlIsSigned(t *testing.T) {
	file := sampleControl.Sign(signingKey)
	for i := range file {
		altered := slices.Clone(file)
		altered[i] ^= 1 << (i % 8)
		for _, forged := range [][]byte{altered, file[:i]} {
			if _, err := VerifyControl(forged, trustedKey); !errors.Is(err, ErrForged) {
				t.Fatalf("a change at byte %d gives %v", i, err)
			}
		}
	}
}

// Boxes in the field depend on these very bytes.
func TestDirectMessagesKeepTheirBytes(t *testing.T) {
	id := box.ID{0xAB, 15: 2}
	for got, want := range map[string]string{
		hex.EncodeToString(sampleHeartbeat.Append(nil)): "01" + "00000001" + "00000002" + "0000000000000003" + "02" +
			"04000000000000000000000000000000" + "00000005" + "13" + "0361726d" + "01" + "3f" + "01" + "036d656d" + "4080000000000000",
		hex.EncodeToString(Reset{uuid.UUID{4}, 5}.Append(nil)): "01" + "04000000000000000000000000000000" + "00000005",
		Beats.Subject(id):                  "oddci.box.beat.ab.ab000000000000000000000000000002",
		Resets.Subject(box.EmulatedID(id)): "oddci.emu.reset.ab.ab000000000000000000000000000003",
	} {
		if got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestAnEmulatorCannotSpeakForARealBox(t *testing.T) {
	for subject, want := range map[string]bool{
		"oddci.box.beat.ab.ab000000000000000000000000000002":  true,
		"oddci.emu.beat.ab.ab000000000000000000000000000002":  false,
		"oddci.emu.beat.ab.0ab000000000000000000000000000003": false,
		"oddci.emu.beat.ab.xx000000000000000000000000000003":  false,
		"oddci.emu.beat.a.b": false,
	} {
		if _, ok := BoxOf(subject); ok != want {
			t.Errorf("%s is accepted: %v", subject, ok)
		}
	}
}

// The paper's rule is that a box joins with the wakeup's probability, whatever
// its id and whatever other instances it has drawn for.
func TestTicketsAreEvenAndIndependent(t *testing.T) {
	const boxes = 100_000
	var first, both float64
	for i := range boxes {
		id := box.ID{13: byte(i >> 16), 14: byte(i >> 8), 15: byte(i)}
		if TicketOf(uuid.UUID{1}, id) < Everyone/4 {
			first++
			if TicketOf(uuid.UUID{2}, id) < Everyone/2 {
				both++
			}
		}
	}
	if math.Abs(first/boxes-0.25) > 0.005 || math.Abs(both/first-0.5) > 0.01 {
		t.Errorf("%v of the boxes pass a quarter, and %v of those pass a half", first/boxes, both/first)
	}
}

func FuzzControl(f *testing.F) {
	file := sampleControl.Sign(signingKey)
	f.Add(file[:len(file)-ed25519.SignatureSize])
	f.Fuzz(func(t *testing.T, signed []byte) {
		control, err := parseControl(signed)
		if err != nil {
			return
		}
		again, err := VerifyControl(control.Sign(signingKey), trustedKey)
		if err != nil || !slices.Equal(again.Sign(signingKey), control.Sign(signingKey)) {
			t.Errorf("%+v reads back as %+v, %v", control, again, err)
		}
	})
}

func FuzzHeartbeat(f *testing.F) {
	f.Add(sampleHeartbeat.Append(nil))
	f.Add(Reset{uuid.UUID{4}, 5}.Append(nil))
	f.Fuzz(func(t *testing.T, message []byte) {
		if reset, err := ParseReset(message); err == nil && !slices.Equal(reset.Append(nil), message[:len(reset.Append(nil))]) {
			t.Errorf("%+v has another encoding", reset)
		}
		beat, err := ParseHeartbeat(message)
		if err != nil {
			return
		}
		if again, err := ParseHeartbeat(beat.Append(nil)); err != nil || !cmp.Equal(again, beat) {
			t.Errorf("%+v reads back as %+v, %v", beat, again, err)
		}
		if attributes, err := ParseAttributes(beat.Attributes); err == nil {
			if again, err := ParseAttributes(AppendAttributes(nil, attributes)); err != nil || !cmp.Equal(again, attributes) {
				t.Errorf("%+v reads back as %+v, %v", attributes, again, err)
			}
		}
	})
}
