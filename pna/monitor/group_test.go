package monitor_test

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/monitor"
	"github.com/oddci/oddci/pna/tuner"
)

var (
	station = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, ed25519.SeedSize))
	forger  = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{2}, ed25519.SeedSize))
	code    = box.NewBlob([]byte("code"))
	data    = box.NewBlob([]byte("data"))
	id      = box.ID{7}
)

// bench is one box, with a record of what it has said and asked for.
type bench struct {
	*monitor.Group
	t          *testing.T
	now        time.Time
	offline    bool
	said       []wire.Heartbeat
	unprepared []box.Program
}

func newBench(t *testing.T, lastSerial uint64) *bench {
	b := &bench{t: t, now: time.Unix(0, 0)}
	b.Group = monitor.NewGroup(b.now, 1, monitor.Config{
		Trust:  station.Public().(ed25519.PublicKey),
		Latest: wire.Position{Serial: lastSerial},
		Rand:   rand.New(rand.NewPCG(1, 1)),
		Beat: func(_ box.ID, message []byte) bool {
			beat, err := wire.ParseHeartbeat(message)
			if err != nil {
				t.Fatal(err)
			}
			b.said = append(b.said, beat)
			return !b.offline
		},
		Prepare: func(program box.Program) { b.unprepared = append(b.unprepared, program) },
		Moved:   func(box.ID, box.State, box.State) {},
	})
	b.Add(id, &box.Attributes{Arch: "arm", Numbers: map[string]float64{box.Memory: 256}}, true)
	return b
}

func wakeup(instance byte, generation uint32) wire.Order {
	return wire.Order{
		Instance: uuid.UUID{instance}, Generation: generation, Join: wire.AnyRank, Keep: wire.Everyone,
		Image: box.Image{Programs: map[box.Platform]box.Digest{box.WASI: code.Digest}, Data: data.Digest},
	}
}

// hear airs a control file, and lets a few heartbeats pass.
func (b *bench) hear(key ed25519.PrivateKey, serial uint64, orders ...wire.Order) error {
	control := wire.Control{Serial: serial, Pace: wire.Pace{Interval: time.Second, Spread: time.Millisecond}, Orders: orders}
	_, err := b.HearControl(b.now, control.Sign(key))
	b.wait()
	return err
}

func (b *bench) wait() {
	for end := b.now.Add(3 * time.Second); b.now.Before(end); {
		for _, program := range b.unprepared {
			b.Prepared(b.now, program)
		}
		b.unprepared = nil
		b.now = b.now.Add(b.Tick(b.now))
	}
}

func (b *bench) want(err, wantErr error, state box.State, instance byte) {
	b.t.Helper()
	status, _ := b.Box(0)
	if !errors.Is(err, wantErr) || status.State != state || status.Instance != (uuid.UUID{instance}) {
		b.t.Fatalf("the box is %v in %v with error %v; want %v in instance %d with %v", status.State, status.Instance, err, state, instance, wantErr)
	}
	if n := len(b.said); n > 0 && b.said[n-1].State != state {
		b.t.Fatalf("its last heartbeat says %v", b.said[n-1].State)
	}
}

func TestBoxIsBusyOnlyWithTheSignedImage(t *testing.T) {
	b := newBench(t, 0)
	b.want(b.hear(station, 1, wakeup(1, 1)), nil, box.Loading, 1)
	b.want(b.HearBlob(wire.ImagePath(data.Digest), data.Bytes), nil, box.Loading, 1)

	err := b.HearBlob(wire.ImagePath(code.Digest), []byte("altered"))
	b.wait()
	b.want(err, monitor.ErrAltered, box.Loading, 1)

	err = b.HearBlob(wire.ImagePath(code.Digest), code.Bytes)
	b.wait()
	b.want(err, nil, box.Busy, 1)
	if _, program, _ := b.Program(id); string(program.Code.Bytes) != "code" || string(program.Data.Bytes) != "data" {
		t.Errorf("it runs %+v", program)
	}
	b.want(b.hear(station, 2), nil, box.Idle, 0)
}

func TestForgedAndReplayedControlWakeNoBox(t *testing.T) {
	b := newBench(t, 10) // as after a reboot
	b.want(b.hear(forger, 99, wakeup(1, 1)), wire.ErrForged, box.Idle, 0)
	b.want(b.hear(station, 9, wakeup(1, 1)), tuner.ErrReplayed, box.Idle, 0)
	if len(b.said) > 0 {
		t.Fatal("it reports to a station that it has not verified")
	}
	b.want(b.hear(station, 12), nil, box.Idle, 0)
	b.want(b.hear(station, 11, wakeup(1, 1)), tuner.ErrReplayed, box.Idle, 0)
	b.want(b.hear(station, 13, wakeup(1, 1)), nil, box.Loading, 1)
	b.want(b.hear(forger, 99), wire.ErrForged, box.Loading, 1)
}

func TestBoxTakesTheOldestWakeupThatSuitsIt(t *testing.T) {
	demanding, native := wakeup(1, 1), wakeup(2, 1)
	demanding.Require = box.Requirements{{Name: box.Memory, Operator: box.AtLeast, Number: 512}}
	native.Image.Programs = map[box.Platform]box.Digest{box.Linux("arm"): code.Digest}
	b := newBench(t, 0)
	b.want(b.hear(station, 1, demanding, native, wakeup(3, 1), wakeup(4, 1)), nil, box.Loading, 3)
}

func TestTrimmedBoxWaitsForANewerGeneration(t *testing.T) {
	b := newBench(t, 0)
	reset := func() {
		b.Reset(b.now, id, wire.Reset{Instance: uuid.UUID{1}, Generation: 5})
		b.wait()
	}
	b.want(b.hear(station, 1, wakeup(1, 5)), nil, box.Loading, 1)
	reset()
	b.want(b.hear(station, 2, wakeup(1, 5)), nil, box.Idle, 0)
	b.want(b.hear(station, 3, wakeup(1, 6)), nil, box.Loading, 1)
	reset() // a late copy
	b.want(nil, nil, box.Loading, 1)
}

func TestBoxJoinsNothingUntilItHasReported(t *testing.T) {
	b := newBench(t, 0)
	b.offline = true
	b.want(b.hear(station, 1, wakeup(1, 1)), nil, box.Idle, 0)
	b.offline = false
	b.wait()
	b.want(nil, nil, box.Loading, 1)
}

func TestOnlyWorkingBoxesFetchAnUpcomingImage(t *testing.T) {
	next := box.NewBlob([]byte("next"))
	upcoming := wire.Order{Instance: uuid.UUID{2}, Upcoming: true, Image: box.Image{Programs: map[box.Platform]box.Digest{box.WASI: next.Digest}}}
	b := newBench(t, 0)
	b.want(b.hear(station, 1, upcoming), nil, box.Idle, 0)
	if missing := b.Missing(); len(missing) > 0 {
		t.Fatalf("an idle box wants %v", missing)
	}
	b.want(b.hear(station, 2, wakeup(1, 1), upcoming), nil, box.Loading, 1)
	if _, wanted := b.Missing()[wire.ImagePath(next.Digest)]; !wanted {
		t.Error("a working box lets it pass")
	}
}
