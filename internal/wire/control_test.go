package wire

import (
	"bytes"
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
)

var (
	signingKey    = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	trustedKey    = signingKey.Public().(ed25519.PublicKey)
	sampleControl = &Control{
		Serial:    1_798_000_000_000,
		Pace:      Pace{5 * time.Second, 20 * time.Millisecond, time.Minute, 7 * time.Millisecond, 8 * time.Millisecond},
		Census:    9,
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
	sampleHeartbeat  = Heartbeat{1, 2, 3, box.Busy, uuid.UUID{4}, 5, AppendAttributes(nil, sampleAttributes), 0, true, false, 6 * time.Millisecond}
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

// spelledControl is sampleControl before its signature, with further bytes after its
// order's fields, further orders, and further bytes at its end.
func spelledControl(inOrder string, orders []string, atEnd string) []byte {
	digest := func(first string) string { return first + strings.Repeat("00", 31) }
	order := "02000000000000000000000000000000" + "00000003" + "00000004" + "4000000000000000" + "8000000000000000" + "e0d403" + "00" +
		"086d656d3e3d353132" + "01" + "036d656d" + "4050000000000000" + "01" + "0477617369" + digest("05") + "01" + digest("06")
	file := testenv.Must(hex.DecodeString("4f6464434901" + "000001a2a126bc00" + "8827" + "14" +
		"01" + "1a" + hex.EncodeToString([]byte("tls://station.example:4222")) + "0c" + hex.EncodeToString([]byte("certificates")) +
		"01" + "096c696e75782d61726d" + digest("01")))
	file = append(file, byte(len(orders)+1))
	for _, record := range append(orders, string(testenv.Must(hex.DecodeString(order)))+inOrder) {
		file = appendBytes(file, record)
	}
	file = append(file, testenv.Must(hex.DecodeString("0000000000000009"+"e0d403"+"07"+"08"+"00"+"0000"))...)
	return append(file, atEnd...)
}

// Boxes in the field depend on these very bytes, and their managers are never upgraded.
func TestControlKeepsItsBytes(t *testing.T) {
	file := sampleControl.Sign(signingKey)
	if got, want := file[:len(file)-ed25519.SignatureSize], spelledControl("", nil, "\x00\x00"); !slices.Equal(got, want) {
		t.Errorf("got  %x\nwant %x", got, want)
	}
	if got := TicketOf(uuid.UUID{1, 8: 2}, box.ID{3, 15: 4}); got != 0x323730f1a3ba4cc8 {
		t.Errorf("the ticket is %#x", got)
	}
}

func TestLaterVersionsCanAddFields(t *testing.T) {
	const later = "a later field"
	control, err := parseControl(spelledControl(later, []string{"an order of another shape"}, later))
	if diff := cmp.Diff(sampleControl, control); err != nil || diff != "" {
		t.Error(err, diff)
	}
	if beat, err := ParseHeartbeat(append(sampleHeartbeat.Append(nil), "\x00"+later...)); err != nil || !cmp.Equal(beat, sampleHeartbeat) {
		t.Errorf("heartbeat %+v, %v", beat, err)
	}
	if attributes, err := ParseAttributes(append(AppendAttributes(nil, sampleAttributes), later...)); err != nil || !cmp.Equal(attributes, sampleAttributes) {
		t.Errorf("attributes %+v, %v", attributes, err)
	}
	if reset, err := ParseReset(append(Reset{Generation: 5}.Append(nil), later...)); err != nil || reset.Generation != 5 {
		t.Errorf("reset %+v, %v", reset, err)
	}
}

func TestMessagesMayEndBeforeTheFieldsOfSlowStart(t *testing.T) {
	file := spelledControl("", nil, "")
	control, err := parseControl(file[:len(file)-16])
	if want := (Pace{Interval: 5 * time.Second, Spread: 20 * time.Millisecond, Window: 5 * time.Second}); err != nil || control.Pace != want {
		t.Errorf("the pace is %+v, %v", control.Pace, err)
	}
	message := sampleHeartbeat.Append(nil)
	if beat, err := ParseHeartbeat(message[:len(message)-3]); err != nil || beat.Uncounted || beat.Window != 0 {
		t.Errorf("heartbeat %+v, %v", beat, err)
	}
}

func TestAnUnknownRequirementWakesNoBox(t *testing.T) {
	for require, want := range map[box.Condition]bool{
		{Name: "mem", Operator: box.AtLeast}:      true,
		{Name: "protocol", Operator: box.AtLeast}: false,
		{Name: "mem", Operator: "~"}:              false,
	} {
		sent := Order{Join: AnyRank, Keep: Everyone, Require: box.Requirements{require}, Image: sampleControl.Orders[0].Image}
		if order, err := parseOrder(sent.append(nil)); err != nil || order.Wakes(box.ID{}, sampleAttributes) != want {
			t.Errorf("%s wakes: %v, %v", require, !want, err)
		}
	}
}

func TestDirectMessagesKeepTheirBytes(t *testing.T) {
	id := box.ID{0xAB, 15: 2}
	for got, want := range map[string]string{
		hex.EncodeToString(sampleHeartbeat.Append(nil)): "01" + "00000001" + "00000002" + "0000000000000003" + "02" +
			"04000000000000000000000000000000" + "00000005" + "13" + "0361726d" + "01" + "3f" + "01" + "036d656d" + "4080000000000000" + "01" + "00" + "06",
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

func FuzzReset(f *testing.F) {
	f.Add(Reset{uuid.UUID{4}, 5}.Append(nil))
	f.Fuzz(func(t *testing.T, message []byte) {
		if reset, err := ParseReset(message); err == nil && !bytes.HasPrefix(message, reset.Append(nil)) {
			t.Errorf("%+v has another encoding", reset)
		}
	})
}

func FuzzSubject(f *testing.F) {
	f.Add(Beats.Subject(box.ID{0xAB}))
	f.Add(Leases.Subject(box.EmulatedID(box.ID{0xAB})))
	f.Fuzz(func(t *testing.T, subject string) {
		id, ok := BoxOf(subject)
		if ok && (!strings.HasSuffix(strings.ToLower(subject), "."+id.String()) || (subject[6:9] == "emu") != id.Emulated()) {
			t.Errorf("%q is taken for box %s", subject, id)
		}
		if again, ok := BoxOf(Results.Subject(id)); again != id || !ok {
			t.Errorf("%s reads back as %s", id, again)
		}
	})
}

func FuzzHeartbeat(f *testing.F) {
	f.Add(sampleHeartbeat.Append(nil))
	f.Fuzz(func(t *testing.T, message []byte) {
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
